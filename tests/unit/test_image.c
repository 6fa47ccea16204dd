#include "image/image.h"
#include "unit.h"

#include <lz4.h>
#include <zstd.h>

enum { PTX = 1, CUBIN = 2, PLAIN = 0, LZ4 = 0x2000, ZSTD = 0x8000, HEADER = 16 };

static void add_entry(struct text *fatbin, uint16_t kind, uint32_t architecture, uint64_t flags,
                      const char *content) {
    char payload[256] = {0};
    size_t full = strlen(content), size = full;
    if (flags == ZSTD)
        size = ZSTD_compress(payload, sizeof payload, content, full, 1);
    else if (flags == LZ4)
        size = (size_t)LZ4_compress_default(content, payload, (int)full, sizeof payload);
    else
        memcpy(payload, content, full + 1);
    if (!fatbin->length)
        text_append(fatbin, (uint64_t[]){0x00100001ba55ed50, 0}, HEADER);
    uint64_t header[8] = {kind | sizeof header << 32,
                          sizeof payload,
                          size,
                          (uint64_t)architecture << 32,
                          0,
                          flags,
                          0,
                          full};
    text_append(fatbin, header, sizeof header);
    text_append(fatbin, payload, sizeof payload);
    ((uint64_t *)fatbin->bytes)[1] = fatbin->length - HEADER;
}

static void assert_chooses(const struct text *fatbin, unsigned wanted, const char *expected) {
    struct image_ptx ptx;
    assert_null(image_extract_ptx(fatbin->bytes, fatbin->length, wanted, &ptx));
    assert_string_equal(text_string(ptx.units.items), expected);
    image_ptx_deinit(&ptx);
}

TEST(newest_ptx_that_fits_is_unpacked) {
    struct text fatbin = {0};
    add_entry(&fatbin, PTX, 90, ZSTD, "hopper");
    add_entry(&fatbin, CUBIN, 80, PLAIN, "machine code");
    add_entry(&fatbin, PTX, 75, LZ4, "turing");
    add_entry(&fatbin, PTX, 80, PLAIN, "ampere");
    assert_chooses(&fatbin, 70, "turing");
    assert_chooses(&fatbin, 89, "ampere");
    assert_chooses(&fatbin, 90, "hopper");
    assert_int_equal(image_oldest_architecture(fatbin.bytes), 75);
    text_deinit(&fatbin);
}

static void assert_damaged(const struct text *fatbin, size_t size) {
    struct image_ptx ptx;
    struct err *err = image_extract_ptx(fatbin->bytes, size, 80, &ptx);
    assert_true(err && err->code == ERR_MALFORMED);
    err_destroy(err);
}

TEST(damage_is_an_error) {
    struct text fatbin = {0};
    add_entry(&fatbin, PTX, 80, ZSTD, "ampere");
    for (size_t size = 4; size < fatbin.length; size++)
        assert_damaged(&fatbin, size);
    fatbin.bytes[HEADER + 64] = 0;
    assert_damaged(&fatbin, fatbin.length);
    text_deinit(&fatbin);
}

RUN_TESTS(cmocka_unit_test(newest_ptx_that_fits_is_unpacked), cmocka_unit_test(damage_is_an_error))

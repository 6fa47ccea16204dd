#include "finding/wire.h"
#include "unit.h"

TEST(message_arrives_whole_or_not_at_all) {
    struct finding_frame frame = {"f", NULL, "/lib/a.so", 0, 0, 0x1234};
    struct message sent = {MESSAGE_FINDING, 9,
                           .finding = {FINDING_RACE, "text", .order = {1, 2, 3}}},
                   got;
    sent.finding.sites.items[sent.finding.sites.count++] =
        (struct finding_site){"write", "", true, .thread = {4, 5, 6}, .frames = {&frame, 1}};
    struct text bytes = {0};
    struct arena arena = {0};
    wire_write(&sent, &bytes);
    for (size_t size = 0; size < bytes.length; size++) {
        struct cursor part = cursor_over(bytes.bytes, size);
        assert_int_equal(wire_read(&part, &arena, &got), WIRE_INCOMPLETE);
        assert_int_equal(part.offset, 0);
    }
    struct cursor whole = cursor_over(bytes.bytes, bytes.length), again = whole;
    assert_int_equal(wire_read(&whole, &arena, &got), WIRE_OK);
    const struct finding_site *site = got.finding.sites.items;
    assert_true(got.counter == 9 && got.finding.kind == FINDING_RACE && !got.finding.advice &&
                site->thread[2] == 6);
    assert_string_equal(site->frames.items->module, "/lib/a.so");
    assert_int_equal(site->frames.items->address, 0x1234);
    bytes.bytes[4] = MESSAGE_TYPE_COUNT;
    assert_int_equal(wire_read(&again, &arena, &got), WIRE_DAMAGED);
    text_deinit(&bytes);
    arena_deinit(&arena);
}

RUN_TESTS(cmocka_unit_test(message_arrives_whole_or_not_at_all))

#include "image/image.h"

#include "image/originals.h"

// Part of the name of each of libcudadevrt's static variables.
#define DEVICE_RUNTIME_MARKER "_22_cuda_device_runtime_cu"
#define UNIT_SEPARATOR "\n// warpcheck: the next unit to link\n"

static const void *unwrap(const void *image) {
    const struct fatbin_wrapper *wrapper = as_fatbin_wrapper(image, IMAGE_SIZE_UNKNOWN);
    return wrapper ? wrapper->fatbin : image;
}

static const void *const *linked_parts(const void *image, size_t size) {
    const struct fatbin_wrapper *wrapper = as_fatbin_wrapper(image, size);
    return wrapper && wrapper->version == WRAPPER_LINKED && wrapper->parts && *wrapper->parts
               ? wrapper->parts
               : NULL;
}

// Higher for the entry that a device would rather run; negative if it could not.
static int preference(const struct fatbin_entry *entry, unsigned wanted) {
    bool fits = entry->variant == 'a'   ? entry->architecture == wanted
                : entry->variant == 'f' ? entry->architecture / 10 == wanted / 10
                                        : true;
    int number = (int)(uint16_t)entry->architecture, is_specific = entry->variant != 0;
    if (fits && entry->architecture <= wanted)
        return 2 * number + is_specific;
    return -2 * number - is_specific;
}

static const struct fatbin_entry *choose(const fatbin_entries *entries, enum fatbin_kind kind,
                                         unsigned wanted) {
    const struct fatbin_entry *best = NULL;
    EACH(entry, entries)
        if (entry->kind == kind && (!best || preference(entry, wanted) > preference(best, wanted)))
            best = entry;
    return best;
}

static struct err *no_ptx(unsigned architecture) {
    if (!architecture)
        return err_create(ERR_UNSUPPORTED, "it holds no PTX; build it with nvcc -arch=sm_80, and "
                                           "add -lineinfo or leave out -dlto");
    return err_create(
        ERR_UNSUPPORTED,
        "it holds machine code for sm_%u but no PTX. Build it with -lineinfo, or with -arch=sm_%u "
        "(in CMake, CUDA_ARCHITECTURES %u without -real)",
        architecture, architecture, architecture);
}

static unsigned target_of(const struct text *unit) {
    static const char DIRECTIVE[] = ".target sm_";
    const char *target = strstr(text_string(unit), DIRECTIVE);
    return target ? (unsigned)strtoul(target + strlen(DIRECTIVE), NULL, 10) : 0;
}

static void add_unit(struct image_ptx *ptx, struct text unit, unsigned architecture) {
    if (strstr(text_string(&unit), DEVICE_RUNTIME_MARKER)) {
        ptx->uses_device_runtime = true;
        text_deinit(&unit);
        return;
    }
    vec_push(&ptx->units, unit);
    ptx->architecture = MIN(ptx->architecture ?: architecture, architecture);
}

// Returns whether the cubin had PTX. The real thing says more, so a copy of `rival` is passed over.
static bool add_cubin(const void *cubin, size_t size, const struct fatbin_entry *rival,
                      struct image_ptx *ptx) {
    text_list units = {0};
    cubin_recover_ptx(cubin, size, &units);
    bool is_taken = units.count && !(rival && rival->architecture == target_of(units.items));
    EACH(unit, &units) {
        originals_restore(unit);
        if (is_taken)
            add_unit(ptx, *unit, target_of(unit));
        else
            text_deinit(unit);
    }
    ptx->is_recovered |= is_taken;
    vec_deinit(&units);
    return is_taken;
}

static struct err *add_entries(const fatbin_entries *entries, unsigned wanted,
                               struct image_ptx *ptx) {
    const struct fatbin_entry *text = choose(entries, FATBIN_PTX, wanted),
                              *cubin = choose(entries, FATBIN_CUBIN, wanted);
    struct text content = {0};
    struct err *err = NULL;
    if (cubin && (!text || preference(cubin, wanted) > preference(text, wanted))) {
        if ((err = fatbin_unpack(cubin, &content)))
            return err;
        bool is_done = add_cubin(text_string(&content), content.length, text, ptx);
        text_deinit(&content);
        if (is_done)
            return NULL;
    }
    if (!text)
        return no_ptx(cubin ? cubin->architecture : 0);
    if (!(err = fatbin_unpack(text, &content)))
        add_unit(ptx, content, text->architecture);
    return err;
}

static struct err *add_fatbin(const void *fatbin, size_t size, unsigned wanted,
                              struct image_ptx *ptx) {
    fatbin_entries entries = {0};
    size_t units_before = ptx->units.count;
    struct err *err = fatbin_read(fatbin, size, &entries);
    err = err ? err : add_entries(&entries, wanted, ptx);
    EACH(entry, &entries)
        if (entry->kind == FATBIN_CUBIN && ptx->units.count > units_before)
            ptx->machine_architecture = MAX(ptx->machine_architecture, entry->architecture);
    vec_deinit(&entries);
    return err;
}

static void add_text(const char *text, size_t length, struct image_ptx *ptx) {
    for (const char *end = text + length, *stop = NULL; stop != end;) {
        stop = memmem(text, (size_t)(end - text), UNIT_SEPARATOR, strlen(UNIT_SEPARATOR)) ?: end;
        struct text unit = {0};
        text_append(&unit, text, (size_t)(stop - text));
        add_unit(ptx, unit, 0);
        text = stop == end ? end : stop + strlen(UNIT_SEPARATOR);
    }
}

static struct err *add_image(const void *image, size_t size, unsigned wanted,
                             struct image_ptx *ptx);

struct err *image_add_part(const void *image, size_t size, unsigned wanted, struct image_ptx *ptx) {
    struct err *err = add_image(image, size, wanted, ptx);
    if (!err || err->code != ERR_UNSUPPORTED)
        return err;
    err_destroy(ptx->left_out);
    ptx->left_out = err;
    return NULL;
}

static struct err *add_linked(const struct fatbin_wrapper *wrapper, unsigned wanted,
                              struct image_ptx *ptx) {
    struct err *err = NULL;
    for (const void *const *part = wrapper->parts; *part && !err; part++)
        err = image_add_part(*part, IMAGE_SIZE_UNKNOWN, wanted, ptx);
    // With -dlto the parts hold neither PTX nor machine code; the linker's own output may.
    if (!err && !ptx->units.count && ptx->left_out) {
        err_destroy(ptx->left_out);
        ptx->left_out = NULL;
        err = add_fatbin(wrapper->fatbin, IMAGE_SIZE_UNKNOWN, wanted, ptx);
    }
    return err;
}

static struct err *add_image(const void *image, size_t size, unsigned wanted,
                             struct image_ptx *ptx) {
    if (linked_parts(image, size))
        return add_linked(image, wanted, ptx);
    if (as_fatbin_wrapper(image, size))
        image = unwrap(image);
    if (is_fatbin(image, size))
        return add_fatbin(image, size, wanted, ptx);
    if (is_cubin(image, size)) {
        if (!(size = cubin_size(image, size)))
            return err_create(ERR_MALFORMED, "its cubin is damaged; build it again");
        return add_cubin(image, size, NULL, ptx)
                   ? NULL
                   : err_create(ERR_UNSUPPORTED, "it is a cubin, which is machine code and no PTX; "
                                                 "build it with -lineinfo, or load PTX instead");
    }
    add_text(image, size == IMAGE_SIZE_UNKNOWN ? strlen(image) : strnlen(image, size), ptx);
    return NULL;
}

struct err *image_extract_ptx(const void *image, size_t size, unsigned wanted,
                              struct image_ptx *ptx) {
    *ptx = (struct image_ptx){0};
    struct err *err = add_image(image, size, wanted, ptx);
    if (err)
        image_ptx_deinit(ptx);
    return err;
}

void image_ptx_deinit(struct image_ptx *ptx) {
    EACH(unit, &ptx->units)
        text_deinit(unit);
    vec_deinit(&ptx->units);
    err_destroy(ptx->left_out);
    *ptx = (struct image_ptx){0};
}

void image_read_machine_code(const void *image, size_t size, unsigned wanted, bool any_will_do,
                             struct machine_code *code) {
    fatbin_entries entries = {0};
    struct text content = {0};
    image = as_fatbin_wrapper(image, size) ? unwrap(image) : image;
    if (is_fatbin(image, size))
        err_destroy(fatbin_read(image, size, &entries));
    const struct fatbin_entry *entry = choose(&entries, FATBIN_CUBIN, wanted);
    if (entry && (any_will_do || entry->architecture / 10 == wanted / 10)) {
        err_destroy(fatbin_unpack(entry, &content));
        image = text_string(&content);
        size = content.length;
    }
    if (is_cubin(image, size) && (size = cubin_size(image, size)))
        machine_code_read(image, size, code);
    text_deinit(&content);
    vec_deinit(&entries);
}

void image_join(const text_list *units, struct text *image) {
    EACH(unit, units)
        text_printf(image, "%s%s", unit == units->items ? "" : UNIT_SEPARATOR, text_string(unit));
}

size_t image_size(const void *image) {
    if (is_fatbin(image, IMAGE_SIZE_UNKNOWN))
        return fatbin_size(image, IMAGE_SIZE_UNKNOWN);
    return is_cubin(image, IMAGE_SIZE_UNKNOWN) ? cubin_size(image, IMAGE_SIZE_UNKNOWN)
                                               : strlen(image) + 1;
}

unsigned image_oldest_of_kind(const void *image, enum fatbin_kind kind) {
    // The program's own code comes first; libcudadevrt, later, has PTX for the newest GPUs only.
    const void *const *parts = linked_parts(image, IMAGE_SIZE_UNKNOWN);
    image = parts ? *parts : unwrap(image);
    fatbin_entries entries = {0};
    if (is_fatbin(image, IMAGE_SIZE_UNKNOWN))
        err_destroy(fatbin_read(image, IMAGE_SIZE_UNKNOWN, &entries));
    const struct fatbin_entry *oldest = choose(&entries, kind, 0);
    unsigned architecture = oldest ? oldest->architecture : 0;
    vec_deinit(&entries);
    return architecture;
}

unsigned image_oldest_architecture(const void *image) {
    return image_oldest_of_kind(image, FATBIN_PTX) ?: image_oldest_of_kind(image, FATBIN_CUBIN);
}

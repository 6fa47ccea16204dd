// The DWARF inside PTX. Mutating text would seldom reach it, so an input is a list of changes to
// the debug sections of the module that FUZZ_PTX names: a section, an offset and a byte in each.
#include "base/text.h"
#include "debug/twin/sections.h"
#include "ptx/source.h"

#include <dwarf.h>

static void describe_twin(const struct source_map *source) {
    struct twin twin;
    struct sections sections = {0};
    twin_init(&twin, source);
    twin_place(&twin, TWIN_WINDOW);
    twin_describe(&twin, &sections);
    sections_deinit(&sections);
    twin_deinit(&twin);
}

static void read_everything(const struct ptx_module *module, bool makes_twin) {
    struct source_map source;
    source_map_init(&source, module);
    source_stack stack = {0};
    source_local_list locals = {0};
    dwarf_location_list places = {0};
    EACH(function, &module->functions) {
        source_locals(&source, *function, &locals);
        EACH(insn, &(*function)->insns)
            source_frames(&source, *function, insn, &stack);
    }
    for (const struct dwarf_entry *entry = source.dwarf; entry; entry = dwarf_next(entry, NULL)) {
        const struct dwarf_attribute *where = dwarf_find(entry, DW_AT_location);
        if (where)
            dwarf_locations(module, where, &places);
        dwarf_plain_type(entry);
    }
    if (makes_twin)
        describe_twin(&source);
    vec_deinit(&places);
    vec_deinit(&locals);
    vec_deinit(&stack);
    source_map_deinit(&source);
}

static void flip_bytes(const struct ptx_module *module, const uint8_t *data, size_t size) {
    static const char *const SECTIONS[] = {".debug_info", ".debug_abbrev", ".debug_loc"};
    for (struct cursor in = cursor_over(data, size); cursor_left(&in);) {
        const struct ptx_data *section =
            map_get_string(&module->sections, SECTIONS[cursor_uint(&in, 1) % COUNT_OF(SECTIONS)]);
        size_t offset = cursor_uint(&in, 2) % section->bytes.count;
        section->bytes.items[offset] ^= (uint8_t)cursor_uint(&in, 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct ptx_module *module;
    if (!module) {
        struct text text = {0};
        bool is_read = text_read_file(&text, getenv("FUZZ_PTX") ?: "");
        struct err *err = ptx_parse(text_string(&text), text.length, &module);
        assert(is_read && !err);
        text_deinit(&text);
    }
    flip_bytes(module, data, size);
    read_everything(module, size && data[0] % 4 == 0); // a twin takes far longer than the rest
    flip_bytes(module, data, size);
    return 0;
}

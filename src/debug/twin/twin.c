#include "debug/twin/twin.h"

static bool **find_labels(const struct ptx_module *ptx, struct arena *arena) {
    bool **has_label = ARENA_ARRAY(arena, bool *, ptx->functions.count);
    EACH(function, &ptx->functions)
        has_label[(*function)->index] = ARENA_ARRAY(arena, bool, (*function)->insns.count + 1);
    EACH(unit, &ptx->units)
        EACH(symbol, &(*unit)->all_symbols)
            if ((*symbol)->kind == SYMBOL_LABEL && (*symbol)->function)
                has_label[(*symbol)->function->index][(*symbol)->position] = true;
    return has_label;
}

void twin_init(struct twin *twin, const struct source_map *source) {
    const struct ptx_module *ptx = source->module;
    *twin = (struct twin){ptx, source, .size = STUB_BYTES,
                          .outlines = NEW_ARRAY(struct outline, ptx->functions.count)};
    EACH(unit, &ptx->units)
        twin->key = hash_bytes(twin->key, (*unit)->text, strlen((*unit)->text));
    struct arena arena = {0};
    bool **has_label = find_labels(ptx, &arena);
    for (size_t i = 0; i < ptx->functions.count; i++) {
        outline_init(&twin->outlines[i], source, ptx->functions.items[i], has_label[i]);
        twin->size += twin->outlines[i].stubs.count * STUB_BYTES;
    }
    arena_deinit(&arena);
    // Functions without lines go first, where no other's last line runs on into them.
    for (int with_lines = 0; with_lines < 2; with_lines++)
        for (size_t i = 0; i < ptx->functions.count; i++)
            if (twin->outlines[i].stubs.count && !twin->outlines[i].heading.line == !with_lines)
                vec_push(&twin->order, &twin->outlines[i]);
    // The table of variables has the same extent, elsewhere.
    twin->size =
        round_up(MAX(twin->size, (ptx->variables.count + 1) * sizeof(uint64_t)), PAGE_BYTES);
}

void twin_place(struct twin *twin, uint64_t address) {
    twin->address = address;
    address += STUB_BYTES;
    EACH(outline, &twin->order) {
        (*outline)->address = address;
        address = stub_address(*outline, (uint32_t)(*outline)->stubs.count);
    }
}

void twin_deinit(struct twin *twin) {
    for (size_t i = 0; i < twin->ptx->functions.count; i++)
        outline_deinit(&twin->outlines[i]);
    free(twin->outlines);
    vec_deinit(&twin->order);
}

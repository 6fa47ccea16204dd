#include "cpu/memory/shared_layout.h"

// By the text, since most functions have not been parsed yet.
bool shared_layout_must_be_flat(const struct ptx_module *ptx) {
    static const char *const WORDS[] = {"cluster", "wgmma", ".bulk", "mapa", "getctarank"};
    EACH(unit, &ptx->units)
        for (size_t i = 0; (*unit)->architecture >= 90 && i < COUNT_OF(WORDS); i++)
            if (strstr((*unit)->text, WORDS[i]))
                return true;
    return false;
}

static int compare_offsets(const void *a, const void *b) {
    return COMPARE(((const struct object *)a)->offset, ((const struct object *)b)->offset);
}

static void list_flat_objects(struct launch *launch, size_t block_bytes) {
    const struct kernel *kernel = launch->kernel;
    uint32_t count = 0;
    struct object *objects =
        NEW_ARRAY(struct object, (size_t)kernel->module->shared_slots * launch->cluster_size);
    for (uint32_t slot = 0; slot < kernel->module->shared_slots; slot++)
        if (kernel->shared[slot])
            objects[count++] =
                slot == SHARED_SLOT_DYNAMIC ? launch->dynamic_shared : *kernel->shared[slot];
    qsort(objects, count, sizeof *objects, compare_offsets);
    for (uint32_t i = count * launch->cluster_size; i--;) {
        uint64_t rank = i / count, offset = objects[i % count].offset;
        objects[i] = objects[i % count];
        objects[i].base = SHARED_WINDOW + (rank << RANK_SHIFT) + offset;
        objects[i].offset = rank * block_bytes + offset;
    }
    launch->flat_shared = objects;
    launch->flat_count = count;
}

void shared_layout_begin(struct launch *launch) {
    launch->dynamic_shared = *launch->kernel->shared[SHARED_SLOT_DYNAMIC];
    launch->dynamic_shared.size = launch->dynamic_shared.accessible = launch->dynamic_shared_bytes;
    size_t block_bytes =
        round_up(launch->dynamic_shared.offset + launch->dynamic_shared_bytes, ROW_BYTES);
    launch->shared_bytes = block_bytes * launch->cluster_size;
    launch->flat_shared = NULL;
    if (launch->kernel->module->has_flat_shared)
        list_flat_objects(launch, block_bytes);
}

void shared_layout_end(struct launch *launch) {
    free(launch->flat_shared);
    launch->flat_shared = NULL;
}

uint64_t flat_address_of(const struct block *block, uint32_t slot) {
    const struct object *variable = block->launch->kernel->shared[slot];
    return SHARED_WINDOW + (variable ? (block->rank << RANK_SHIFT) + variable->offset : UINT32_MAX);
}

const struct op *exec_flat_address(const struct op *op, struct warp *warp) {
    uint64_t address =
        flat_address_of(warp->block, (uint32_t)op->offset) + op_source(op, warp->rows, 0, 0);
    uint8_t *row = warp->rows + op->results[0];
    if (op->result_widths[0] == WIDTH_64)
        EACH_LANE(lane)
            ((uint64_t *)row)[lane] = address;
    else
        EACH_LANE(lane)
            ((uint32_t *)row)[lane] = (uint32_t)address;
    return op + 1;
}

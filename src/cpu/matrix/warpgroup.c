#include "cpu/matrix/warpgroup.h"

#include "cpu/exec/async.h"
#include "cpu/exec/warp.h"
#include "cpu/memory/shared_layout.h"

enum { UNIT = 16, TILE_ROWS = 8, OFFSET_MASK = 0x3ffff };

static uint32_t descriptor_field(uint64_t descriptor, unsigned at) {
    return (uint32_t)(descriptor >> at) * UNIT & OFFSET_MASK;
}

const struct op *exec_tile_address(const struct op *op, struct warp *warp) {
    static const uint32_t SPANS[] = {UNIT, 128, 64, 32};
    uint64_t descriptor = op_source(op, warp->rows, 0, first_lane(warp->mask));
    uint32_t start = descriptor_field(descriptor, 0), leading = descriptor_field(descriptor, 16),
             stride = descriptor_field(descriptor, 32), span = SPANS[descriptor >> 62];
    uint32_t base = (uint32_t)(descriptor >> 49), own = warp->block->rank << RANK_SHIFT;
    uint32_t outer = (uint32_t)op->offset >> 4, inner = op->offset >> 2 & 3, tile = start;
    outer += op->offset & 2 ? warp->index % WARPS_IN_GROUP * 2 : 0;
    if (span == UNIT)
        tile += outer * stride + inner * leading;
    else if (op->offset & 1)
        tile += outer * UNIT % span + outer * UNIT / span * leading + inner * stride;
    else
        tile += outer * stride + inner * UNIT;
    uint32_t *addresses = (uint32_t *)(warp->rows + op->results[0]);
    uint64_t *origins = (uint64_t *)(warp->rows + op->results[1]);
    EACH_LANE(lane) {
        uint32_t address = tile + lane / 4 * span + lane % 4 * 4;
        addresses[lane] =
            own | ((address ^ (((address >> 7) - base) * UNIT & (span - 1))) & OFFSET_MASK);
        origins[lane] = SHARED_WINDOW + own + start;
    }
    warp->ticket = async_product_ticket(warp);
    return op + 1;
}

static bool is_held(struct warp *warp, const struct register_holder *holder) {
    return holder->product && !async_product_is_complete(warp, holder->number);
}

// A copy passes the hold on, since the assembler gives both the same register. Products may share
// an accumulator.
const struct op *exec_register_use(const struct op *op, struct warp *warp) {
    const struct register_use *use = op->use;
    struct register_holder *table = (struct register_holder *)(warp->rows + use->table);
    if (use->kind == REGISTERS_FORGOTTEN) {
        memset(table, 0, use->count * sizeof *table);
        return op + 1;
    }
    if (use->kind == REGISTERS_COPIED) {
        table[use->places[0]] =
            use->count > 1 ? table[use->places[1]] : (struct register_holder){0};
        return op + 1;
    }
    bool has_faulted = false;
    for (uint32_t i = use->count; i--;) {
        struct register_holder *holder = &table[use->places[i]];
        bool writes = i < use->written_count, takes = use->kind == REGISTERS_TAKEN;
        if (!has_faulted && (writes ? !takes : holder->is_result) && is_held(warp, holder)) {
            has_faulted = true;
            warp_fault(warp, op,
                       (struct fault){FAULT_IN_FLIGHT,
                                      .effects = writes ? EFFECT_WRITE : EFFECT_READ,
                                      .other = holder->product,
                                      .text = holder->is_result ? "an accumulator" : "an operand"});
        }
        if (takes)
            *holder = (struct register_holder){op, async_product_ticket(warp).number, writes};
        else if (writes)
            holder->product = NULL;
    }
    return op + 1;
}

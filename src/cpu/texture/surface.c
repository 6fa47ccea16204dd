// Surfaces are read and written as bytes, so an access is a plain one once it has an address.
#include "cpu/texture/fetch.h"

// x, in bytes, then y, and then z or the layer.
struct surface_place {
    int64_t at[3];
};

static struct surface_place place_of_lane(const struct op *op, const struct warp *warp,
                                          unsigned lane) {
    struct geometry geometry = geometry_of(op->insn);
    struct surface_place place = {{0}};
    unsigned source = 1;
    if (geometry.is_layered)
        place.at[2] = (int64_t)op_source(op, warp->rows, source++, lane);
    for (unsigned axis = 0; axis < geometry.axes; axis++)
        place.at[axis] = (int32_t)op_source(op, warp->rows, source++, lane);
    return place;
}

static void report(const struct op *op, struct warp *warp, const struct texture *surface,
                   enum fault_kind kind, uint32_t lanes) {
    if (!lanes)
        return;
    const struct texel_grid *grid = surface->levels;
    struct surface_place place = place_of_lane(op, warp, first_lane(lanes));
    const int64_t *at = place.at;
    unsigned effects = op->insn->opcode == OP_SULD   ? EFFECT_READ
                       : op->insn->opcode == OP_SUST ? EFFECT_WRITE
                                                     : EFFECT_READ | EFFECT_WRITE;
    struct text text = {0};
    text_printf(&text, "%d-byte %s at (%lld, %lld, %lld) ", (int)op->offset,
                effects == EFFECT_READ ? "read" : "write", (long long)at[0], (long long)at[1],
                (long long)at[2]);
    if (kind == FAULT_MISALIGNED)
        text_printf(&text, "of a surface is not aligned; x counts bytes, not texels");
    else
        text_printf(&text, "is outside a surface of %s bytes by %u by %u",
                    GROUPED((uint64_t)grid->size[0] * texel_bytes(surface->format)), grid->size[1],
                    grid->size[2]);
    const struct object *array = memory_find(grid->address);
    warp_fault(warp, op,
               (struct fault){
                   kind, .lanes = lanes, .size = (uint64_t)op->offset, .effects = (uint8_t)effects,
                   .address = texel_row(grid, (uint64_t)at[1], (uint64_t)at[2]) + (uint64_t)at[0],
                   .object = array, .object_base = array ? array->base : 0,
                   .text = text_string(&text)});
    text_deinit(&text);
}

static void find_addresses(const struct op *op, struct warp *warp, const struct texture *surface,
                           uint32_t lanes, uint64_t *addresses) {
    const struct texel_grid *grid = surface->levels;
    int64_t size = op->offset, width = (int64_t)grid->size[0] * texel_bytes(surface->format);
    int64_t last[3] = {(width / size - 1) * size, grid->size[1] - 1, grid->size[2] - 1};
    bool clamps = ptx_has(op->insn, MOD(CLAMP)) && last[0] >= 0;
    uint32_t outside = 0, misaligned = 0;
    EACH_BIT(lane, lanes) {
        struct surface_place place = place_of_lane(op, warp, lane);
        misaligned |= (uint32_t)(place.at[0] % size != 0) << lane;
        for (unsigned axis = 0; axis < 3; axis++) {
            outside |= (uint32_t)(!clamps && (place.at[axis] < 0 || place.at[axis] > last[axis]))
                       << lane;
            place.at[axis] = MAX(MIN(place.at[axis], last[axis]), 0);
        }
        if (!((outside | misaligned) >> lane & 1))
            addresses[lane] = texel_row(grid, (uint64_t)place.at[1], (uint64_t)place.at[2]) +
                              (uint64_t)place.at[0];
    }
    report(op, warp, surface, FAULT_MISALIGNED, misaligned & ~outside);
    report(op, warp, surface, FAULT_OUTSIDE, ptx_has(op->insn, MOD(TRAP)) ? outside : 0);
}

const struct op *exec_surface_address(const struct op *op, struct warp *warp) {
    uint64_t addresses[WARP_SIZE] = {0};
    for (uint32_t left = warp->mask, lanes; (lanes = left); left &= ~lanes) {
        const struct texture *surface = texture_of_lanes(op, warp, &lanes);
        if (surface)
            find_addresses(op, warp, surface, lanes, addresses);
    }
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane, addresses[lane]);
    return op + 1;
}

const struct op *exec_surface_access(const struct op *op, struct warp *warp) {
    uint32_t running = warp->mask, skipped = 0;
    bool was_converged = warp->converged;
    EACH_BIT(lane, running)
        skipped |= (uint32_t)!op_source(op, warp->rows, SOURCE_ADDRESS, lane) << lane;
    warp->converged &= !skipped;
    if ((warp->mask &= ~skipped))
        op->inner(op, warp);
    warp->mask = running;
    warp->converged = was_converged;
    for (unsigned i = 0; i < op->result_count; i++)
        EACH_BIT(lane, skipped)
            op_set_result(op, warp->rows, i, lane, 0);
    return op + 1;
}

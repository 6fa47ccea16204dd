#include "cpu/texture/fetch.h"

#include "cpu/exec/floats.h"
#include "cpu/exec/wide.h"

enum { MAX_FETCH_SOURCES = 2 * MAX_SOURCES + 1 };

struct geometry geometry_of(const struct ptx_insn *insn) {
    switch (insn->qualifiers[0]) {
    case QUALIFIER_1D: return (struct geometry){1, false, false};
    case QUALIFIER_2D: return (struct geometry){2, false, false};
    case QUALIFIER_3D: return (struct geometry){3, false, false};
    case QUALIFIER_A1D: return (struct geometry){1, true, false};
    case QUALIFIER_A2D: return (struct geometry){2, true, false};
    case QUALIFIER_CUBE: return (struct geometry){3, false, true};
    case QUALIFIER_ACUBE: return (struct geometry){3, true, true};
    default: return (struct geometry){0};
    }
}

// Flat textures of one and two dimensions can stand for each other, as on hardware.
static const char *family_of(unsigned dimensions, bool is_layered, bool is_cubemap,
                             bool is_buffer) {
    return is_buffer                       ? "linear-memory"
           : is_cubemap                    ? "cubemap"
           : dimensions == 3               ? "3D"
           : dimensions == 1 && is_layered ? "layered 1D"
                                           : "1D or 2D";
}

static const char *family_wanted(const struct ptx_insn *insn) {
    struct geometry g = geometry_of(insn);
    return family_of(g.axes, g.is_layered, g.is_cubemap,
                     insn->qualifiers[0] == QUALIFIER_1D && insn->types[1] == PTX_S32);
}

static const char *family_given(const struct texture *texture) {
    return family_of(texture->dimensions, texture->is_layered, texture->is_cubemap,
                     texture->is_buffer);
}

bool texture_suits(const struct ptx_insn *insn, const struct texture *texture) {
    if (!texture || texture->is_destroyed || texture->is_surface != (insn->opcode >= OP_SUQ))
        return false;
    return insn->opcode > OP_TLD4_A || family_wanted(insn) == family_given(texture) ||
           (texture->is_cubemap && geometry_of(insn).axes == 2);
}

static void describe_misuse(const struct ptx_insn *insn, const struct texture *texture,
                            uint64_t handle, struct text *text) {
    bool wants_surface = insn->opcode >= OP_SUQ;
    const char *noun = wants_surface ? "surface" : "texture";
    if (!texture)
        text_printf(text, "access through the handle %#llx, which is not a %s object",
                    (unsigned long long)handle, noun);
    else if (texture->is_destroyed)
        text_printf(text, "access through a %s object that has been destroyed", noun);
    else if (texture->is_surface != wants_surface)
        text_printf(text, "%s access through a %s object", noun,
                    wants_surface ? "texture" : "surface");
    else
        text_printf(text, "%s fetch from a %s texture", family_wanted(insn), family_given(texture));
}

const struct texture *texture_of_lanes(const struct op *op, struct warp *warp, uint32_t *lanes) {
    const uint64_t *handles = (const uint64_t *)(warp->rows + op->sources[0]);
    uint64_t handle = handles[first_lane(*lanes)];
    uint32_t same = 0;
    EACH_LANE(lane)
        same |= (uint32_t)(handles[lane] == handle) << lane;
    *lanes &= same;
    const struct texture *texture = texture_find(handle);
    if (LIKELY(texture_suits(op->insn, texture)))
        return texture;
    struct text text = {0};
    describe_misuse(op->insn, texture, handle, &text);
    bool is_destroyed = texture && texture->is_destroyed;
    struct object record = {.kind = OBJECT_ARRAY, .is_freed = is_destroyed};
    record.allocated.host = texture ? texture->created : NULL;
    record.freed.host = is_destroyed ? texture->destroyed : NULL;
    warp_fault(warp, op,
               (struct fault){is_destroyed ? FAULT_FREED : FAULT_WILD, .lanes = *lanes,
                              .effects = op->insn->opcode >= OP_SUST ? EFFECT_WRITE : EFFECT_READ,
                              .object = texture ? &record : NULL, .text = text_string(&text)});
    text_deinit(&text);
    return NULL;
}

// The state of one instruction, for the lanes that use one texture.
struct batch {
    const struct op *op;
    struct warp *warp;
    const struct texture *texture;
    uint32_t lanes;
    struct footprint footprints[WARP_SIZE];
    uint8_t texels[MAX_TAPS][WARP_SIZE][LARGEST_TEXEL];
};

static bool gathers(const struct ptx_insn *insn) {
    return insn->opcode >= OP_TLD4_R && insn->opcode <= OP_TLD4_A;
}

static void find_footprints(struct batch *batch) {
    const struct op *op = batch->op;
    const struct ptx_insn *insn = op->insn;
    struct fetch fetch = {batch->texture,
                          geometry_of(insn),
                          insn->types[1] == PTX_S32,
                          gathers(insn),
                          insn->opcode == OP_TEX_LEVEL,
                          insn->opcode == OP_TEX_GRAD};
    static const uint32_t ZEROS[WARP_SIZE];
    const uint32_t *rows[MAX_FETCH_SOURCES] = {[0 ... MAX_FETCH_SOURCES - 1] = ZEROS};
    unsigned count = 0, axes = fetch.geometry.axes;
    for (const struct op *part = op; part < wide_end(op); part++)
        for (unsigned i = part == op; i < part->source_count; i++)
            rows[count++] = (const uint32_t *)(batch->warp->rows + part->sources[i]);
    EACH_BIT(lane, batch->lanes) {
        const uint32_t **next = rows;
        fetch.layer = fetch.geometry.is_layered ? (*next++)[lane] : 0;
        for (unsigned axis = 0; axis < axes; axis++)
            fetch.coordinates[axis] = (*next++)[lane];
        fetch.level = fetch.has_level ? f32_from((*next++)[lane]) : 0;
        for (unsigned i = 0; fetch.has_gradients && i < 2 * axes; i++)
            fetch.gradients[i / axes][i % axes] = f32_from((*next++)[lane]);
        for (unsigned axis = 0; next < rows + count; axis++)
            fetch.offsets[axis] = (int32_t)(*next++)[lane];
        texture_footprint(&fetch, &batch->footprints[lane]);
    }
}

// The results of a gather go round its texels from the lower left.
static const uint8_t GATHERED_TAPS[TAPS_PER_PLANE] = {2, 3, 1, 0},
                     GATHERED_RESULTS[TAPS_PER_PLANE] = {3, 2, 0, 1};

static unsigned gathered_channel(const struct batch *batch) {
    return batch->op->insn->opcode - OP_TLD4_R;
}

static void read_texels(struct batch *batch) {
    struct texel_format format = batch->texture->format;
    bool is_gather = gathers(batch->op->insn);
    uint8_t channel_size = (uint8_t)ptx_bytes(format.type);
    uint32_t taps = 0;
    if (is_gather && gathered_channel(batch) >= format.channels)
        return;
    EACH_BIT(lane, batch->lanes)
        taps |= batch->footprints[lane].taps;
    EACH_BIT(tap, taps) {
        uint64_t addresses[WARP_SIZE];
        struct access request = {
            batch->warp,
            batch->op,
            .size = is_gather ? channel_size : (uint8_t)texel_bytes(format),
            .effects = EFFECT_READ | (!is_gather && (taps & (taps - 1)) ? EFFECT_BLENDED : 0),
            .channel_size = channel_size,
            .first_result = is_gather ? GATHERED_RESULTS[tap] : 0};
        EACH_BIT(lane, batch->lanes) {
            const struct footprint *footprint = &batch->footprints[lane];
            request.lanes |= ((footprint->taps & ~footprint->borders) >> tap & 1) << lane;
            addresses[lane] = footprint->addresses[tap] +
                              (is_gather ? gathered_channel(batch) * channel_size : 0);
        }
        access_gather(&request, addresses, batch->texels[tap]);
    }
}

// `position` is the channel's among those that were read.
static uint32_t stored_channel(const struct batch *batch, unsigned lane, unsigned tap,
                               unsigned channel, size_t position) {
    size_t size = ptx_bytes(batch->texture->format.type);
    uint32_t stored = 0;
    if (batch->footprints[lane].borders >> tap & 1)
        return batch->op->insn->types[1] == PTX_S32 ? 0 : texture_border(batch->texture, channel);
    memcpy(&stored, batch->texels[tap][lane] + position * size, sizeof stored);
    return size < sizeof stored ? stored & ((1U << 8 * size) - 1) : stored;
}

static uint32_t result_of(const struct batch *batch, unsigned lane, unsigned index) {
    const struct texture *texture = batch->texture;
    const struct footprint *footprint = &batch->footprints[lane];
    bool is_gather = gathers(batch->op->insn);
    unsigned channel = is_gather ? gathered_channel(batch) : index;
    if (channel >= texture->format.channels)
        return 0;
    if (is_gather)
        return texture_convert(texture, channel,
                               stored_channel(batch, lane, GATHERED_TAPS[index], channel, 0));
    bool is_float = ptx_is_float(texture->format.type) || texture->sampler.scales_integers;
    bool filters = texture->sampler.filters && batch->op->insn->types[1] != PTX_S32;
    if (!is_float || (footprint->taps == 1 && !filters))
        return texture_convert(
            texture, channel,
            stored_channel(batch, lane, first_lane(footprint->taps), channel, channel));
    uint32_t stored[MAX_TAPS];
    EACH_BIT(tap, footprint->taps)
        stored[tap] = stored_channel(batch, lane, tap, channel, channel);
    return texture_blend(texture, channel, footprint, stored);
}

static void write_results(const struct batch *batch) {
    const struct op *op = batch->op;
    bool narrows = ptx_element_type(op->insn->types[0]) == PTX_F16;
    unsigned packed = MAX_CHANNELS / op->result_count;
    for (unsigned i = 0; i < MAX_CHANNELS; i++) {
        uint32_t *row = (uint32_t *)(batch->warp->rows + op->results[i / packed]);
        EACH_BIT(lane, batch->lanes) {
            uint32_t value = batch->texture ? result_of(batch, lane, i) : 0;
            if (narrows)
                value = (uint32_t)float_encode(PTX_F16, f32_from(value), ROUND_NEAREST);
            row[lane] = i % packed ? row[lane] | value << 16 : value;
        }
    }
}

const struct op *exec_texture_fetch(const struct op *op, struct warp *warp) {
    struct batch batch;
    batch.op = op;
    batch.warp = warp;
    for (uint32_t left = warp->mask; left; left &= ~batch.lanes) {
        batch.lanes = left;
        if ((batch.texture = texture_of_lanes(op, warp, &batch.lanes))) {
            find_footprints(&batch);
            read_texels(&batch);
        }
        write_results(&batch);
    }
    return wide_end(op);
}

static uint32_t extent_of(const struct texture *texture, unsigned axis, uint64_t level) {
    const uint32_t *size = texture->levels[MIN(level, texture->level_count - 1)].size;
    bool layers_are_rows = texture->is_layered && texture->dimensions == 1;
    if (axis == 1 && texture->dimensions == 1)
        return layers_are_rows ? size[2] : !texture->is_buffer && !texture->is_surface;
    if (axis == 2 && texture->dimensions < 3)
        return !texture->is_layered || layers_are_rows
                   ? 0
                   : size[2] / (texture->is_cubemap ? CUBE_FACES : 1);
    return size[axis];
}

const struct op *exec_texture_query(const struct op *op, struct warp *warp) {
    for (uint32_t left = warp->mask, lanes; (lanes = left); left &= ~lanes) {
        const struct texture *texture = texture_of_lanes(op, warp, &lanes);
        EACH_BIT(lane, lanes) {
            uint64_t level = op->source_count > 1 ? op_source(op, warp->rows, 1, lane) : 0;
            op_set_result(
                op, warp->rows, 0, lane,
                texture ? extent_of(texture, op->insn->qualifiers[0] - QUALIFIER_WIDTH, level) : 0);
        }
    }
    return wide_end(op);
}

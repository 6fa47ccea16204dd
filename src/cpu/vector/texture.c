// Fetches in which the whole warp reads one flat texture of one level, away from any border.
// Anything else goes to exec_texture_fetch, which is the definition.
#include "cpu/exec/wide.h"
#include "cpu/texture/fetch.h"
#include "cpu/vector/forms.h"

// Where the lanes fall along one axis.
struct axis {
    s32 first[WARP_SIZE], second[WARP_SIZE], fractions[WARP_SIZE];
};

struct sampling {
    const struct texture *texture;
    bool filters;
    struct axis axes[2];
    struct access access;
    u32 weights[TAPS_PER_PLANE][WARP_SIZE], texels[MAX_CHANNELS][TAPS_PER_PLANE][WARP_SIZE];
};

INLINE s32 floor_of(f64 value) {
    s32 whole = (s32)value;
    return whole - (whole > value);
}

// Returns the lanes that need more than clamping.
INLINE u32 locate(const struct sampling *s, unsigned index, const u32 *coordinates,
                  bool are_integers, struct axis *axis) {
    const struct sampler *sampler = &s->texture->sampler;
    s32 size = (s32)s->texture->levels->size[index], places[WARP_SIZE], is_hard[WARP_SIZE];
    if (are_integers) {
        ALL_LANES_AT_ONCE(lane) {
            is_hard[lane] = coordinates[lane] >= (u32)size ? -1 : 0;
            axis->first[lane] = axis->second[lane] = (s32)coordinates[lane] & ~is_hard[lane];
        }
        return lanes_flagged(is_hard);
    }
    bool is_normalised = sampler->normalises_coordinates;
    f64 steps = texture_steps(s->texture, s->texture->levels), scale = size / steps * FULL_WEIGHT;
    f64 rounding = s->filters ? 0.5 - FULL_WEIGHT / 2.0 : 0;
    f32 bound = is_normalised ? 32 : 0x1p22F;
    s32 last = (size - 1) * FULL_WEIGHT, kept = s->filters ? -1 : -FULL_WEIGHT;
    s32 is_strict = sampler->modes[index] == ADDRESS_CLAMP ? 0 : -1;
    ALL_LANES_AT_ONCE(lane) {
        f32 given = f32_flushed(f32_from(coordinates[lane]));
        is_hard[lane] = fabsf(given) < bound ? 0 : -1;
        f64 value = f32_from(f32_bits(given) & ~(u32)is_hard[lane]);
        places[lane] =
            floor_of((is_normalised ? floor_of(value * steps) * scale : value * FULL_WEIGHT) +
                     rounding) &
            kept;
    }
    ALL_LANES_AT_ONCE(lane) {
        s32 place = MAX(MIN(places[lane], last), 0);
        is_hard[lane] |= place != places[lane] ? is_strict : 0;
        axis->first[lane] = place >> WEIGHT_BITS;
        axis->fractions[lane] = place & (FULL_WEIGHT - 1);
        axis->second[lane] = axis->first[lane] + (axis->fractions[lane] != 0);
    }
    return lanes_flagged(is_hard);
}

// A lane that has no use for this texel reads its first again, unseen by the checks.
INLINE void read_tap(struct sampling *s, unsigned tap, u32 running) {
    struct texel_format format = s->texture->format;
    const struct axis *x = &s->axes[0], *y = &s->axes[1];
    const s32 *columns = tap & 1 ? x->second : x->first, *rows = tap & 2 ? y->second : y->first;
    u32 pitch = (u32)s->texture->levels->pitch, size = texel_bytes(format),
        *offsets = s->access.offsets;
    s32 is_unused[WARP_SIZE] = {0};
    ALL_LANES_AT_ONCE(lane)
        // NOLINTNEXTLINE(clang-analyzer-core.*): `locate` has filled every lane
        offsets[lane] = (u32)rows[lane] * pitch + (u32)columns[lane] * size;
    if (tap)
        ALL_LANES_AT_ONCE(lane)
            is_unused[lane] =
                ((tap & 1) && !x->fractions[lane]) | ((tap & 2) && !y->fractions[lane]) ? -1 : 0;
    if ((s->access.lanes = running & ~lanes_flagged(is_unused)))
        access_perform(&s->access, transfer_nothing);
    for (size_t channel = 0; channel < format.channels; channel++) {
        const uint8_t *data = s->access.data + channel * s->access.channel_size;
        u32 *texels = s->texels[channel][tap];
        if (s->access.channel_size == 4)
            EACH_LANE(lane)
                texels[lane] = *(const u32 *)(data + offsets[lane]);
        else if (s->access.channel_size == 2)
            EACH_LANE(lane)
                texels[lane] = *(const uint16_t *)(data + offsets[lane]);
        else
            EACH_LANE(lane)
                texels[lane] = data[offsets[lane]];
    }
}

INLINE void weigh(struct sampling *s) {
    ALL_LANES_AT_ONCE(lane) {
        u32 x = (u32)s->axes[0].fractions[lane], y = (u32)s->axes[1].fractions[lane],
            both = weight_share(x, y);
        s->weights[0][lane] = FULL_WEIGHT - x - y + both;
        s->weights[1][lane] = x - both;
        s->weights[2][lane] = y - both;
        s->weights[3][lane] = both;
    }
}

// Returns the lanes that have a texel too large or small for this arithmetic.
INLINE u32 blend_floats(const struct sampling *s, unsigned channel, u32 *results) {
    enum { KEPT_BITS = 23 + TEXEL_GUARD_BITS, LEAST = 64, MOST = 254 };
    const u32(*texels)[WARP_SIZE] = s->texels[channel];
    s32 is_hard[WARP_SIZE];
    ALL_LANES_AT_ONCE(lane) {
        s32 largest = 0, any = 0;
        u32 all = UINT32_MAX;
        for (unsigned tap = 0; tap < TAPS_PER_PLANE; tap++) {
            s32 exponent = (s32)(texels[tap][lane] >> 23 & 0xff);
            any = MAX(any, exponent);
            all &= texels[tap][lane];
            largest = MAX(largest, s->weights[tap][lane] ? exponent : 0);
        }
        is_hard[lane] = (any >= MOST) | ((largest < LEAST) & (any != 0)) ? -1 : 0;
        largest = MAX(largest, LEAST);
        f32 scale = f32_from((u32)(254 + KEPT_BITS - largest) << 23);
        f64 sum = 0;
        for (unsigned tap = 0; tap < TAPS_PER_PLANE; tap++)
            sum +=
                (f64)(s32)(choose(s->weights[tap][lane], f32_from(texels[tap][lane]), 0) * scale) *
                (s32)s->weights[tap][lane];
        // The sum has bits to spare, so a nudge makes a tie round away from zero.
        f32 blended = (f32)(sum * (1 + 0x1p-48)) / scale / FULL_WEIGHT;
        results[lane] = f32_bits(blended) | (any ? 0 : all & ~(u32)INT32_MAX);
    }
    return lanes_flagged(is_hard);
}

INLINE void blend_unsigned(const struct sampling *s, unsigned channel, u32 *results) {
    u32 widening = s->texture->format.type == PTX_U8 ? 257 : 1;
    ALL_LANES_AT_ONCE(lane) {
        u32 sum = 0;
        for (unsigned tap = 0; tap < TAPS_PER_PLANE; tap++)
            sum += s->weights[tap][lane] * s->texels[channel][tap][lane];
        results[lane] = f32_bits((f32)(s32)weight_share(sum, widening) / UINT16_MAX);
    }
}

static uint32_t blend_lane(const struct sampling *s, unsigned channel, unsigned lane) {
    struct footprint footprint = {0};
    uint32_t stored[MAX_TAPS];
    unsigned spanned = (s->axes[0].fractions[lane] != 0) | (s->axes[1].fractions[lane] != 0) << 1;
    for (unsigned tap = 0; tap < TAPS_PER_PLANE; tap++) {
        footprint.taps |= (uint32_t) !(tap & ~spanned) << tap;
        footprint.weights[tap] = (uint16_t)s->weights[tap][lane];
        stored[tap] = s->texels[channel][tap][lane];
    }
    return texture_blend(s->texture, channel, &footprint, stored);
}

INLINE void find_results(const struct sampling *s, unsigned channel, u32 running, u32 *results) {
    const struct texture *texture = s->texture;
    enum ptx_type type = texture->format.type;
    bool is_plain_unsigned = (type == PTX_U8 || type == PTX_U16) && !texture->sampler.is_srgb;
    const u32 *texels = s->texels[channel][0];
    u32 left = 0;
    if (s->filters && type == PTX_F32)
        left = blend_floats(s, channel, results);
    else if (s->filters && is_plain_unsigned)
        blend_unsigned(s, channel, results);
    else if (!s->filters &&
             (ptx_bytes(type) == 4 || (is_plain_unsigned && !texture->sampler.scales_integers)))
        memcpy(results, texels, ROW_BYTES);
    else if (!s->filters && is_plain_unsigned)
        ALL_LANES_AT_ONCE(lane)
            results[lane] =
                f32_bits((f32)(s32)texels[lane] / (type == PTX_U8 ? UINT8_MAX : UINT16_MAX));
    else
        left = ALL_LANES;
    EACH_BIT(lane, left & running)
        results[lane] = s->filters ? blend_lane(s, channel, lane)
                                   : texture_convert(texture, channel, texels[lane]);
}

static const struct texture *common_texture(const struct op *op, const struct warp *warp) {
    const u64 *handles = SOURCE(u64, 0), handle = handles[first_lane(warp->mask)];
    s32 differs[WARP_SIZE];
    ALL_LANES_AT_ONCE(lane)
        differs[lane] = handles[lane] != handle ? -1 : 0;
    const struct texture *texture = texture_find(handle);
    return !(lanes_flagged(differs) & warp->mask) && texture_suits(op->insn, texture) &&
                   texture->level_count == 1
               ? texture
               : NULL;
}

static bool begin_access(const struct op *op, struct warp *warp, struct sampling *s) {
    const struct texel_grid *grid = s->texture->levels;
    struct object *object = memory_find(grid->address);
    u64 extent =
        (grid->size[1] - 1) * grid->pitch + (u64)grid->size[0] * texel_bytes(s->texture->format);
    u64 start = object ? grid->address - object->base : 0;
    if (!object || !grid->size[0] || extent > INT32_MAX || start > object->accessible ||
        extent > object->accessible - start)
        return false;
    s->access = (struct access){warp,
                                op,
                                object,
                                NULL,
                                object->data + start,
                                start,
                                .size = (uint8_t)texel_bytes(s->texture->format),
                                .effects = EFFECT_READ | (s->filters ? EFFECT_BLENDED : 0),
                                .channel_size = (uint8_t)ptx_bytes(s->texture->format.type)};
    return true;
}

// The sources are the handle and one or two coordinates, and there are four results of 32 bits.
const struct op *VECTOR(exec_fetch_texture)(const struct op *op, struct warp *warp) {
    static const u32 ZEROS[WARP_SIZE];
    struct sampling s;
    bool are_integers = op->insn->types[1] == PTX_S32;
    if (!(s.texture = common_texture(op, warp)))
        return exec_texture_fetch(op, warp);
    s.filters = s.texture->sampler.filters && !are_integers;
    const u32 *rows = op->source_count > 2 ? SOURCE(u32, 2) : ZEROS;
    u32 hard = locate(&s, 0, SOURCE(u32, 1), are_integers, &s.axes[0]) |
               locate(&s, 1, rows, are_integers, &s.axes[1]);
    bool is_float = ptx_is_float(s.texture->format.type) || s.texture->sampler.scales_integers;
    if ((hard & warp->mask) || (s.filters && !is_float) || !begin_access(op, warp, &s))
        return exec_texture_fetch(op, warp);
    read_tap(&s, 0, warp->mask);
    if (s.filters) {
        weigh(&s);
        for (unsigned tap = 1; tap < TAPS_PER_PLANE; tap++)
            read_tap(&s, tap, warp->mask);
    }
    for (unsigned channel = 0; channel < MAX_CHANNELS; channel++) {
        u32 results[WARP_SIZE] = {0};
        if (channel < s.texture->format.channels)
            find_results(&s, channel, warp->mask, results);
        SET_RESULT(u32, channel, results[lane]);
    }
    return wide_end(op);
}

// From coordinates to texels and their weights. Hardware works in 256ths of a texel and of a level.
#include "cpu/exec/floats.h"
#include "cpu/texture/fetch.h"

enum { OUTSIDE = -1 };

// A fetch within one slice or volume, once a cube's face has been chosen.
struct position {
    unsigned axes;
    uint32_t slice;
    float coordinates[3], gradients[2][3];
};

// For each face, the axes that run across and down it, and their signs; the last is its own.
static const struct {
    int axis[3], sign[3];
} FACES[CUBE_FACES] = {
    {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
    {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
};

static unsigned face_towards(const float direction[3]) {
    float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
    unsigned axis = z >= x && z >= y ? 2 : y >= x;
    return 2 * axis + (direction[axis] < 0);
}

static float on_face(unsigned face, const float vector[3], unsigned axis) {
    return (float)FACES[face].sign[axis] * vector[FACES[face].axis[axis]];
}

// From -1 to 1 across the face, and further on the faces beside it, as if the cube were unfolded.
static float unfolded(unsigned face, const float direction[3], unsigned axis) {
    float longest = fmaxf(fabsf(direction[0]), fmaxf(fabsf(direction[1]), fabsf(direction[2])));
    float across = on_face(face, direction, axis), drop = 1 - on_face(face, direction, 2) / longest;
    return across * (1 / longest) + (fabsf(across) == longest ? copysignf(drop, across) : 0);
}

static void project(const struct fetch *fetch, struct position *p) {
    float direction[3];
    memcpy(direction, p->coordinates, sizeof direction);
    unsigned face = face_towards(direction);
    p->axes = 2;
    p->slice = p->slice * CUBE_FACES + face;
    for (unsigned axis = 0; axis < 2; axis++) {
        float across = unfolded(face, direction, axis);
        p->coordinates[axis] = (across + 1) / 2;
        for (unsigned i = 0; fetch->has_gradients && i < 2; i++) {
            const float *step = fetch->gradients[i];
            float moved[3] = {direction[0] + step[0], direction[1] + step[1],
                              direction[2] + step[2]};
            p->gradients[i][axis] = (unfolded(face, moved, axis) - across) / 2;
        }
    }
}

static int64_t floor_of(double value) {
    double bounded = value < 0x1p40 ? (value > -0x1p40 ? value : -0x1p40) : value > 0 ? 0x1p40 : 0;
    int64_t whole = (int64_t)bounded;
    return whole - ((double)whole > bounded);
}

// The place along an axis in 256ths of a texel; for filtering, from the first texel's centre.
static int64_t fixed_point(const struct fetch *fetch, float coordinate,
                           const struct texel_grid *grid, unsigned axis, bool filters) {
    double place = f32_flushed(coordinate);
    if (fetch->texture->sampler.normalises_coordinates || fetch->geometry.is_cubemap) {
        double steps = texture_steps(fetch->texture, grid);
        place = (double)floor_of(place * steps) / steps * grid->size[axis];
    }
    return filters ? floor_of(place * FULL_WEIGHT + 0.5) - FULL_WEIGHT / 2
                   : floor_of(place) * FULL_WEIGHT;
}

static int64_t addressed(int64_t index, int64_t size, enum address_mode mode) {
    if (LIKELY(index >= 0 && index < size))
        return index;
    if (mode == ADDRESS_BORDER || !size)
        return OUTSIDE;
    if (mode == ADDRESS_CLAMP)
        return index < 0 ? 0 : size - 1;
    int64_t period = mode == ADDRESS_MIRROR ? 2 * size : size,
            phase = (index % period + period) % period;
    return phase < size ? phase : period - 1 - phase;
}

// The weights are whole numbers that add up exactly.
static void weigh_plane(uint16_t weights[TAPS_PER_PLANE], unsigned total, unsigned x, unsigned y) {
    unsigned right = weight_share(total, x), left = total - right;
    weights[0] = (uint16_t)weight_share(left, FULL_WEIGHT - y);
    weights[3] = (uint16_t)weight_share(right, y);
    weights[1] = (uint16_t)(right - weights[3]);
    weights[2] = (uint16_t)(left - weights[0]);
}

// Steps over the edge of a cube's face onto the next. Places are counted in half texels.
static void cross_edge(int64_t at[3], int64_t side) {
    unsigned face = (unsigned)(at[2] % CUBE_FACES);
    float direction[3] = {0};
    for (unsigned axis = 0; axis < 3; axis++)
        direction[FACES[face].axis[axis]] =
            (float)(FACES[face].sign[axis] * (axis < 2 ? 2 * at[axis] + 1 - side : side));
    unsigned next = face_towards(direction);
    for (unsigned axis = 0; axis < 2; axis++)
        at[axis] = MIN(((int64_t)on_face(next, direction, axis) + side) / 2, side - 1);
    at[2] += (int64_t)next - face;
}

// Only three texels meet at a cube's corner, and they share the fourth's weight.
static void share_corner(uint16_t weights[TAPS_PER_PLANE], unsigned corner) {
    unsigned third = (weights[corner] + 1U) / 3;
    weights[corner ^ 1] += third;
    weights[corner ^ 2] += third;
    weights[corner ^ 3] += weights[corner] - 2 * third;
    weights[corner] = 0;
}

// Where a fetch falls along one axis.
struct span_on_axis {
    int64_t indices[2];
    unsigned fraction;
    bool is_at_edge, is_beyond_start;
};

static struct span_on_axis locate(const struct fetch *fetch, const struct position *p,
                                  unsigned axis, const struct texel_grid *grid, bool filters) {
    const struct sampler *sampler = &fetch->texture->sampler;
    int64_t size = grid->size[axis];
    int64_t place = fixed_point(fetch, p->coordinates[axis], grid, axis, filters) +
                    (int64_t)fetch->offsets[axis] * FULL_WEIGHT;
    bool is_seamless = fetch->geometry.is_cubemap && sampler->is_seamless;
    enum address_mode mode = is_seamless ? ADDRESS_CLAMP : sampler->modes[axis];
    if (mode == ADDRESS_CLAMP && !is_seamless && !fetch->gathers)
        place = MAX(MIN(place, (size - 1) * FULL_WEIGHT), 0);
    int64_t index = place >> WEIGHT_BITS;
    struct span_on_axis span = {.fraction = (unsigned)(place & (FULL_WEIGHT - 1)),
                                .is_at_edge =
                                    is_seamless && filters && (index < 0 || index + 1 >= size),
                                .is_beyond_start = index >= 0};
    for (unsigned i = 0; i <= filters; i++)
        span.indices[i] =
            span.is_at_edge ? MAX(MIN(index + i, size), -1) : addressed(index + i, size, mode);
    return span;
}

static void add_tap(const struct texture *texture, const struct texel_grid *grid,
                    const int64_t at[3], unsigned tap, struct footprint *footprint) {
    footprint->taps |= 1U << tap;
    footprint->borders |= (uint32_t)((at[0] | at[1] | at[2]) < 0) << tap;
    footprint->addresses[tap] = texel_row(grid, (uint64_t)at[1], (uint64_t)at[2]) +
                                (uint64_t)at[0] * texel_bytes(texture->format);
}

static void add_level(const struct fetch *fetch, const struct position *p, unsigned level,
                      unsigned weight, unsigned first_tap, struct footprint *footprint) {
    const struct texel_grid *grid = &fetch->texture->levels[level];
    bool filters = fetch->gathers || fetch->texture->sampler.filters;
    struct span_on_axis spans[3] = {{{0}}, {{0}}, {{p->slice}}};
    unsigned spanned = 0; // axes along which two texels count
    for (unsigned axis = 0; axis < p->axes; axis++) {
        spans[axis] = locate(fetch, p, axis, grid, filters);
        spanned |= (unsigned)(spans[axis].fraction || fetch->gathers) << axis;
    }
    uint16_t *weights = footprint->weights + first_tap;
    unsigned far = weight - weight_share(weight, FULL_WEIGHT - spans[2].fraction);
    weigh_plane(weights, weight - far, spans[0].fraction, spans[1].fraction);
    if (spans[2].fraction)
        weigh_plane(weights + TAPS_PER_PLANE, far, spans[0].fraction, spans[1].fraction);
    if (spans[0].is_at_edge && spans[1].is_at_edge) {
        share_corner(weights, spans[0].is_beyond_start | (unsigned)spans[1].is_beyond_start << 1);
        spanned = 3;
    }
    for (unsigned tap = 0; tap <= spanned; tap++) {
        if (tap & ~spanned)
            continue;
        int64_t at[3] = {spans[0].indices[tap & 1], spans[1].indices[tap >> 1 & 1],
                         spans[2].indices[tap >> 2]};
        if (spans[0].is_at_edge || spans[1].is_at_edge)
            cross_edge(at, grid->size[0]);
        add_tap(fetch->texture, grid, at, first_tap + tap, footprint);
    }
}

// Integers name a texel outright. One that does not exist reads as zero, whatever the address mode.
static void add_named_texel(const struct fetch *fetch, struct footprint *footprint) {
    const struct texture *texture = fetch->texture;
    const struct texel_grid *grid = texture->levels;
    int64_t at[3] = {0, 0, fetch->layer};
    for (unsigned axis = 0; axis < fetch->geometry.axes; axis++)
        at[axis] = (int64_t)(int32_t)fetch->coordinates[axis] + fetch->offsets[axis];
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = at[axis] < grid->size[axis] ? at[axis] : OUTSIDE;
    add_tap(texture, grid, at, 0, footprint);
}

// Hardware's estimate of a length, in texels, of one gradient plus `weight` times the other.
static float rough_length(const struct position *p, const uint32_t size[3], unsigned first,
                          float weight) {
    float sides[3] = {0};
    for (unsigned axis = 0; axis < p->axes; axis++)
        sides[axis] = fabsf(p->gradients[first][axis] + weight * p->gradients[!first][axis]) *
                      (float)size[axis];
    float longest = fmaxf(sides[0], fmaxf(sides[1], sides[2])),
          shortest = fminf(sides[0], fminf(sides[1], sides[2]));
    return longest + (sides[0] + sides[1] + sides[2] - longest - shortest) * 11 / 32 + shortest / 4;
}

static int64_t fixed_level(float level) {
    return floor_of(trunc((double)level * FULL_WEIGHT));
}

static unsigned choose_level(const struct fetch *fetch, const struct position *p) {
    const struct sampler *sampler = &fetch->texture->sampler;
    const uint32_t *size = fetch->texture->levels->size;
    float wanted = fetch->level;
    if (fetch->has_gradients) {
        float straight = fmaxf(rough_length(p, size, 0, 0), rough_length(p, size, 1, 0));
        float diagonal = fmaxf(rough_length(p, size, 0, 1), rough_length(p, size, 0, -1));
        wanted = log2f(fmaxf(straight, diagonal * 11 / 16)) + 0.25F / FULL_WEIGHT;
    }
    int64_t level = fixed_level(wanted),
            last = (fetch->texture->level_count - 1) * (int64_t)FULL_WEIGHT;
    if (fetch->has_level || fetch->has_gradients)
        level += fixed_level(sampler->bias);
    level =
        MIN(MAX(level, fixed_level(sampler->lowest_level)), fixed_level(sampler->highest_level));
    level = MIN(MAX(level, 0), last);
    return (unsigned)(sampler->blends_levels ? level : (level + FULL_WEIGHT / 2) & -FULL_WEIGHT);
}

void texture_footprint(const struct fetch *fetch, struct footprint *footprint) {
    const struct texture *texture = fetch->texture;
    footprint->taps = footprint->borders = 0;
    if (fetch->has_integers) {
        add_named_texel(fetch, footprint);
        return;
    }
    // A texture of one dimension is a single row, which is sampled along its upper edge.
    struct position p = {MAX(fetch->geometry.axes, fetch->geometry.is_layered ? 1 : 2)};
    memcpy(p.coordinates, fetch->coordinates, sizeof p.coordinates);
    memcpy(p.gradients, fetch->gradients, sizeof p.gradients);
    if (fetch->geometry.is_layered)
        p.slice = MIN(
            fetch->layer,
            MAX(texture->levels->size[2] / (fetch->geometry.is_cubemap ? CUBE_FACES : 1), 1) - 1);
    if (fetch->geometry.is_cubemap)
        project(fetch, &p);
    unsigned level = texture->level_count > 1 && !fetch->gathers ? choose_level(fetch, &p) : 0;
    unsigned fraction = level % FULL_WEIGHT;
    add_level(fetch, &p, level / FULL_WEIGHT, FULL_WEIGHT - fraction, 0, footprint);
    if (fraction)
        add_level(fetch, &p, level / FULL_WEIGHT + 1, fraction, MAX_TAPS / 2, footprint);
}

// The commonest loads and stores: a whole warp moves whole registers within one object. Addresses
// that are all equal, or consecutive, are checked as one. Anything else goes to access.c.
#include "cpu/vector/origins.h"

enum pattern { SCATTERED, UNIFORM, CONSECUTIVE };
// What the decoder knows of an access. The first three move one word: in global memory by its
// address or by its index in an array of words, or in shared memory.
enum known { GLOBAL_WORD, INDEXED_WORD, SHARED_WORD, NOTHING };

#define DEFINE_MEASURES(type)                                                             \
    INLINE enum pattern pattern_of_##type(const type *addresses, uint32_t size) {         \
        type first = addresses[0], span = addresses[WARP_SIZE - 1] - first, strays = 0;   \
        if (span && span != (WARP_SIZE - 1) * (type)size)                                 \
            return SCATTERED;                                                             \
        if (span)                                                                         \
            ALL_LANES_AT_ONCE(lane)                                                       \
                strays |= (addresses[lane] - (type)((uint32_t)lane * size)) ^ first;      \
        else                                                                              \
            ALL_LANES_AT_ONCE(lane)                                                       \
                strays |= addresses[lane] ^ first;                                        \
        return strays ? SCATTERED : span ? CONSECUTIVE : UNIFORM;                         \
    }                                                                                     \
    /* Returns the highest offset, or UINT32_MAX if one is misaligned or does not fit. */ \
    INLINE uint32_t find_offsets_##type(const type *addresses, type bias, uint32_t size,  \
                                        uint32_t *offsets) {                              \
        uint32_t highest = 0;                                                             \
        type all = 0;                                                                     \
        ALL_LANES_AT_ONCE(lane) {                                                         \
            all |= addresses[lane] + bias;                                                \
            offsets[lane] = (uint32_t)(addresses[lane] + bias);                           \
            highest = MAX(highest, offsets[lane]);                                        \
        }                                                                                 \
        return (all & (size - 1)) || all != (uint32_t)all ? UINT32_MAX : highest;         \
    }
DEFINE_MEASURES(uint32_t)
DEFINE_MEASURES(uint64_t)

// Finds the object, unless the instruction may not use it or it is in a frame.
INLINE struct place find_place(const struct op *op, const struct warp *warp, enum known known,
                               uint64_t *first) {
    if (known == SHARED_WORD) {
        *first = SHARED_WINDOW + (uint32_t)(*SOURCE(uint32_t, SOURCE_ADDRESS) + op->offset);
        return place_in_shared(warp, *first);
    }
    *first = known == GLOBAL_WORD ? *SOURCE(uint64_t, SOURCE_ADDRESS) + (uint64_t)op->offset
                                  : generic_address(op, warp, 0);
    if (known != NOTHING)
        return LIKELY(IN_WINDOW(*first, ALLOCATION)) ? place_of(warp, *first) : (struct place){0};
    struct place place = place_of(warp, *first);
    return place.object && !place.frame && space_holds(op->space, place.object) ? place
                                                                                : (struct place){0};
}

// Like find_offsets. Indices are flipped so that they compare as unsigned numbers.
INLINE uint64_t find_indexed_offsets(const struct op *op, const uint32_t *indices, uint64_t start,
                                     uint32_t scale, uint32_t *offsets) {
    uint32_t flip = (uint32_t)op->index_is_signed << 31, first = indices[0] ^ flip;
    uint32_t lowest = first, highest = first;
    ALL_LANES_AT_ONCE(lane) {
        uint32_t index = indices[lane] ^ flip;
        offsets[lane] = (uint32_t)start + (index - first) * scale;
        lowest = MIN(lowest, index);
        highest = MAX(highest, index);
    }
    return start > UINT32_MAX || (uint64_t)(first - lowest) * scale > start
               ? UINT32_MAX
               : start + (uint64_t)(highest - first) * scale;
}

INLINE enum pattern pattern_of_indices(const struct op *op, const uint32_t *indices, uint32_t scale,
                                       uint32_t size) {
    enum pattern pattern = pattern_of_uint32_t(indices, 1);
    bool wraps = (indices[0] ^ (uint32_t)op->index_is_signed << 31) > UINT32_MAX - WARP_SIZE;
    return pattern == CONSECUTIVE && (scale != size || wraps) ? SCATTERED : pattern;
}

// Unless the pattern is SCATTERED, only the first offset is filled in.
INLINE bool admit(const struct op *op, struct warp *warp, uint8_t effects, enum known known,
                  struct access *access, enum pattern *pattern) {
    uint64_t first = 0;
    if (warp->mask != ALL_LANES)
        return false;
    struct place place = find_place(op, warp, known, &first);
    const struct object *object = place.object;
    uint32_t size = known == NOTHING ? op->size : 4;
    uint32_t scale = known == NOTHING ? op->index_scale : known == INDEXED_WORD ? 4 : 0;
    if (UNLIKELY(!object || object->accessible - size >= UINT32_MAX ||
                 ((place.base | first | scale) & (size - 1)) ||
                 ((effects & EFFECT_WRITE) && is_read_only(object)) ||
                 !origins_agree(op, warp, place, 0)))
        return false;
    bool is_narrow =
        known == NOTHING ? op->source_widths[SOURCE_ADDRESS] == WIDTH_32 : known == SHARED_WORD;
    const uint32_t *narrow = SOURCE(uint32_t, SOURCE_ADDRESS);
    const uint64_t *wide = SOURCE(uint64_t, SOURCE_ADDRESS);
    uint64_t start = first - place.base, highest = 0;
    *pattern = scale       ? pattern_of_indices(op, narrow, scale, size)
               : is_narrow ? pattern_of_uint32_t(narrow, size)
                           : pattern_of_uint64_t(wide, size);
    access->offsets[0] = (uint32_t)start;
    if (*pattern != SCATTERED)
        highest = MAX(start, start + (*pattern == CONSECUTIVE ? (WARP_SIZE - 1) * size : 0));
    else if (scale)
        highest = find_indexed_offsets(op, narrow, start, scale, access->offsets);
    else if (is_narrow)
        highest = find_offsets_uint32_t(narrow, (uint32_t)start - narrow[0], size, access->offsets);
    else
        highest = find_offsets_uint64_t(wide, start - wide[0], size, access->offsets);
    access->object = place.object;
    access->data = place.data;
    return highest <= object->accessible - size;
}

// Completes an access that observers are about to see.
static void describe(const struct op *op, struct warp *warp, uint8_t effects, enum pattern pattern,
                     struct access *access) {
    uint32_t first = access->offsets[0], step = pattern == CONSECUTIVE ? op->size : 0;
    if (pattern != SCATTERED)
        ALL_LANES_AT_ONCE(lane)
            access->offsets[lane] = first + (uint32_t)lane * step;
    access->warp = warp;
    access->op = op;
    access->frame = NULL;
    access->start = access->object->offset;
    access->lanes = ALL_LANES;
    access->size = op->size;
    access->effects = effects;
    access->is_contiguous = pattern == CONSECUTIVE;
    access->is_uniform = pattern == UNIFORM;
    access->channel_size = 0;
}

// In blocks 16 threads wide, each half of a warp commonly reads one word, or a run of them.
INLINE void gather_words(uint32_t *row, const struct access *access) {
    enum { HALF = WARP_SIZE / 2 };
    const uint32_t *offsets = access->offsets;
    const uint8_t *data = access->data;
    uint32_t step = offsets[1] - offsets[0], strays = step & ~4U;
    for (size_t half = 0; half < WARP_SIZE && !strays; half += HALF)
        _Pragma("GCC unroll 1") for (uint32_t lane = 0; lane < HALF; lane++) strays |=
            (offsets[half + lane] - lane * step) ^ offsets[half];
    if (strays) {
        ALL_LANES_AT_ONCE(lane)
            row[lane] = *(const uint32_t *)(data + offsets[lane]);
        return;
    }
    for (size_t half = 0; half < WARP_SIZE; half += HALF) {
        const uint32_t *first = (const uint32_t *)(data + offsets[half]), value = *first;
        if (step)
            copy_vectors(row + half, first, HALF * sizeof *row);
        else
            for (size_t lane = 0; lane < HALF; lane++)
                row[half + lane] = value;
    }
}

// clang-format off
#define LOAD(type) \
    for (size_t i = 0, count = known == NOTHING ? op->result_count : 1; i < count; i++) { \
        typedef const type *cell; \
        const uint8_t *data = access.data + i * sizeof(type); \
        cell first = (cell)(data + access.offsets[0]); \
        __typeof__(type) *row = (void *)(warp->rows + op->results[i]), value = *first; \
        if (pattern == UNIFORM) \
            ALL_LANES_AT_ONCE(lane) row[lane] = value; \
        else if (pattern == SCATTERED) \
            ALL_LANES_AT_ONCE(lane) row[lane] = *(cell)(data + access.offsets[lane]); \
        else if (count == 1) \
            ALL_LANES_AT_ONCE(lane) row[lane] = first[lane]; \
        else \
            ALL_LANES_AT_ONCE(lane) row[lane] = first[lane * count]; \
    }

#define STORE(type) \
    for (size_t i = 0, count = known == NOTHING ? op->source_count - (size_t)SOURCE_VALUES : 1; i < count; i++) { \
        typedef type *cell; \
        uint8_t *data = access.data + i * sizeof(type); \
        cell first = (cell)(data + access.offsets[0]); \
        const type *row = SOURCE(type, SOURCE_VALUES + i); \
        if (pattern == UNIFORM) \
            *first = row[WARP_SIZE - 1]; \
        else if (pattern == SCATTERED) \
            _Pragma("GCC unroll 32") EACH_LANE(lane) *(cell)(data + access.offsets[lane]) = row[lane]; \
        else if (count == 1) \
            ALL_LANES_AT_ONCE(lane) first[lane] = row[lane]; \
        else \
            ALL_LANES_AT_ONCE(lane) first[lane * count] = row[lane]; \
    }
// clang-format on

INLINE const struct op *load(const struct op *op, struct warp *warp, enum known known) {
    struct access access;
    enum pattern pattern = SCATTERED;
    if (UNLIKELY(!admit(op, warp, EFFECT_READ, known, &access, &pattern)))
        return VECTOR(exec_load)(op, warp);
    bool is_watched = warp->launch->watches_memory;
    if (is_watched) {
        describe(op, warp, EFFECT_READ, pattern, &access);
        notify_access(warp->launch->before_access, &access);
    }
    if (known != NOTHING && pattern == SCATTERED) {
        gather_words((uint32_t *)(warp->rows + op->results[0]), &access);
    } else if (known != NOTHING || op->element_size == 4) {
        LOAD(uint32_t)
    } else {
        LOAD(uint64_t)
    }
    if (is_watched)
        notify_access(warp->launch->after_access, &access);
    return op + 1;
}

INLINE const struct op *store(const struct op *op, struct warp *warp, enum known known) {
    struct access access;
    enum pattern pattern = SCATTERED;
    if (UNLIKELY(!admit(op, warp, EFFECT_WRITE, known, &access, &pattern)))
        return VECTOR(exec_store)(op, warp);
    bool is_watched = warp->launch->watches_memory;
    warp->block->wrote_global |= object_is_global(access.object);
    if (is_watched) {
        describe(op, warp, EFFECT_WRITE, pattern, &access);
        notify_access(warp->launch->before_access, &access);
    }
    if (known != NOTHING || op->element_size == 4) {
        STORE(uint32_t)
    } else {
        STORE(uint64_t)
    }
    if (is_watched)
        notify_access(warp->launch->after_access, &access);
    return op + 1;
}

#define SPECIALISE(verb, name, known)                                               \
    static const struct op *verb##_##name(const struct op *op, struct warp *warp) { \
        return verb(op, warp, known);                                               \
    }
SPECIALISE(load, global_word, GLOBAL_WORD)
SPECIALISE(load, indexed_word, INDEXED_WORD)
SPECIALISE(load, shared_word, SHARED_WORD)
SPECIALISE(load, words, NOTHING)
SPECIALISE(store, global_word, GLOBAL_WORD)
SPECIALISE(store, indexed_word, INDEXED_WORD)
SPECIALISE(store, shared_word, SHARED_WORD)
SPECIALISE(store, words, NOTHING)

op_handler *VECTOR(refine_handler)(const struct op *op) {
    static op_handler *const LOADS[] = {load_global_word, load_indexed_word, load_shared_word,
                                        load_words},
                             *const STORES[] = {store_global_word, store_indexed_word,
                                                store_shared_word, store_words};
    bool is_load = op->run == VECTOR(exec_load);
    if ((!is_load && op->run != VECTOR(exec_store)) || op->ordering || op->space == SPACE_LOCAL ||
        op->space == SPACE_PARAM)
        return op->run;
    const uint8_t *widths = is_load ? op->result_widths : op->source_widths + SOURCE_VALUES;
    for (int i = 0; i < (is_load ? op->result_count : op->source_count - SOURCE_VALUES); i++)
        if (widths[i] != op->element_size)
            return op->run;
    enum known known = NOTHING;
    if (op->size == 4 && op->space == SPACE_GLOBAL)
        known = !op->index_scale ? GLOBAL_WORD : op->index_scale == 4 ? INDEXED_WORD : NOTHING;
    if (op->size == 4 && op->space == SPACE_SHARED && op->source_widths[SOURCE_ADDRESS] == WIDTH_32)
        known = SHARED_WORD;
    return (is_load ? LOADS : STORES)[known];
}

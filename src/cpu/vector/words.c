// The commonest loads and stores, of one word for each lane, with a handler for each way to address
// it. Anything else goes to access.c.
#include "cpu/vector/admit.h"

// Warps run one after another, and the next few mostly want what follows this one's words.
enum { PREFETCH_DISTANCE = 4 * ROW_BYTES, CACHE_LINE = 64 };

INLINE bool is_in_runs(const struct reach *reach) {
    return reach->is_in_halves && reach->step == sizeof(uint32_t);
}

INLINE void prefetch_next(const struct reach *reach, enum known known) {
    for (size_t at = 0; known != SHARED_WORD && at < ROW_BYTES; at += CACHE_LINE)
        __builtin_prefetch(reach->place.data + reach->first + PREFETCH_DISTANCE + at);
}

// The processors' own gathers are hardly faster, and some are far slower.
INLINE vector gather_words(const uint8_t *data, const uint32_t *offsets) {
    // Hides where the offsets came from, or the compiler picks them out of vectors one by one.
    __asm__ volatile("" : "+r"(offsets) : : "memory");
    vector words;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < VECTOR_LANES; lane++)
        words[lane] = *(const uint32_t *)(data + offsets[lane]);
    return words;
}

// `offsets` are the reach's, in memory.
INLINE void load_words(const struct op *op, struct warp *warp, enum known known,
                       const struct reach *reach, const uint32_t *offsets) {
    const uint8_t *data = reach->place.data;
    const uint32_t *low = (const uint32_t *)(data + reach->first),
                   *high = (const uint32_t *)(data + reach->middle);
    vector *row = (vector *)(warp->rows + op->results[0]);
    if (is_in_runs(reach)) {
        copy_vectors(row, low, ROW_BYTES / 2);
        copy_vectors(row + ROW_VECTORS / 2, high, ROW_BYTES / 2);
        prefetch_next(reach, known);
    } else if (reach->is_in_halves && !reach->step) {
        uint32_t first = *low, second = *high;
        EACH_VECTOR(i)
            row[i] = (vector){0} + (i < ROW_VECTORS / 2 ? first : second);
    } else {
        uint32_t lanes = may_clobber(op, warp) ? ALL_LANES : warp->mask;
        EACH_VECTOR(i)
            row[i] ^= (row[i] ^ gather_words(data, offsets + i * VECTOR_LANES)) &
                      lanes_in_vector(lanes, i);
    }
}

INLINE void store_words(const struct op *op, struct warp *warp, enum known known, uint32_t lanes,
                        const struct reach *reach, const uint32_t *offsets) {
    uint8_t *data = reach->place.data;
    const uint32_t *row = SOURCE(uint32_t, SOURCE_VALUES);
    if (is_in_runs(reach)) {
        copy_vectors(data + reach->first, row, ROW_BYTES / 2);
        copy_vectors(data + reach->middle, row + HALF_WARP, ROW_BYTES / 2);
        prefetch_next(reach, known);
    } else if (lanes == ALL_LANES) {
#pragma GCC unroll 32
        EACH_LANE(lane)
            *(uint32_t *)(data + offsets[lane]) = row[lane];
    } else {
        EACH_BIT(lane, lanes)
            *(uint32_t *)(data + offsets[lane]) = row[lane];
    }
}

INLINE const struct op *move(const struct op *op, struct warp *warp, uint8_t effects,
                             enum known known, uint32_t lanes, bool is_watched) {
    struct reach reach;
    struct access access;
    if (UNLIKELY(!admit(op, warp, effects, known, lanes, &reach)))
        return (effects == EFFECT_READ ? VECTOR(exec_load) : VECTOR(exec_store))(op, warp);
    uint32_t *offsets = is_watched ? access.offsets : (uint32_t *)warp->scratch;
    if (effects == EFFECT_WRITE && known != SHARED_WORD)
        warp->block->wrote_global = true;
    if (is_watched) {
        describe(op, warp, effects, sizeof(uint32_t), &reach, &access);
        notify_access(warp->launch->before_access, &access);
    } else {
        copy_offsets(offsets, &reach);
    }
    if (effects == EFFECT_READ)
        load_words(op, warp, known, &reach, offsets);
    else
        store_words(op, warp, known, lanes, &reach, offsets);
    if (is_watched)
        notify_access(warp->launch->after_access, &access);
    return op + 1;
}

// Each case is a function of its own, so that the simpler ones need no stack frame.
// clang-format off
#define CASE(name, ...) \
    static __attribute__((noinline)) const struct op *name(const struct op *op, struct warp *warp) { \
        return move(op, warp, __VA_ARGS__); \
    }
#define SPECIALISE(name, effects, known) \
    CASE(name##_watched, effects, known, ALL_LANES, true) \
    CASE(name##_in_part, effects, known, warp->mask, false) \
    CASE(name##_in_part_watched, effects, known, warp->mask, true) \
    static const struct op *name(const struct op *op, struct warp *warp) { \
        bool is_watched = warp->launch->watches_memory; \
        if (UNLIKELY(warp->mask != ALL_LANES)) \
            return (is_watched ? name##_in_part_watched : name##_in_part)(op, warp); \
        return is_watched ? name##_watched(op, warp) : move(op, warp, effects, known, ALL_LANES, false); \
    }
// clang-format on
SPECIALISE(load_global_word, EFFECT_READ, GLOBAL_WORD)
SPECIALISE(load_indexed_word, EFFECT_READ, INDEXED_WORD)
SPECIALISE(load_shared_word, EFFECT_READ, SHARED_WORD)
SPECIALISE(store_global_word, EFFECT_WRITE, GLOBAL_WORD)
SPECIALISE(store_indexed_word, EFFECT_WRITE, INDEXED_WORD)
SPECIALISE(store_shared_word, EFFECT_WRITE, SHARED_WORD)

op_handler *VECTOR(refine_handler)(const struct op *op) {
    static op_handler *const LOADS[] = {load_global_word, load_indexed_word, load_shared_word},
                             *const STORES[] = {store_global_word, store_indexed_word,
                                                store_shared_word};
    bool is_load = op->run == VECTOR(exec_load);
    if ((!is_load && op->run != VECTOR(exec_store)) || op->ordering || op->size != 4 ||
        op->element_size != 4 ||
        (is_load ? op->result_widths[0] : op->source_widths[SOURCE_VALUES]) != WIDTH_32)
        return op->run;
    enum known known = NOTHING;
    if (op->space == SPACE_GLOBAL)
        known = !op->index_scale ? GLOBAL_WORD : op->index_scale == 4 ? INDEXED_WORD : NOTHING;
    if (op->space == SPACE_SHARED && op->source_widths[SOURCE_ADDRESS] == WIDTH_32)
        known = SHARED_WORD;
    return known == NOTHING ? op->run : (is_load ? LOADS : STORES)[known];
}

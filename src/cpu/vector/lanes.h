// lanes.h: helpers for each build of the vector handlers.
#pragma once

#include "cpu/machine.h"
#include "cpu/vector/vector.h"

#include <immintrin.h>

#ifdef __AVX512F__
#define VECTOR(name) name##_avx512
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR(name) name##_avx2
#define VECTOR_BYTES 32
#else
#define VECTOR(name) name##_portable
#define VECTOR_BYTES 16
#endif

extern const struct vector_form VECTOR(vector_forms)[], VECTOR(half_forms)[], VECTOR(bit_forms)[];
op_handler VECTOR(exec_load), VECTOR(exec_store), VECTOR(exec_atomic);
op_handler *VECTOR(refine_handler)(const struct op *op);
op_handler VECTOR(exec_load_frame), VECTOR(exec_store_frame);
op_handler VECTOR(exec_multiply_matrices), VECTOR(exec_fragment_address),
    VECTOR(exec_spread_matrix);
op_handler VECTOR(exec_fetch_texture), VECTOR(exec_shuffle), VECTOR(exec_vote);

// A result may be in the same register as a source, but each lane touches only its own part.
#ifdef __clang__
#define ALL_LANES_AT_ONCE(lane) EACH_LANE(lane)
#else
#define ALL_LANES_AT_ONCE(lane) _Pragma("GCC ivdep") for (size_t lane = 0; lane < WARP_SIZE; lane++)
#endif

#define SOURCE(type, index) \
    ((const type *)__builtin_assume_aligned(warp->rows + op->sources[index], 64))

static const uint32_t LANE_BITS[WARP_SIZE] = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31,
};

// The lanes whose flag is negative.
static inline uint32_t lanes_flagged(const int32_t flags[WARP_SIZE]) {
    uint32_t lanes = 0;
#ifdef __AVX512F__
    lanes = _mm512_movepi32_mask(_mm512_loadu_si512(flags)) |
            (uint32_t)_mm512_movepi32_mask(_mm512_loadu_si512(flags + 16)) << 16;
#elif defined(__AVX2__)
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 8)
        lanes |= (uint32_t)_mm256_movemask_ps(_mm256_loadu_ps((const float *)flags + lane)) << lane;
#else
    for (unsigned lane = 0; lane < WARP_SIZE; lane += 4)
        lanes |= (uint32_t)_mm_movemask_ps(_mm_loadu_ps((const float *)flags + lane)) << lane;
#endif
    return lanes;
}

// Where the compiler's own vectors are poor, a row is worked on as an array of these.
typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
enum { VECTOR_LANES = VECTOR_BYTES / 4, ROW_VECTORS = WARP_SIZE / VECTOR_LANES };
#define EACH_VECTOR(i) _Pragma("GCC unroll 8") for (size_t i = 0; i < ROW_VECTORS; i++)

INLINE bool any_lane_has(vector values, uint32_t bits) {
    vector wanted = (vector){0} + bits;
#ifdef __AVX512F__
    return _mm512_test_epi32_mask((__m512i)values, (__m512i)wanted);
#elif defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)values, (__m256i)wanted);
#else
    return _mm_movemask_epi8((__m128i)((values & wanted) == 0)) != UINT16_MAX;
#endif
}

// All ones for those of the lanes that are in a row's vector `i`.
INLINE vector lanes_in_vector(uint32_t lanes, size_t i) {
    return (vector)((((const vector *)LANE_BITS)[i] & lanes) != 0);
}

// In whole vectors, which memcpy may halve. A load that spans two recent stores has to wait for
// both.
INLINE void copy_vectors(void *to, const void *from, size_t bytes) {
#pragma GCC unroll 16
    for (size_t i = 0; i < bytes / VECTOR_BYTES; i++) {
        vector values = ((const vector *)from)[i];
        __asm__("" : "+v"(values)); // Or the compiler turns the loop into memcpy.
        ((vector *)to)[i] = values;
    }
}

static inline void blend_32(uint32_t *into, const uint32_t *from, uint32_t lanes) {
    ALL_LANES_AT_ONCE(lane)
        into[lane] ^= (into[lane] ^ from[lane]) & (lanes & LANE_BITS[lane] ? UINT32_MAX : 0);
}

static inline void blend_64(uint64_t *into, const uint64_t *from, uint32_t lanes) {
    ALL_LANES_AT_ONCE(lane)
        into[lane] ^= (into[lane] ^ from[lane]) & (lanes & LANE_BITS[lane] ? UINT64_MAX : 0);
}

static inline bool may_clobber(const struct op *op, const struct warp *warp) {
    return LIKELY(warp->converged) || (op->flags & OP_CLOBBERS);
}

INLINE void blend_result(const struct op *op, struct warp *warp, unsigned index, const void *values,
                         size_t width) {
    if (width == WIDTH_64)
        blend_64((uint64_t *)(warp->rows + op->results[index]), values, warp->mask);
    else
        blend_32((uint32_t *)(warp->rows + op->results[index]), values, warp->mask);
}

INLINE void put_result(const struct op *op, struct warp *warp, const void *values, size_t width) {
    if (may_clobber(op, warp))
        copy_vectors(warp->rows + op->results[0], values, width * WARP_SIZE);
    else
        blend_result(op, warp, 0, values, width);
}

// Sets result `index`, of `type`, to an expression of `lane`.
#define SET_RESULT(type, index, expression)                                   \
    do {                                                                      \
        bool clobbers_ = may_clobber(op, warp);                               \
        __typeof__(type) *row_ = __builtin_assume_aligned(                    \
            clobbers_ ? warp->rows + op->results[index] : warp->scratch, 64); \
        ALL_LANES_AT_ONCE(lane)                                               \
            row_[lane] = (type)(expression);                                  \
        if (UNLIKELY(!clobbers_))                                             \
            blend_result(op, warp, index, row_, sizeof(type));                \
    } while (0)

static inline void set_predicate(const struct op *op, struct warp *warp, uint32_t lanes) {
    uint32_t *result = (uint32_t *)(warp->rows + op->results[0]);
    *result = (*result & ~warp->mask) | (lanes & warp->mask);
}

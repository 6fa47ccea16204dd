// Vector handlers that only move values into registers, and the table of all vector handlers.
#include "cpu/exec/special.h"
#include "cpu/scalar/scalar.h"
#include "cpu/vector/lanes.h"

static inline const struct op *broadcast(const struct op *op, struct warp *warp, uint64_t value) {
    if (op->result_widths[0] == WIDTH_64)
        SET_RESULT(uint64_t, 0, value);
    else
        SET_RESULT(uint32_t, 0, value);
    return op + 1;
}

static const struct op *load_parameter(const struct op *op, struct warp *warp) {
    uint64_t value = 0;
    memcpy(&value, warp->launch->arguments + op->offset, sizeof value);
    return broadcast(op, warp,
                     extend_bits(value, 8U * op->element_size, op->flags & OP_SIGN_EXTENDS));
}

static const struct op *uniform_special(const struct op *op, struct warp *warp) {
    enum ptx_special special = (enum ptx_special)(op->offset >> 2);
    unsigned axis = op->offset & 3;
    return broadcast(op, warp,
                     LIKELY(special == SPECIAL_CTAID) ? warp->block->index[axis]
                                                      : special_uniform_value(warp, special, axis));
}

static const struct op *thread_index(const struct op *op, struct warp *warp) {
    const uint32_t *indices =
        warp->launch->thread_index[op->offset & 3] + (size_t)warp->index * WARP_SIZE;
    SET_RESULT(uint32_t, 0, indices[lane]);
    return op + 1;
}

static const struct op *either_origin(const struct op *op, struct warp *warp) {
    const uint64_t *a = SOURCE(uint64_t, 0), *b = SOURCE(uint64_t, 1);
    SET_RESULT(uint64_t, 0, ({
                   uint64_t a_points = is_device_address(a[lane]) ? UINT64_MAX : 0,
                            b_points = is_device_address(b[lane]) ? UINT64_MAX : 0;
                   (a[lane] & a_points & ~b_points) | (b[lane] & b_points & ~a_points);
               }));
    return op + 1;
}

static const struct op *pack_words(const struct op *op, struct warp *warp) {
    const uint32_t *low = SOURCE(uint32_t, 0), *high = SOURCE(uint32_t, 1);
    SET_RESULT(uint64_t, 0, (uint64_t)high[lane] << 32 | low[lane]);
    return op + 1;
}

static const struct op *unpack_words(const struct op *op, struct warp *warp) {
    const uint64_t *whole = SOURCE(uint64_t, 0);
    SET_RESULT(uint32_t, 0, whole[lane]);
    SET_RESULT(uint32_t, 1, whole[lane] >> 32);
    return op + 1;
}

static const struct op *pack_halves(const struct op *op, struct warp *warp) {
    const uint32_t *low = SOURCE(uint32_t, 0), *high = SOURCE(uint32_t, 1);
    SET_RESULT(uint32_t, 0, high[lane] << 16 | (low[lane] & UINT16_MAX));
    return op + 1;
}

static const struct op *unpack_halves(const struct op *op, struct warp *warp) {
    uint32_t whole[WARP_SIZE];
    memcpy(whole, SOURCE(uint32_t, 0), sizeof whole);
    SET_RESULT(uint32_t, 0, whole[lane] & UINT16_MAX);
    SET_RESULT(uint32_t, 1, whole[lane] >> 16);
    return op + 1;
}

const struct vector_set VECTOR(vector_set) = {
    .forms = {VECTOR(vector_forms), VECTOR(half_forms), VECTOR(bit_forms)},
    .load = VECTOR(exec_load),
    .store = VECTOR(exec_store),
    .refine_handler = VECTOR(refine_handler),
    .atomic = VECTOR(exec_atomic),
    .load_frame = VECTOR(exec_load_frame),
    .store_frame = VECTOR(exec_store_frame),
    .load_parameter = load_parameter,
    .thread_index = thread_index,
    .uniform_special = uniform_special,
    .either_origin = either_origin,
    .pack_words = pack_words,
    .unpack_words = unpack_words,
    .pack_halves = pack_halves,
    .unpack_halves = unpack_halves,
    .fragment_address = VECTOR(exec_fragment_address),
    .spread_matrix = VECTOR(exec_spread_matrix),
    .fetch_texture = VECTOR(exec_fetch_texture),
    .vote = VECTOR(exec_vote),
    .shuffle = VECTOR(exec_shuffle),
    .multiply_matrices = VECTOR(exec_multiply_matrices),
};

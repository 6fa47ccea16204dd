// Loads, stores and atomics whose lanes all lie soundly in one object, checked once for the warp.
// Anything else goes to access_each_lane.
#include "cpu/vector/admit.h"

enum { FEW_LANES = 6 };

INLINE bool has_one_address(const struct access *access) {
    vector strays = {0};
    EACH_VECTOR(i)
        strays |= ((const vector *)access->offsets)[i] ^ access->offsets[0];
    return !any_lane_has(strays, UINT32_MAX);
}

// As when blocks look back at the flags of those before them.
INLINE bool may_contend(const struct access *access) {
    const struct op *op = access->op;
    return op->ordering && (!(op->ordering & ORDER_VOLATILE) || (op->flags & OP_POLLS)) &&
           access->warp->launch->is_parallel && access->is_in_halves && !access->is_uniform &&
           object_is_global(access->object);
}

// Observers hold locks during an access, so other workers need wait for only a few lanes of it.
static __attribute__((noinline)) void load_in_turns(struct access *access) {
    enum { TURN_LANES = 4 };
    access->is_contiguous = access->is_in_halves = false;
    for (access->lanes = lane_bit(TURN_LANES) - 1; access->lanes; access->lanes <<= TURN_LANES)
        access_perform(access, transfer_load);
}

INLINE void run_access(const struct op *op, struct warp *warp, uint8_t effects,
                       access_transfer *fast, access_transfer *general) {
    struct reach reach;
    struct access access;
    if (UNLIKELY(!admit(op, warp, effects, NOTHING, warp->mask, &reach))) {
        access_each_lane(warp, op, warp->mask, op->size, effects, general);
        return;
    }
    describe(op, warp, effects, op->size, &reach, &access);
    if (effects == EFFECT_READ && UNLIKELY(may_contend(&access)))
        load_in_turns(&access);
    else
        access_perform(&access, fast);
}

// Local memory holds a lane's words a row apart.
INLINE void load_local(const struct access *access, bool is_uniform) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    uint64_t first = access->start + access->offsets[first_lane(access->lanes)];
    for (unsigned i = 0; i < op->result_count; i++) {
        if (op->element_size != op->result_widths[i] || (op->element_size == 8 && !is_uniform)) {
            transfer_load(access);
            return;
        }
        const uint32_t *words =
            (const uint32_t *)(access->frame->rows +
                               local_byte(first + (uint64_t)i * op->element_size, 0));
        uint32_t *result = (uint32_t *)(warp->rows + op->results[i]);
        if (op->element_size == 8)
            SET_RESULT(uint64_t, i, (uint64_t)words[WARP_SIZE + lane] << 32 | words[lane]);
        else if (is_uniform)
            SET_RESULT(uint32_t, i, words[lane]);
        else
            EACH_BIT(lane, access->lanes)
                result[lane] =
                    *(const uint32_t *)(access->frame->rows +
                                        local_byte(access->start + access->offsets[lane] +
                                                       4 * (uint64_t)i,
                                                   lane));
    }
}

INLINE void store_local(const struct access *access, bool is_uniform) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    uint64_t first = access->start + access->offsets[first_lane(access->lanes)];
    for (unsigned i = 0; i < op->source_count - (unsigned)SOURCE_VALUES; i++) {
        if (op->element_size != op->source_widths[SOURCE_VALUES + i] ||
            (op->element_size == 8 && !is_uniform)) {
            transfer_store(access);
            return;
        }
        uint32_t *words = (uint32_t *)(access->frame->rows +
                                       local_byte(first + (uint64_t)i * op->element_size, 0));
        const uint32_t *values = SOURCE(uint32_t, SOURCE_VALUES + i);
        if (op->element_size == 8) {
            const uint64_t *wide = SOURCE(uint64_t, SOURCE_VALUES + i);
            uint32_t low[WARP_SIZE], high[WARP_SIZE];
            ALL_LANES_AT_ONCE(lane) {
                low[lane] = (uint32_t)wide[lane];
                high[lane] = (uint32_t)(wide[lane] >> 32);
            }
            blend_32(words, low, access->lanes);
            blend_32(words + WARP_SIZE, high, access->lanes);
        } else if (is_uniform) {
            blend_32(words, values, access->lanes);
        } else {
            EACH_BIT(lane, access->lanes)
                *(uint32_t *)(access->frame->rows +
                              local_byte(access->start + access->offsets[lane] + 4 * (uint64_t)i,
                                         lane)) = values[lane];
        }
    }
}

#define FORM(element_size, width, extends_sign) \
    ((element_size) << 8 | (width) << 1 | (extends_sign))

// Loads element `i` of each lane, held in memory as `stored` and in its register as `kept`.
// clang-format off
#define GATHER(stored, kept) \
    do { \
        typedef const stored *cell; \
        const uint8_t *data = access->data + i * sizeof(stored); \
        cell first = (cell)(data + access->offsets[first_lane(access->lanes)]); \
        stored value = *first; \
        __typeof__(kept) *result = (kept *)(warp->rows + op->results[i]); \
        if (access->is_contiguous && op->result_count == 1) \
            ALL_LANES_AT_ONCE(lane) result[lane] = first[lane]; \
        else if (is_uniform) \
            SET_RESULT(kept, i, value); \
        else if (count_lanes(access->lanes) > FEW_LANES) \
            SET_RESULT(kept, i, *(cell)(data + access->offsets[lane])); \
        else \
            EACH_BIT(lane, access->lanes) result[lane] = *(cell)(data + access->offsets[lane]); \
    } while (0)

#define SCATTER(stored, kept) \
    do { \
        typedef stored *cell; \
        uint8_t *data = access->data + i * sizeof(stored); \
        cell first = (cell)(data + access->offsets[first_lane(access->lanes)]); \
        const kept *values = SOURCE(kept, SOURCE_VALUES + i); \
        if (access->is_contiguous && op->size == sizeof(stored)) \
            ALL_LANES_AT_ONCE(lane) first[lane] = (stored)values[lane]; \
        else \
            EACH_BIT(lane, access->lanes) *(cell)(data + access->offsets[lane]) = values[lane]; \
    } while (0)
// clang-format on

INLINE void load(const struct access *access) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    bool is_uniform = has_one_address(access);
    if (access->frame) {
        load_local(access, is_uniform);
        return;
    }
    // A vector of words is read word by word, so another worker's store could be seen in part.
    if (UNLIKELY(op->ordering && op->result_count > 1)) {
        transfer_load(access);
        return;
    }
    for (unsigned i = 0; i < op->result_count; i++) {
        bool extends = (op->flags & OP_SIGN_EXTENDS) && op->element_size < op->result_widths[i];
        switch (FORM(op->element_size, op->result_widths[i], extends)) {
        case FORM(1, WIDTH_32, false): GATHER(uint8_t, uint32_t); break;
        // NOLINTNEXTLINE(*-signed-char-misuse)
        case FORM(1, WIDTH_32, true): GATHER(int8_t, int32_t); break;
        case FORM(2, WIDTH_32, false): GATHER(uint16_t, uint32_t); break;
        case FORM(2, WIDTH_32, true): GATHER(int16_t, int32_t); break;
        case FORM(4, WIDTH_32, false): GATHER(uint32_t, uint32_t); break;
        case FORM(1, WIDTH_64, false): GATHER(uint8_t, uint64_t); break;
        case FORM(4, WIDTH_64, false): GATHER(uint32_t, uint64_t); break;
        case FORM(4, WIDTH_64, true): GATHER(int32_t, int64_t); break;
        case FORM(8, WIDTH_64, false): GATHER(uint64_t, uint64_t); break;
        default: transfer_load(access); return;
        }
    }
}

INLINE void store(const struct access *access) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    if (access->frame) {
        store_local(access, has_one_address(access));
        return;
    }
    if (UNLIKELY(op->ordering && op->size != op->element_size)) {
        transfer_store(access);
        return;
    }
    for (unsigned i = 0; i < op->source_count - (unsigned)SOURCE_VALUES; i++) {
        switch (FORM(op->element_size, op->source_widths[SOURCE_VALUES + i], false)) {
        case FORM(1, WIDTH_32, false): SCATTER(uint8_t, uint32_t); break;
        case FORM(2, WIDTH_32, false): SCATTER(uint16_t, uint32_t); break;
        case FORM(4, WIDTH_32, false): SCATTER(uint32_t, uint32_t); break;
        case FORM(1, WIDTH_64, false): SCATTER(uint8_t, uint64_t); break;
        case FORM(4, WIDTH_64, false): SCATTER(uint32_t, uint64_t); break;
        case FORM(8, WIDTH_64, false): SCATTER(uint64_t, uint64_t); break;
        default: transfer_store(access); return;
        }
    }
}

const struct op *VECTOR(exec_load)(const struct op *op, struct warp *warp) {
    if (UNLIKELY(op->ordering))
        warp_note_poll(warp, op, generic_address(op, warp, first_lane(warp->mask)));
    run_access(op, warp, EFFECT_READ, load, transfer_load);
    return op + 1;
}

const struct op *VECTOR(exec_store)(const struct op *op, struct warp *warp) {
    run_access(op, warp, EFFECT_WRITE, store, transfer_store);
    return op + 1;
}

const struct op *VECTOR(exec_atomic)(const struct op *op, struct warp *warp) {
    run_access(op, warp, EFFECT_READ | EFFECT_WRITE, transfer_atomic, transfer_atomic);
    return op + 1;
}

INLINE void load_uniform_local(const struct access *access) {
    load_local(access, true);
}

INLINE void store_uniform_local(const struct access *access) {
    store_local(access, true);
}

INLINE void run_frame_access(const struct op *op, struct warp *warp, uint8_t effects,
                             access_transfer *transfer) {
    struct access access = {warp,        op,       op->local,
                            warp->frame, NULL,     op->local->offset + (uint64_t)op->offset,
                            warp->mask,  op->size, effects};
    // Arguments are always written before they are read, so they matter only to a traced warp.
    if (op->local->kind == OBJECT_CALL_PARAMETER && !warp->is_traced)
        transfer(&access);
    else
        access_perform(&access, transfer);
}

const struct op *VECTOR(exec_load_frame)(const struct op *op, struct warp *warp) {
    run_frame_access(op, warp, EFFECT_READ, load_uniform_local);
    return op + 1;
}

const struct op *VECTOR(exec_store_frame)(const struct op *op, struct warp *warp) {
    run_frame_access(op, warp, EFFECT_WRITE, store_uniform_local);
    return op + 1;
}

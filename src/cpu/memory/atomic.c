// Read-modify-write operations.
#include "cpu/memory/access.h"
#include "cpu/scalar/scalar.h"

static uint64_t extreme(enum ptx_modifier operation, enum ptx_type type, uint64_t a, uint64_t b) {
    struct ptx_insn insn = {.opcode = operation == MODIFIER_MIN ? OP_MIN : OP_MAX,
                            .types = {(uint8_t)type}};
    return scalar_lookup(&insn)(&(struct scalar){&insn, type, {a, b}});
}

uint64_t atomic_updated(enum ptx_modifier operation, enum ptx_type type, bool flushes, uint64_t old,
                        uint64_t b, uint64_t c) {
    switch (operation) {
    case MODIFIER_AND: return old & b;
    case MODIFIER_OR: return old | b;
    case MODIFIER_XOR: return old ^ b;
    case MODIFIER_EXCH: return b;
    case MODIFIER_CAS: return old == b ? c : old;
    case MODIFIER_INC: return old >= b ? 0 : old + 1;
    case MODIFIER_DEC: return old == 0 || old > b ? b : old - 1;
    case MODIFIER_MIN:
    case MODIFIER_MAX:
        if (ptx_is_float(type))
            return extreme(operation, type, old, b);
        return integer_less(type, b, old) == (operation == MODIFIER_MIN) ? b : old;
    default: return ptx_is_float(type) ? float_atomic_add(type, old, b, flushes) : old + b;
    }
}

static inline uint64_t read_cell(const uint8_t *cell, unsigned size) {
    if (size == 4)
        return __atomic_load_n((const uint32_t *)cell, __ATOMIC_ACQUIRE);
    return size == 8 ? __atomic_load_n((const uint64_t *)cell, __ATOMIC_ACQUIRE)
                     : __atomic_load_n((const uint16_t *)cell, __ATOMIC_ACQUIRE);
}

static inline bool replace_cell(uint8_t *cell, unsigned size, uint64_t old, uint64_t value,
                                bool is_contended) {
    if (!is_contended) {
        memcpy(cell, &value, size);
        return true;
    }
    if (size == 4)
        return __sync_bool_compare_and_swap((uint32_t *)cell, (uint32_t)old, (uint32_t)value);
    return size == 8
               ? __sync_bool_compare_and_swap((uint64_t *)cell, old, value)
               : __sync_bool_compare_and_swap((uint16_t *)cell, (uint16_t)old, (uint16_t)value);
}

static uint32_t *row_for_old_words(const struct access *access) {
    const struct op *op = access->op;
    return (uint32_t *)(op->result_count ? access->warp->rows + op->results[0]
                                         : access->warp->scratch);
}

// The usual cases, counters and sums, without the cost of the general one.
static bool add_words(const struct access *access, bool is_contended) {
    const struct op *op = access->op;
    const uint32_t *addends = (const uint32_t *)(access->warp->rows + op->sources[SOURCE_VALUES]);
    uint32_t *olds = row_for_old_words(access), any = 0;
    uint8_t *data = access->data;
    if (access->lanes == ALL_LANES && !is_contended) {
        EACH_LANE(lane)
            any |= addends[lane];
#pragma GCC unroll 32
        EACH_LANE(lane) {
            uint32_t addend = addends[lane];
            olds[lane] = (*(uint32_t *)(data + access->offsets[lane]) += addend) - addend;
        }
        return any;
    }
    EACH_BIT(lane, access->lanes) {
        uint32_t *cell = (uint32_t *)(data + access->offsets[lane]), addend = addends[lane];
        any |= addend;
        olds[lane] = is_contended ? __atomic_fetch_add(cell, addend, __ATOMIC_SEQ_CST)
                                  : (*cell += addend) - addend;
    }
    return any;
}

static bool add_floats(const struct access *access, bool is_contended) {
    const struct op *op = access->op;
    const uint32_t *addends = (const uint32_t *)(access->warp->rows + op->sources[SOURCE_VALUES]);
    uint32_t *olds = row_for_old_words(access), changes = 0;
    bool is_global = object_is_global(access->object);
    EACH_BIT(lane, access->lanes) {
        uint8_t *cell = access->data + access->offsets[lane];
        uint32_t old = 0, sum = 0;
        do {
            old = (uint32_t)read_cell(cell, sizeof old);
            sum = (uint32_t)float_atomic_add(PTX_F32, old, addends[lane], is_global);
        } while (sum != old && !replace_cell(cell, sizeof old, old, sum, is_contended));
        changes |= sum ^ old;
        olds[lane] = old;
    }
    return changes;
}

static uint64_t updated_by_lane(const struct access *access, unsigned lane, uint64_t old) {
    const struct op *op = access->op;
    const uint8_t *rows = access->warp->rows;
    uint64_t mask = low_bits(8U * access->size);
    uint64_t c =
        op->source_count > SOURCE_VALUES + 1 ? op_source(op, rows, SOURCE_VALUES + 1, lane) : 0;
    return atomic_updated(ptx_which(op->insn, MOD_RANGE(AND, CAS)), op->insn->types[0],
                          object_is_global(access->object), old,
                          op_source(op, rows, SOURCE_VALUES, lane) & mask, c) &
           mask;
}

static bool update_cells(const struct access *access, bool is_contended) {
    const struct op *op = access->op;
    uint8_t *rows = access->warp->rows;
    bool changed = false;
    EACH_BIT(lane, access->lanes) {
        uint8_t *cell = access->data + access->offsets[lane];
        uint64_t old = 0, value = 0;
        do {
            old = read_cell(cell, access->size);
            value = updated_by_lane(access, lane, old);
        } while (value != old && !replace_cell(cell, access->size, old, value, is_contended));
        changed |= value != old;
        if (op->result_count)
            op_set_result(op, rows, 0, lane, old);
    }
    return changed;
}

static bool has_one_address(const struct access *access) {
    uint32_t first = access->offsets[first_lane(access->lanes)];
    EACH_BIT(lane, access->lanes)
        if (access->offsets[lane] != first)
            return false;
    return true;
}

// Workers would otherwise fight for the cell's cache line once for each lane.
static bool update_one_cell(const struct access *access, bool is_counter) {
    const struct op *op = access->op;
    uint8_t *rows = access->warp->rows;
    uint8_t *cell = access->data + access->offsets[first_lane(access->lanes)];
    uint64_t mask = low_bits(8U * access->size), olds[WARP_SIZE], old = 0, value = 0;
    bool changed = false;
    do {
        value = old = is_counter ? 0 : read_cell(cell, access->size);
        changed = false;
        EACH_BIT(lane, access->lanes) {
            olds[lane] = value;
            value = is_counter ? (value + op_source(op, rows, SOURCE_VALUES, lane)) & mask
                               : updated_by_lane(access, lane, value);
            changed |= value != olds[lane];
        }
    } while (!is_counter && value != old && !replace_cell(cell, access->size, old, value, true));
    uint32_t base =
        is_counter ? __atomic_fetch_add((uint32_t *)cell, (uint32_t)value, __ATOMIC_SEQ_CST) : 0;
    EACH_BIT(lane, op->result_count ? access->lanes : 0)
        op_set_result(op, rows, 0, lane, (base + olds[lane]) & mask);
    return changed;
}

// Exchanges and swaps of 128 bits, whose operands come in halves.
static __attribute__((target("cx16"))) bool swap_wide_cells(const struct access *access) {
    const struct op *op = access->op;
    uint8_t *rows = access->warp->rows;
    bool changed = false;
    EACH_BIT(lane, access->lanes) {
        unsigned __int128 *cell = (void *)(access->data + access->offsets[lane]), given[2] = {0};
        for (unsigned i = 0; i < op->source_count - (unsigned)SOURCE_VALUES; i++)
            given[i / 2] |= (unsigned __int128)op_source(op, rows, SOURCE_VALUES + i, lane)
                            << i % 2 * 64;
        bool compares = ptx_has(op->insn, MOD(CAS));
        unsigned __int128 guess = given[0], value = given[compares], old = 0;
        while ((old = __sync_val_compare_and_swap(cell, guess, value)) != guess && !compares)
            guess = old;
        changed |= old == guess && old != value;
        op_set_result(op, rows, 0, lane, (uint64_t)old);
        op_set_result(op, rows, 1, lane, (uint64_t)(old >> 64));
    }
    return changed;
}

void transfer_atomic(const struct access *access) {
    struct warp *warp = access->warp;
    const struct ptx_insn *insn = access->op->insn;
    unsigned lead = first_lane(access->lanes);
    uint64_t address = access->object->base + access->offsets[lead];
    if (access->frame) {
        warp_fault(warp, access->op,
                   (struct fault){FAULT_WRONG_SPACE, .lanes = access->lanes, .size = access->size,
                                  .effects = access->effects, .object = access->object});
        return;
    }
    bool is_global = object_is_global(access->object);
    // Host threads may be working on managed or pinned memory too.
    bool is_contended =
        is_global && (warp->launch->is_parallel || object_is_host_visible(access->object));
    bool is_counter =
        ptx_has(insn, MOD(ADD)) && (insn->types[0] == PTX_U32 || insn->types[0] == PTX_S32);
    bool is_sum = ptx_has(insn, MOD(ADD)) && insn->types[0] == PTX_F32;
    bool changed = access->size > sizeof(uint64_t)           ? swap_wide_cells(access)
                   : is_contended && has_one_address(access) ? update_one_cell(access, is_counter)
                   : is_counter                              ? add_words(access, is_contended)
                   : is_sum                                  ? add_floats(access, is_contended)
                                                             : update_cells(access, is_contended);
    if (changed)
        warp->block->wrote_global |= is_global;
    else
        warp_note_poll(warp, access->op, address);
}

#include "cpu/exec/mbarrier.h"

#include "cpu/exec/async.h"
#include "cpu/exec/warp.h"
#include "cpu/memory/access.h"

// The layout is opaque to programs. The word before an arrival is the token that the thread gets.
union word {
    uint64_t bits;
    struct __attribute__((packed)) {
        uint32_t pending : 20, expected : 20;
        int32_t bytes : 23;
        uint32_t parity : 1;
    };
};

struct change {
    uint32_t arrivals, drops;
    int32_t bytes;
};

static union word *word_of(const struct access *access, unsigned lane) {
    return (union word *)(access->data + access->offsets[lane]);
}

static uint64_t address_of(const struct access *access, unsigned lane) {
    return access->object->base + access->offsets[lane];
}

static void tell(const struct access *access, int kind, uint32_t lanes) {
    struct warp *warp = access->warp;
    NOTIFY(warp->launch, on_phase,
           &(struct phase_event){kind, warp, access->op, address_of(access, first_lane(lanes)),
                                 kind == PHASE_SIGNAL ? ALL_LANES : lanes, warp->ticket});
}

static uintptr_t *phase_count(const struct warp *warp, uint64_t address) {
    return (uintptr_t *)map_place(&warp->block->first->phase_counts, &address, sizeof address);
}

bool mbarrier_read(const struct warp *warp, uint64_t address, struct mbarrier *state) {
    struct place place =
        IN_WINDOW(address, SHARED) ? place_in_shared(warp, address) : (struct place){0};
    if (!place.object || address < place.base ||
        address - place.base + MBARRIER_BYTES > place.object->size)
        return false;
    union word word;
    memcpy(&word, place.data + (address - place.base), sizeof word);
    void *phases = map_get(&warp->block->first->phase_counts, &address, sizeof address);
    *state =
        (struct mbarrier){word.pending, word.expected, word.bytes, (uint32_t)(uintptr_t)phases};
    return true;
}

// Returns whether the phase is now due to complete.
static bool apply(union word *word, struct change change) {
    word->bytes += change.bytes;
    word->expected -= change.drops;
    word->pending -= change.arrivals;
    return !word->pending && !word->bytes;
}

static void complete(const struct access *access, unsigned lane) {
    union word *word = word_of(access, lane);
    word->pending = word->expected;
    word->parity ^= 1;
    ++*phase_count(access->warp, address_of(access, lane));
    tell(access, PHASE_COMPLETE, lane_bit(lane));
    block_wake(owner_of_shared(access->warp->block, access->object));
}

// A barrier must be in shared memory, whatever space the instruction names.
static bool is_in_shared(const struct access *access) {
    if (!object_is_shared(access->object))
        warp_fault(access->warp, access->op,
                   (struct fault){FAULT_WRONG_SPACE, .lanes = access->lanes, .size = access->size,
                                  .effects = access->effects, .object = access->object});
    return object_is_shared(access->object);
}

static uint64_t operand(const struct access *access, unsigned lane) {
    return op_source(access->op, access->warp->rows, SOURCE_VALUES, lane);
}

uint64_t mbarrier_initial_word(uint32_t count) {
    return (union word){.pending = count, .expected = count}.bits;
}

static void initialise(const struct access *access) {
    EACH_BIT(lane, is_in_shared(access) ? access->lanes : 0) {
        word_of(access, lane)->bits = mbarrier_initial_word((uint32_t)operand(access, lane));
        *phase_count(access->warp, address_of(access, lane)) = 0;
        tell(access, PHASE_RESET, lane_bit(lane));
    }
}

const struct op *exec_mbarrier_init(const struct op *op, struct warp *warp) {
    access_each_lane(warp, op, warp->mask, MBARRIER_BYTES, EFFECT_WRITE, initialise);
    return op + 1;
}

// Copies are already done, so their arrival follows at once. Without .noinc it cancels out the
// increment that the instruction makes first.
static struct change change_by(const struct ptx_insn *insn, uint32_t value) {
    bool expects = ptx_has(insn, MOD(EXPECT_TX));
    uint32_t arrivals = expects ? 1 : value;
    switch (insn->opcode) {
    case OP_MBAR_EXPECT: return (struct change){.bytes = (int32_t)value};
    case OP_MBAR_COMPLETE: return (struct change){.bytes = -(int32_t)value};
    case OP_CP_ARRIVE: return (struct change){ptx_has(insn, MOD(NOINC))};
    default:
        return (struct change){arrivals, insn->opcode == OP_MBAR_DROP ? arrivals : 0,
                               expects ? (int32_t)value : 0};
    }
}

// Lanes that arrive in one phase of one barrier are told of together.
static void update(const struct access *access) {
    const struct op *op = access->op;
    bool arrives = op->insn->opcode == OP_MBAR_ARRIVE || op->insn->opcode == OP_MBAR_DROP;
    uint32_t group = 0;
    EACH_BIT(lane, is_in_shared(access) ? access->lanes : 0) {
        uint32_t later = access->lanes & ~(lane_bit(lane) * 2 - 1);
        union word *word = word_of(access, lane), before = *word;
        bool is_due = apply(word, change_by(op->insn, (uint32_t)operand(access, lane)));
        if (op->insn->opcode == OP_CP_ARRIVE)
            async_attach(access->warp, op, lane, address_of(access, lane));
        if (op->result_count)
            op_set_result(op, access->warp->rows, 0, lane, before.bits);
        group |= lane_bit(lane);
        if (is_due || !later || access->offsets[first_lane(later)] != access->offsets[lane]) {
            if (arrives)
                tell(access, PHASE_ARRIVE, group);
            group = 0;
        }
        if (is_due)
            complete(access, lane);
    }
}

const struct op *exec_mbarrier_update(const struct op *op, struct warp *warp) {
    access_each_lane(warp, op, warp->mask, MBARRIER_BYTES, EFFECT_READ | EFFECT_WRITE, update);
    return op + 1;
}

void mbarrier_signal(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                     uint32_t bytes) {
    struct access access = {warp, op, .lanes = lane_bit(lane),
                            .effects = EFFECT_READ | EFFECT_WRITE};
    struct place place =
        access_admit(warp, op, lane, (struct extent){address, 0, MBARRIER_BYTES, MBARRIER_BYTES},
                     access.effects);
    if (!place.object)
        return;
    access_aim(&access, place, address, MBARRIER_BYTES);
    if (!is_in_shared(&access))
        return;
    access_perform(&access, transfer_nothing);
    tell(&access, PHASE_SIGNAL, access.lanes);
    if (apply(word_of(&access, lane), (struct change){.bytes = -(int32_t)bytes}))
        complete(&access, lane);
}

const struct op *exec_signalled_store(const struct op *op, struct warp *warp) {
    const struct op *store = op + 1;
    bool updates = op->insn->opcode == OP_RED_ASYNC;
    if (warp->is_traced)
        NOTIFY(warp->launch, on_step, warp, store);
    EACH_BIT(lane, warp->mask) {
        warp->ticket = async_signal_ticket(warp);
        access_each_lane(warp, store, lane_bit(lane), store->size,
                         updates ? EFFECT_READ | EFFECT_WRITE : EFFECT_WRITE,
                         updates ? transfer_atomic : transfer_store);
        mbarrier_signal(warp, op, lane, generic_address(op, warp, lane), store->size);
    }
    return store + 1;
}

static void test(const struct access *access) {
    const struct op *op = access->op;
    uint32_t passed = 0;
    bool is_sound = is_in_shared(access);
    EACH_BIT(lane, access->lanes) {
        union word awaited = {operand(access, lane)};
        unsigned parity = ptx_has(op->insn, MOD(PARITY)) ? awaited.bits & 1 : awaited.parity;
        passed |= (uint32_t)(!is_sound || word_of(access, lane)->parity != parity) << lane;
    }
    uint32_t *result = (uint32_t *)(access->warp->rows + op->results[0]);
    *result = (*result & ~access->lanes) | passed;
    for (uint32_t left = is_sound ? passed : 0, group; left; left &= ~group) {
        group = 0;
        EACH_BIT(lane, left)
            group |= (uint32_t)(access->offsets[lane] == access->offsets[first_lane(left)]) << lane;
        tell(access, PHASE_PASS, group);
    }
}

// A failed test sleeps, as try_wait may on hardware, so that the awaited warps run at once.
const struct op *exec_mbarrier_test(const struct op *op, struct warp *warp) {
    access_each_lane(warp, op, warp->mask, MBARRIER_BYTES, EFFECT_READ, test);
    uint32_t failed = warp->mask & ~*(const uint32_t *)(warp->rows + op->results[0]);
    if (!failed)
        return op + 1;
    return warp_sleep(warp, op, op + 1, generic_address(op, warp, first_lane(failed)));
}

const struct op *exec_mbarrier_pending(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane,
                      (union word){op_source(op, warp->rows, 0, lane)}.pending);
    return op + 1;
}

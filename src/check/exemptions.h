// exemptions.h: every case in which the race and uninit checks keep quiet about what their rules
// would report. docs/findings.md lists them for users. Calls may run concurrently.
#pragma once

#include "check/checks.h"
#include "check/host_stack.h"

// Races that cannot matter.

// A load that ignores the byte at this address.
bool is_idle_read(const struct site *site, uint64_t address);
// An atomic on one byte reads and swaps the word around it, and leaves the other bytes as they are.
// True if one site is such a word's and the other is narrower; the caller knows which bytes
// changed.
bool is_swap_and_neighbour(const struct site *a, const struct site *b);

static inline bool is_swap(const struct op *op) {
    return op->insn && op->insn->opcode == OP_ATOM && ptx_has(op->insn, MOD(CAS));
}

// A volatile store is atomic to an atomic that may be waiting for it, or that is a store too.
bool is_store_for_poll(const struct site *store, const struct site *atomic);

// Races that hardware forgives and much code relies on. --strict withdraws these.

static inline bool forgives_same_value(const struct access *write) {
    return !checks.is_strict && !(write->effects & EFFECT_READ) && write->op->role != ROLE_BUILTIN;
}

// Triton may give several threads a copy of one element, and each stores its own to shared memory.
// After a reduction such as Welford's, the copies differ by rounding.
bool stores_copies(const struct access *write);

// The same value still earns a warning if it was computed from what differs within this group of
// threads, and its address was not.
bool is_equal_by_chance(const struct site *write, enum thread_group group);

// A volatile load that is only compared, as for an early exit, against a strong write that is
// atomic, made under a lock, or of a constant.
bool is_test_of_flag(const struct site *read, const struct site *write, bool is_guarded);

// Lanes that meet at a shuffle or vote have their earlier reads' values, and share what they know.
static inline bool forgives_shuffle_as_barrier(void) {
    return !checks.is_strict;
}

// A barrier's initialisation is complete before any later arrival, even a relaxed one. CUB relies
// on that.
static inline bool forgives_unfenced_init(const struct site *write) {
    return !checks.is_strict && write && write->op->is_on_mbarrier;
}

// Copying a tensor map out of shared memory waits for the writes that made it. Triton then loads a
// tile to the same place, with no other fence.
static inline bool forgives_reuse_of_map_scratch(void) {
    return !checks.is_strict;
}

// A small upload travels with its command, and in practice is there before any later work.
static inline bool forgives_unfinished_upload(uint64_t bytes) {
    return !checks.is_strict && bytes <= 64 << 10;
}

static inline bool forgives_unused_value(void) {
    return !checks.is_strict;
}

// A relaxed read acquires as if a fence followed it, and a barrier may stand between a fence and
// its atomic, though the model wants them in one thread.
static inline bool forgives_half_a_handover(void) {
    return !checks.is_strict;
}

// A read has delivered its value before a later store is issued, so in practice a relaxed store
// tells of earlier reads, though not of writes. CUB's in-place algorithms rely on that.
static inline bool tells_of_reads(const struct access *access) {
    return !checks.is_strict && access->op->insn->opcode == OP_ST &&
           ptx_has(access->op->insn, MOD(RELAXED));
}

// Unwritten values. The maths library's helpers only compute, and keep their indices within their
// tables, whatever the argument.
bool is_maths_helper(const struct ptx_function *function);
bool is_maths_table(const struct object *object);

// A kernel whose data decides what it stores, as a filter's does, is meant to leave some of its
// output unwritten.
bool may_leave_output_unwritten(const struct kernel *kernel);

// An autotuner saves a kernel's outputs, written or not, to put them back after each trial.
static inline bool is_only_saved(const struct host_stack *download) {
    return download && download->is_in_autotuner;
}

// CUB and Thrust run operators, the program's included, over the unwritten rest of a partial tile,
// and drop the results. So it matters where unwritten bytes were first read.
enum birthplace {
    BORN_IN_BUFFER,  // global memory, which is always the program's
    BORN_IN_BLOCK,   // local or shared memory, or a lane that took no part in a shuffle
    BORN_IN_LIBRARY, // the same, in a library's kernel and not in a local of the program's
};
enum birthplace birthplace_of(const struct access *read);

enum taint_use { USED_IN_BRANCH, USED_AS_ADDRESS, USED_IN_OUTPUT, USED_IN_STORE, USED_IN_CALL };

// Counts the use if it returns true. --strict withdraws this too.
bool forgives_use_of_padding(enum birthplace birthplace, const struct warp *warp,
                             const struct op *op, enum taint_use use);

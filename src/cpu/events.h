// events.h: what the engine tells its observers. It knows none of them by name.
//
// A NULL hook is skipped. An event is valid only during the call. Hooks run on the worker that
// owns the block, so those of different blocks may run concurrently.
#pragma once

#include "cpu/machine.h"

enum effect {
    EFFECT_READ = 1 << 0,
    EFFECT_WRITE = 1 << 1,
    EFFECT_CONSUMED = 1 << 2,  // read by the engine itself, as for printf, and not into a register
    EFFECT_STAGED = 1 << 3,    // between memory and the warp's scratch, and not its registers
    EFFECT_CONFIRMED = 1 << 4, // no transfer: an earlier speculative load's value was used
    EFFECT_BLENDED = 1 << 5,   // one of the texels that a filtered result is computed from
};

// Some lanes' accesses to one object, all within bounds.
struct access {
    struct warp *warp;
    const struct op *op;
    struct object *object;
    struct frame *frame; // that holds the object, if it is local
    uint8_t *data;       // where offset 0 is, unless the object is local
    uint64_t start;      // offset 0's place in the object, or in the block's or frame's storage
    uint32_t lanes;
    uint8_t size, effects;
    bool is_contiguous; // all 32 lanes take part, each just after the one before
    bool is_uniform;    // they all take part, at one address
    // They all do, evenly spaced within each half of the warp, and alike in both. Any of these
    // three may be false though it holds.
    bool is_in_halves;
    uint8_t channel_size, first_result; // of a texel, whose channels go to successive results
    _Alignas(64) uint32_t offsets[WARP_SIZE];
};

// A plain load of one word by lanes that are in different buffers of device memory, all soundly.
struct scattered_read {
    struct warp *warp;
    const struct op *op;
    uint32_t lanes;
    struct object *objects[WARP_SIZE];
    uint32_t offsets[WARP_SIZE];
};

// A staged access, by one lane, to some of a row of up to 128 bytes. Its byte i is the row's byte
// position + (i ^ twist).
struct row_access {
    struct access access;
    const struct row_access *source; // of a write; NULL for bytes that the engine makes up
    uint8_t position, twist;
};

// The bytes that a lane is about to store; `bytes` has room for the access's size.
void access_stored_bytes(const struct access *access, unsigned lane, uint8_t *bytes);

enum fault_kind {
    FAULT_OUTSIDE,     // `object`, which the pointer came from
    FAULT_WILD,        // near no object
    FAULT_WRONG_SPACE, // `object` is not in the state space that the instruction names
    FAULT_READ_ONLY,
    FAULT_MISALIGNED,
    FAULT_FREED,
    FAULT_RETURNED,    // a local of `function`, if that is still known
    FAULT_STACK_LIMIT, // `size` calls need more than the `address` bytes that hardware would have
    FAULT_BAD_FREE,
    FAULT_BAD_CALL,
    FAULT_STACK_OVERFLOW,
    FAULT_ASSERT, // `text` is the condition
    FAULT_TRAP,
    FAULT_UNSUPPORTED, // `text` says what
    FAULT_IN_FLIGHT,   // a register that the wgmma at `other` is working on; `text` says how
    FAULT_FORMAT,      // `text` is a printf conversion that real GPUs get wrong
};

struct fault {
    enum fault_kind kind;
    struct warp *warp;
    const struct op *op;
    uint32_t lanes; // the other fields describe the first
    uint64_t address, size;
    uint8_t effects;
    const struct object *object;
    uint64_t object_base;
    const struct object *landed_in; // another object that holds the address
    const struct ptx_function *function;
    const char *text;   // for an access, the whole message, if it has words of its own
    unsigned alignment; // that it needs, if that is not the op's size
    const struct op *other;
    int64_t lowest, highest; // of all the lanes' addresses, less the first's
};

// Lanes that met at a warp-level instruction. Each may be at a different copy of it.
struct exchange {
    struct warp *warp;
    const struct path *paths;
    unsigned path_count;
    uint32_t lanes;
    uint32_t members[WARP_SIZE]; // the mask that each lane gave
    uint8_t source[WARP_SIZE];   // for a shuffle, the lane that each one reads
    bool orders_memory;          // as a warp barrier does
};

// Something happens at a barrier with phases: an mbarrier, by its generic address, or the
// cluster's, or the one at which a warpgroup meets for a wgmma.
enum { CLUSTER_BARRIER = 1, FIRST_WARPGROUP_BARRIER };
struct phase_event {
    enum {
        PHASE_RESET,
        PHASE_ARRIVE, // the lanes do
        PHASE_SIGNAL, // their part of the ticket is complete when this phase is
        PHASE_COMPLETE,
        PHASE_PASS, // the lanes see that the phases so far are complete
    } kind;
    struct warp *warp;
    const struct op *op;
    uint64_t barrier;
    uint32_t lanes;
    struct ticket_id ticket;
};

struct row_copy {
    struct warp *warp;
    struct frame *from, *to;
    uint32_t from_offset, to_offset, size, lanes;
};

struct observer {
    // These two bracket each call of launch_run. Blocks stay live while their launch is parked.
    void (*on_launch_begin)(struct launch *launch);
    void (*on_launch_end)(struct launch *launch);
    void (*on_progress)(struct launch *launch, uint64_t blocks_started); // on the launching thread
    void (*on_block_begin)(struct block *block);
    void (*on_block_yield)(struct block *block); // it has had a turn, and needs another
    void (*on_block_end)(struct block *block);
    void (*on_frame_begin)(struct warp *warp, struct frame *frame);
    void (*on_row_copy)(const struct row_copy *copy);        // arguments and results, if traced
    void (*on_step)(struct warp *warp, const struct op *op); // before each operation, if traced
    void (*before_access)(const struct access *access);
    void (*after_access)(const struct access *access);
    // Comes after the words were read, in place of those two, if every observer that has them has
    // this. Returns the lanes that need no more. The rest read again, one object at a time.
    uint32_t (*on_scattered_read)(const struct scattered_read *read);
    // Each of the lanes has waited for its own part of a ticket, or for all of a wgmma's.
    void (*on_async_wait)(struct warp *warp, uint32_t lanes, struct ticket_id ticket);
    void (*on_phase)(const struct phase_event *event);
    // These lanes make a NaN out of numbers, or divide an integer by zero.
    void (*on_invalid)(struct warp *warp, const struct op *op, uint32_t lanes);
    void (*on_fence)(struct warp *warp, const struct op *op);
    void (*on_exchange)(const struct exchange *exchange); // before results are written
    void (*on_barrier_arrive)(struct warp *warp, unsigned barrier);
    void (*on_barrier_complete)(struct block *block, unsigned barrier); // before waiters move on
    void (*on_heap_allocate)(struct object *object);
    void (*on_heap_free)(struct object *object); // before it is freed, which it may be already
    void (*on_output)(struct block *block, const char *text, size_t length, bool is_error);
    void (*on_fault)(const struct fault *fault);
    void (*on_deadlock)(struct block *block);
    // Again and again, while a launch that may not be parked polls this word in vain.
    void (*on_long_poll)(struct launch *launch, uint64_t address);
};

// Accesses are so frequent that a launch lists their hooks apart.
static inline void notify_access(access_hook *const *hooks, const struct access *access) {
    while (*hooks)
        (*hooks++)(access);
}

#define NOTIFY(launch, hook, ...)                                                        \
    do {                                                                                 \
        for (const struct observer *const *each_ = (launch)->observers; *each_; each_++) \
            if ((*each_)->hook)                                                          \
                (*each_)->hook(__VA_ARGS__);                                             \
    } while (0)

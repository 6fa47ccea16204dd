// machine.h: the state of a running launch: its blocks, warps and frames.
// A block and everything in it belong to one worker thread until it ends or its launch is parked.
#pragma once

#include "base/text.h"
#include "cpu/module.h"

#include <stdatomic.h>

enum { MAX_BLOCK_THREADS = 1024, MAX_WARPS = MAX_BLOCK_THREADS / WARP_SIZE, BARRIER_COUNT = 16 };
enum { MAX_CLUSTER_BLOCKS = 16, WARPS_IN_GROUP = 4 };
enum { MAX_OBSERVERS = 16, SITE_CACHE_SIZE = 1024, RETURNED_FRAMES_KEPT = 8, POLLS_KEPT = 4 };

// One call of a function by some lanes of a warp. Lanes that call at different times have
// different frames.
struct frame {
    const struct program *program;
    struct frame *caller;         // the next in the pool, while unused
    const struct op *call;        // in the caller
    const struct site *call_site; // filled in on demand
    uint32_t lanes;               // that are in it or in a call from it
    uint32_t depth, stack_bytes;
    uint32_t machine_stack_bytes; // that the calls take on hardware
    uint32_t first_slot;          // of its locals in the local window
    struct frame_taint *taint;
    _Alignas(64) uint8_t rows[];
};

enum path_state {
    PATH_READY,
    PATH_YIELDED,      // has had its turn
    PATH_ASLEEP,       // until its block is woken, or else until its next turn
    PATH_AT_WARP_SYNC, // waits for other lanes
    PATH_ARRIVING,     // at a block barrier, waiting for the rest of its warp
    PATH_AT_BARRIER,   // waits for other warps
};

// Lanes that are at the same place and not running just now.
struct path {
    const struct op *op;
    struct frame *frame;
    uint32_t lanes;
    uint8_t state, barrier;
};

struct returned_frame {
    const struct program *program;
    uint32_t first_slot;
};

// Each kind of asynchronous operation is numbered apart. A bulk copy's group has two tickets.
enum async_queue { QUEUE_COPY, QUEUE_BULK_READ, QUEUE_BULK_WRITE, QUEUE_PRODUCT, QUEUE_SIGNAL };

// Names, within a block, asynchronous operations that complete together, but for their lanes.
struct ticket_id {
    uint32_t number;
    uint8_t queue, warp;
};

struct warp {
    // The running lanes.
    uint8_t *rows;
    uint32_t mask;
    bool converged;           // no other lanes share their frame
    bool is_traced;           // observers see each operation
    const struct op *horizon; // the nearest place ahead where other lanes wait to be joined
    struct frame *frame;
    int32_t budget; // of loop iterations, before others get a turn

    struct block *block;
    struct launch *launch;
    uint32_t index;
    uint32_t live; // lanes that exist and have not exited
    bool has_started;
    uint32_t path_count;
    struct path paths[WARP_SIZE];

    uint32_t next_slot;
    bool slots_have_wrapped;
    uint32_t returned_count;
    struct returned_frame returned[RETURNED_FRAMES_KEPT];
    uint64_t clock_last_read;
    bool has_polled;              // in this turn of its block
    const struct site *poll_site; // of the latest read that repeated one of these:
    uint64_t polled[POLLS_KEPT];  // addresses lately read without effect, newest first
    bool has_slept;               // to the end of this turn
    uint64_t awaited;             // the mbarrier at `poll_site`, or 0
    uint32_t cluster_arrivals;    // lanes that have arrived in the barrier's current phase
    uint32_t cluster_passes;      // and those whose phase has completed
    struct ticket_id ticket;      // of the asynchronous access that it is making
    struct async_work *async;
    _Alignas(64) uint8_t scratch[2 * ROW_BYTES];
};

struct barrier {
    uint32_t expected; // threads; 0 for the whole block
    uint32_t warps_arrived;
    uint32_t votes, voters;
};

struct block {
    struct launch *launch;
    struct worker *worker;
    uint64_t number; // in launch order
    uint32_t index[3];
    uint32_t live_warps;
    uint32_t rank;
    struct block *first;                     // of its cluster, which has what they share
    struct block *peers[MAX_CLUSTER_BLOCKS]; // by rank; only in the first
    struct map phase_counts;                 // by mbarrier; likewise
    bool has_met_cluster;
    uint32_t clusters_taken; // over, by cancelling them
    uint8_t *shared;         // of the whole cluster
    uint8_t *storage;
    size_t storage_capacity;
    uint64_t clock, clock_at_last_write;
    uint64_t events; // counts findings and output, to order them
    bool wrote_global;
    uint32_t used_barriers; // a bit for each; the others are zero
    struct barrier barriers[BARRIER_COUNT];
    // Kept by the checkers, and reused with the block.
    struct block_taint *taint;
    struct block_order *order;
    struct warp warps[MAX_WARPS];
};

struct worker {
    VEC(struct frame *) frame_pools; // by program id
    VEC(struct block *) spare_blocks;
    const struct site *site_cache[SITE_CACHE_SIZE];
    struct turn *turn;             // its part in the running launch
    struct log_writer *log_writer; // kept by the checkers
};

enum launch_result {
    LAUNCH_OK,
    LAUNCH_ASSERTED,
    LAUNCH_TRAPPED,
    LAUNCH_DEADLOCKED,
    LAUNCH_UNSUPPORTED,
    LAUNCH_ABANDONED, // by the caller, while it was parked
    LAUNCH_PARKED,    // not over: it waits for something outside itself
};

struct access;
typedef void access_hook(const struct access *access);

struct launch {
    // Set by the caller.
    struct kernel *kernel;
    uint32_t grid[3], shape[3];
    uint32_t cluster[3]; // all zero for none
    uint32_t dynamic_shared_bytes;
    const uint8_t *arguments;
    bool is_cooperative;
    bool may_start_early; // before the launch ahead of it in its stream has ended
    bool may_park;        // if not, a launch that only waits is deadlocked
    bool gives_up;        // nothing can wake it any more, so it parks again only if it gets further
    uint8_t device;
    uint64_t serial; // grows with each launch
    unsigned jobs, multiprocessors;
    unsigned lockstep_blocks; // if not 0, so many are live at once, and their warps take turns
    uint64_t starts_at;       // the blocks before this one are taken to have run
    struct {
        const uint32_t *items; // in rising order
        size_t count;
    } first_blocks;          // which start before the rest; `starts_at` then leaves out the last
    uint64_t resident_limit; // blocks that may be live at once
    uint64_t heap_limit, stack_limit;
    const struct host_stack *host_stack;
    const struct site *parent_site;                      // where device code launched it, if it did
    struct child_work *child_work;                       // what its own threads have launched
    const struct observer *observers[MAX_OBSERVERS + 1]; // ends in NULL
    // If there are objects inside allocations: whether one starts at this address.
    bool (*find_region)(uint64_t base, struct object *copy);

    // Set by the engine.
    uint64_t block_count;
    uint32_t thread_count, warp_count; // per block
    const struct program *entry;
    struct object dynamic_shared, *workspace;
    uint32_t cluster_size;          // in blocks; 1 if the code cannot tell that it is in a cluster
    enum thread_group synchronises; // as its kernel does, or further in clusters
    size_t shared_bytes;            // of a cluster
    struct object *flat_shared;     // by rank and then address, if its module has that layout
    uint32_t flat_count;            // in each block
    bool watches_memory, takes_scattered_reads;
    access_hook *before_access[MAX_OBSERVERS + 1], *after_access[MAX_OBSERVERS + 1]; // end in NULL
    bool is_parallel; // more than one worker may be running blocks
    _Atomic enum launch_result result;
    uint32_t (*thread_index)[MAX_BLOCK_THREADS]; // by axis, then thread
    struct parking *parking;                     // from the first time that it is parked
    // Why it was last parked.
    bool is_stuck;   // it got no further, and will not unless memory changes
    bool is_dozing;  // it waits with a timeout
    bool polls_host; // memory that the host can write

    // Kept by the checkers.
    uint32_t first_block, prerequisite;
    struct clock *inherited; // what its parent had done when it launched it
};

// Runs the launch until it ends or is parked, on this thread and on up to jobs - 1 others. Called
// again, from any thread, it resumes a parked launch. One call at a time.
enum launch_result launch_run(struct launch *launch);
// Whether a word that a parked launch polled has changed since. It may wait for others too.
bool launch_may_wake(const struct launch *launch);
void launch_attach(struct launch *launch, const struct observer *observer);
// Adds access hooks while the launch runs, unless it has them. Other workers start to call them
// soon.
void launch_add_access_hooks(struct launch *launch, access_hook *before, access_hook *after);
// Records the first failure. Blocks that are running may finish, but no more start.
void launch_fail(struct launch *launch, enum launch_result result);

const struct site *site_of(struct worker *worker, struct kernel *kernel, struct frame *frame,
                           const struct op *op);

static inline const struct site **site_cache_slot(struct worker *worker, const struct op *op,
                                                  const struct site *caller) {
    uintptr_t hash = (uintptr_t)op / 32 + (uintptr_t)caller / 32 * 37;
    return &worker->site_cache[hash % SITE_CACHE_SIZE];
}

static inline const struct site *warp_site(const struct warp *warp, struct frame *frame,
                                           const struct op *op) {
    const struct site *site = *site_cache_slot(warp->block->worker, op, frame->call_site);
    if (LIKELY(site && site->op == op && site->caller == frame->call_site &&
               (site->caller || !frame->caller)))
        return site;
    return site_of(warp->block->worker, warp->launch->kernel, frame, op);
}

static inline uint32_t lane_bit(unsigned lane) {
    return UINT32_C(1) << lane;
}

static inline unsigned first_lane(uint32_t lanes) {
    return (unsigned)__builtin_ctz(lanes);
}

static inline unsigned count_lanes(uint32_t lanes) {
#ifdef __POPCNT__
    return (unsigned)__builtin_popcount(lanes);
#else // the built-in would be a call
    lanes -= lanes >> 1 & 0x55555555;
    lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
    return ((lanes + (lanes >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}

static inline uint64_t row_read(const uint8_t *row, enum width width, unsigned lane) {
    if (width == WIDTH_64)
        return ((const uint64_t *)row)[lane];
    return width == WIDTH_32 ? ((const uint32_t *)row)[lane] : *(const uint32_t *)row >> lane & 1;
}

static inline void row_write(uint8_t *row, enum width width, unsigned lane, uint64_t value) {
    uint32_t *words = (uint32_t *)row;
    if (width == WIDTH_64)
        ((uint64_t *)row)[lane] = value;
    else if (width == WIDTH_32)
        words[lane] = (uint32_t)value;
    else
        *words = (*words & ~lane_bit(lane)) | (uint32_t)(value & 1) << lane;
}

static inline uint64_t op_source(const struct op *op, const uint8_t *rows, unsigned index,
                                 unsigned lane) {
    return row_read(rows + op->sources[index], op->source_widths[index], lane);
}

static inline void op_set_result(const struct op *op, uint8_t *rows, unsigned index, unsigned lane,
                                 uint64_t value) {
    row_write(rows + op->results[index], op->result_widths[index], lane, value);
}

// Where a byte of a lane's local memory is in its frame.
static inline size_t local_byte(uint64_t offset, unsigned lane) {
    return offset / 4 * ROW_BYTES + (size_t)lane * 4 + offset % 4;
}

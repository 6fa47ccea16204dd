// order.h: happens-before among the threads of a launch, under the PTX memory model.
//
// Barriers, by far the most common synchronisation, need only a time for each block and warp.
// Clocks come into play when a program uses fences, acquire and release, or named barriers.
#pragma once

#include "check/race/log/shared_log.h"
#include "check/race/order/knowledge.h"
#include "check/race/shadow/cell.h"

// Lanes that meet at __syncwarp order all their accesses. Those that meet at a shuffle or vote
// order only their earlier reads, which have then delivered their values. Both pass on what a lane
// has acquired, which the toolkit's own cooperative groups rely on.
enum meeting { ORDERS_READS, ORDERS_ALL, MEETING_COUNT };

// What a lane has taken as if it were a lock; see locks.h.
struct held_lock {
    uint64_t address;
    uint32_t free_value;
    const struct site *site;
    struct knowledge before;
};

enum { SETTLED_KEPT = 8 };

// The labels of the nested clocks that say what has been through a proxy's fence.
enum proxy { PROXY_ASYNC, PROXY_MAP_RELEASED, PROXY_MAP_ACQUIRED };

// Added to a block's number in a clock, for an entry that covers its reads alone. Tickets are kept
// there too, since a completion holds however weakly it is told of.
enum { READS_ONLY = 1 << BLOCK_BITS };

// An access that must come before the exit of the block whose shared memory it is to.
struct visitor {
    record first; // for lane 0
    uint32_t lanes;
    uint16_t site;
    const struct object *object;
};

struct warp_order {
    uint32_t holders, uninformed; // lanes that hold a lock, and have read nothing under it yet
    struct held_lock *locks;
    uint32_t time;
    bool has_accessed; // since the time last moved
    bool has_knowledge, has_pairs;
    uint32_t all_met[MEETING_COUNT];
    struct knowledge lanes[WARP_SIZE];
    uint32_t pair_met[MEETING_COUNT][WARP_SIZE][WARP_SIZE]; // by observer, then observed
};

struct block_order {
    uint32_t serial;
    uint32_t barrier_time; // every access before it precedes all that the block does now
    bool is_out_of_time, has_used_named_barrier;
    struct knowledge common;
    struct knowledge at_barrier[BARRIER_COUNT];
    struct map released; // by address, the publications to this block, or to the first's cluster
    struct map phases;   // by barrier, in a cluster's first block
    VEC(struct visitor) visitors;
    enum { HOLDS_NOTHING, HOLDS_GLOBAL_LOG, HOLDS_STRIPES } holds; // during an access
    uint32_t holding_warps;
    struct spill *settled[SETTLED_KEPT]; // lists whose writes precede all that the block does now
    struct cells shared;
    struct shared_log shared_log;
    uint64_t generation; // of the block numbers in `shared`
    uint32_t last_user;  // the highest of those
    struct warp_order warps[MAX_WARPS];
};

void order_block_begin(struct block *block, uint32_t serial);
void order_block_end(struct block *block);
void order_forget_publications(void);
// The record of an access that is about to be made, for lane 0.
static inline record order_record(const struct access *access, enum access_kind kind) {
    const struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    if (UNLIKELY(kind_is_async(kind))) {
        order->is_out_of_time |= warp->ticket.number >> TICKET_BITS;
        return record_create(order->serial, ticket_time(warp->ticket),
                             warp->ticket.warp * WARP_SIZE, kind);
    }
    order->warps[warp->index].has_accessed = true;
    return record_create(order->serial, order->warps[warp->index].time, warp->index * WARP_SIZE,
                         kind);
}

// All that precedes a lane's next access, as a new reference.
struct clock *order_past(const struct warp *warp, unsigned lane);
// Likewise for any of some lanes, or only the reads and tickets among that.
struct clock *order_past_of(const struct warp *warp, uint32_t lanes, enum meeting meeting);
void order_teach(const struct warp *warp, uint32_t lanes, struct clock *clock);
// Whether the clock covers the same access by these lanes of the record's warp.
bool order_clock_covers(const struct clock *clock, record r, uint32_t lanes);

void order_on_fence(struct warp *warp, const struct op *op);
void order_on_exchange(const struct exchange *exchange);
void order_on_barrier_arrive(struct warp *warp, unsigned barrier);
void order_on_barrier_complete(struct block *block, unsigned barrier);

// The two halves of a strong access: the first comes before it is checked and the second after.
// Global memory must be locked across both and the transfer.
void order_acquire(const struct access *access, unsigned lane);
void order_release(const struct access *access, unsigned lane);
// If not, both halves can be skipped.
bool order_has_publications(const struct access *access);

// Whether an access that no stream order covers, and which the last full barrier does not cover,
// precedes a lane.
bool order_precedes(const struct warp *warp, unsigned lane, record earlier);
// The same, as far as that is quick to tell.
bool order_plainly_precedes(const struct warp *warp, unsigned lane, record earlier);
// Whether clocks plainly show that it precedes all the lanes, whichever lane of its own warp made
// it.
bool order_precedes_lanes(const struct warp *warp, uint32_t lanes, record earlier);
// Whether the lane knows that these lanes of the record's warp made it before a proxy's fence.
bool order_is_fenced(const struct warp *warp, unsigned lane, enum proxy proxy, record earlier,
                     uint32_t its_lanes);
// Whether the lanes, or for none their whole block, come after a griddepcontrol.wait.
bool order_has_awaited_grid(const struct warp *warp, uint32_t lanes);
// Whether it would precede the lane, if the lane had learnt no more than this.
bool order_would_precede(const struct warp *warp, unsigned lane, const struct knowledge *knowledge,
                         record earlier);
// Whether the whole block has plainly learnt of these lanes' accesses. `first` is for lane 0.
bool order_block_knows(const struct block *block, record first, uint32_t lanes);
// Whether the access would precede the lane, had that executed a fence.
bool order_lacks_only_fence(const struct warp *warp, unsigned lane, record earlier);

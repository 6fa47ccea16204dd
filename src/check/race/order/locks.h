// locks.h: recognises spin locks, and what is ordered only by who took one first.
//
// A lock is a word that a thread changes by a swap and later changes back. Until its holder has
// read something, nothing tells it who held the lock before, so the turns could have been the other
// way.
#pragma once

#include "check/race/order/order.h"

// Memory must be locked for the first. The second is needed only while the block holds a lock.
void locks_before_strong_write(const struct access *access, const struct site *site);
void locks_after_access(const struct access *access);
void locks_end_block(struct block *block);

// Whether it has ever been reached while its block held a lock.
bool site_is_guarded(const struct site *site);
void site_mark_guarded(const struct site *site);

// Whether it is a plain access by a lane that has read nothing under its lock yet.
static inline bool is_new_to_lock(const struct access *access, unsigned lane) {
    const struct warp_order *w = &access->warp->block->order->warps[access->warp->index];
    return (w->uninformed >> lane & 1) &&
           (!access->op->ordering || (access->op->ordering & ORDER_VOLATILE));
}

// For such a lane, and a record that precedes it.
static inline bool lock_alone_orders(const struct warp *warp, unsigned lane, record earlier) {
    const struct warp_order *w = &warp->block->order->warps[warp->index];
    return !order_would_precede(warp, lane, &w->locks[lane].before, earlier);
}

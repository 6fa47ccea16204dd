// async.h: asynchronous operations, and the groups that they are waited for in.
//
// An operation moves its data at once, which is one of the orders that hardware allows. What is
// tracked is its ticket, and who has waited for that, so that observers can tell an access that
// came too early.
#pragma once

#include "cpu/machine.h"

// The ticket of the lanes' open group. Bulk copies use QUEUE_BULK_READ, and their writes have the
// same number.
struct ticket_id async_join_group(struct warp *warp, enum async_queue queue, uint32_t lanes);
// A new one, for an operation that an mbarrier will tell of.
struct ticket_id async_signal_ticket(struct warp *warp);
// That of the wgmma operations which the warp's group has yet to commit.
struct ticket_id async_product_ticket(struct warp *warp);
// Whether the warp has waited for a number that the last has given.
bool async_product_is_complete(struct warp *warp, uint32_t number);

// Ties a lane's cp.async operations so far to the current phase of an mbarrier.
void async_attach(struct warp *warp, const struct op *op, unsigned lane, uint64_t mbarrier);
void async_forget(struct warp *warp);

// The two halves of a cp.async. The load's last source says how many bytes exist; the rest are
// zero.
op_handler exec_async_load;
// These have their queue as their offset. A wait's source is how many groups may remain.
op_handler exec_async_commit, exec_async_wait;

// A wgmma is one operation of four warps. It starts when all have arrived at it, and is complete
// only when all have committed it.
op_handler exec_product_arrive, exec_product_start, exec_product_commit, exec_product_wait;

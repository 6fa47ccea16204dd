// async.h: cp.async and mbarrier.
//
// A copy moves its data at once, which is one of the orders that hardware allows. What is tracked
// is when it counts as complete, so that observers can tell an access that came too early.
#pragma once

#include "cpu/exec/warp.h"

// The two halves of a copy. The load's last source says how many bytes exist; the rest are zero.
op_handler exec_async_load, exec_async_store;
op_handler exec_async_commit, exec_async_wait;
// Ties the lanes' copies so far to the current phase of the mbarrier at the op's address.
op_handler exec_async_attach;
void async_forget(struct warp *warp);

// An mbarrier's word after an arrival. The word before it is the token that the thread gets.
uint64_t mbarrier_updated(const struct ptx_insn *insn, uint64_t state, uint64_t count);
op_handler exec_mbarrier_fresh; // the word for a thread count
op_handler exec_mbarrier_test;  // sources: address, origin, the word just loaded, token or parity
op_handler exec_mbarrier_pending;

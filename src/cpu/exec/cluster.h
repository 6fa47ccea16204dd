// cluster.h: the barrier of a cluster, and addresses in its blocks.
//
// A cluster's blocks share a worker, so that none of this needs a lock. They are
// block->first->peers[0] to [launch->cluster_size - 1], and stay until all have finished.
#pragma once

#include "cpu/machine.h"

op_handler exec_cluster_arrive, exec_cluster_wait;
void cluster_note_exit(struct warp *warp);

// The threads that the barrier's current phase still waits for.
uint32_t cluster_absentees(const struct block *block);

op_handler exec_map_address; // sources: an address and a rank
op_handler exec_rank_of_address, exec_cancel_query;

// bulk.h: copies and reductions of whole ranges, and of tensors' boxes.
//
// Each lane's copy is checked as a whole, and then goes through the warp's scratch a row of up to
// 128 bytes at a time, as ordinary accesses by that lane.
#pragma once

#include "cpu/bulk/tensor_map.h"
#include "cpu/memory/access.h"

// The operations that follow a copy's own never run, but give its accesses their operands and
// sites. A tensor's side has its coordinates for sources, and the map has its address.
enum { PART_TARGET = 1, PART_SOURCE, PART_BARRIER, PART_MAP, PART_COUNT };
// The copy's own sources. The last are an im2col copy's offsets, a mask of the bytes to write in
// each 16, or the bytes not to read at each end.
enum { BULK_SIZE, BULK_RANKS, BULK_OFFSETS };

op_handler exec_bulk_copy, exec_tensor_copy, exec_try_cancel;
op_handler exec_map_replace; // its sources end with the index and the value
op_handler exec_map_copy;    // followed by its target and its source

// The rest is for this folder.
enum { BULK_ROW_BYTES = 128, BULK_UNIT = 16 };

struct bulk_target {
    struct place place;
    uint64_t address;
    struct ticket_id ticket;
};

struct bulk_copy {
    struct warp *warp;
    const struct op *op;
    unsigned lane;
    enum ptx_type type; // of a reduction
    bool flushes;
    struct ticket_id read_ticket;
    struct bulk_target targets[MAX_CLUSTER_BLOCKS]; // several for a multicast
    unsigned target_count;
    struct row_access read, write;
};

// Whether the lane's copy to global memory is just that of the first lane. Hardware makes such a
// copy once, and CUTLASS has whole warps ask for one. The lane still joins its group.
bool bulk_repeats(struct warp *warp, const struct op *op, unsigned lane);

// Gives it its tickets, and a target for each rank that it writes to, at the same offset.
void bulk_begin(struct bulk_copy *copy, struct warp *warp, const struct op *op, unsigned lane,
                uint64_t target);
// A target that faults is left without an object.
void bulk_admit_targets(struct bulk_copy *copy, uint64_t size, uint64_t alignment);
// The row that is being copied. The scratch before it has a write's bytes in memory's order.
static inline uint8_t *bulk_row(const struct warp *warp) {
    return (uint8_t *)warp->scratch + BULK_ROW_BYTES;
}
// Tells each target's mbarrier, if it has one.
void bulk_end(struct bulk_copy *copy, uint32_t bytes);

// Some bytes of the row, which are byte position + (i ^ twist) for the ith from the address.
struct row_part {
    uint64_t address;
    unsigned size, position, twist;
};
void bulk_read(struct bulk_copy *copy, struct place place, struct row_part part);
// `is_read` says that some of the row came from the last read.
void bulk_write(struct bulk_copy *copy, const struct bulk_target *target, struct row_part part,
                bool is_read);

// copies.h: what copies and fills touch. The driver would let one run into our padding, or use
// what is in quarantine or the engine's own, so those are failed, as it would have failed them.
// Callers hold the engine's lock.
#pragma once

#include "cuda/copy.h"
#include "gpu/call.h"

// The bytes from the first that one side touches to the last. An array has none.
struct side {
    uint64_t address, size;
    uint64_t width, pitch, rows; // of some that it certainly touches; all 0 if it has no gaps
};

struct transfer {
    struct side to, from;
};

struct side side_of_rows(uint64_t base, size_t pitch, size_t width, size_t height);
struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy);
struct transfer transfer_of_batched(const CUDA_MEMCPY3D_BATCH_OP *copy);
struct transfer transfer_of_fill(const CUDA_MEMSET_NODE_PARAMS *fill);

CUresult transfer_check(struct call_in_flight *call, struct transfer transfer);
void transfer_note_write(struct transfer transfer);

// table.h: the tables in which kernels look up the pointers that they load. Callers hold the
// engine's lock, and the context is current. None of these waits for the program's work.
//
// A launch keeps the table that was current when it was made, so nothing that the host frees
// afterwards can change its verdicts.
#pragma once

#include "gpu/context.h"

struct table_lease {
    uint64_t address; // 0 if neither the device nor the host has room
    struct table_chunk *chunk;
};

// The table is on the device before any work that is put in the stream from now on.
struct table_lease table_borrow(struct gpu_context *context, CUstream stream);
// Call once the launch is in the stream, or has failed. A zeroed lease is ignored.
void table_return(struct table_lease lease, CUstream stream);

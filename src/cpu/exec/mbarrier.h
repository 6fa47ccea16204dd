// mbarrier.h: barriers that live in shared memory, and count arrivals and bytes.
#pragma once

#include "cpu/machine.h"

enum { MBARRIER_BYTES = 8 };

struct mbarrier {
    uint32_t pending, expected; // arrivals
    int32_t bytes;              // that are expected and have not come; negative for a surplus
    uint32_t phase;             // how many have completed; its word holds only the parity
};

// By its generic address, which may be in another block of the cluster. Returns false if that is
// not in shared memory.
bool mbarrier_read(const struct warp *warp, uint64_t address, struct mbarrier *state);

// A lane's asynchronous operation, under the warp's ticket, has moved so many bytes.
void mbarrier_signal(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                     uint32_t bytes);

// Their third source is the count, bytes, token or parity that the instruction gives.
op_handler exec_mbarrier_init, exec_mbarrier_update, exec_mbarrier_test;
op_handler exec_mbarrier_pending;

// st.async and red.async. The next operation is the access, which this one runs for each lane.
op_handler exec_signalled_store;

uint64_t mbarrier_initial_word(uint32_t count);

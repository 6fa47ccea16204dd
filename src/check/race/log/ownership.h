// ownership.h: tells cheaply that plain accesses cannot race, because no two threads share a word
// that either of them writes.
//
// Each grain of memory says which thread has used it, or that several have read it. A warp's
// aligned run is claimed a line of 32 grains at a time. Workers may take claims concurrently.
#pragma once

#include "cpu/events.h"

struct ownership {
    _Atomic uint64_t *lines;
    uint32_t *grains; // of the lines that are expanded
    uint64_t line_count;
    uint32_t first_thread,
        next_thread; // threads are numbered afresh each time, so nothing is erased
    uint8_t grain_shift;
};

// Forgets every claim, and prepares for accesses of about that size to so many bytes. Returns false
// if there are too many threads to number.
bool ownership_begin(struct ownership *ownership, uint64_t bytes, unsigned access_size,
                     uint64_t threads);
void ownership_deinit(struct ownership *ownership);

// A common read conflicts with any write, even its own thread's.
enum claim { CLAIM_READ, CLAIM_WRITE, CLAIM_COMMON_READ };

// `thread` counts from 0, and is lane 0's. Returns false if the access may race; the claims are
// then of no more use for its bytes.
bool ownership_take(struct ownership *ownership, const struct access *access, uint32_t thread,
                    enum claim how, bool is_contended);

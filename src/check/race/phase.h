// phase.h: keeps reads of shared memory out of the cells between one full barrier and the next.
//
// A read of a variable that nothing has written since the last barrier races with nothing so far.
// It is written down, and dropped at the next barrier unless a write of that variable comes first.
// The same goes for atomics that only add to a variable.
#pragma once

#include "cpu/events.h"

struct visit;

// Variables are told apart by a bit each; those that share one only lose speed.
struct phase {
    uint64_t read, tallied; // in the entries
    uint64_t written;       // or otherwise in the cells
    uint64_t copied_into;   // asynchronously, at any time, so that a barrier may not end the write
    uint8_t *entries;
    size_t used, capacity;
};

static inline void phase_begin(struct phase *phase) {
    phase->read = phase->tallied = phase->used = 0;
    phase->written = phase->copied_into;
}

// Takes the access, or else returns false with the cells up to date.
bool phase_take(struct phase *phase, const struct visit *visit);

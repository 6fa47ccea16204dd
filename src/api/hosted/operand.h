// operand.h: the memory that hosted work uses, as the checkers need to know it.
//
// Hosted work is stream work whose machine code the CPU engine cannot run, so that the host
// computes its result instead: a library's call, or one of PyTorch's operators. Callers hold the
// API lock.
#pragma once

#include "api/call.h"

enum { MAX_AXES = 64 };

struct axis {
    int64_t count, stride; // the stride is in bytes
};

// Elements on a grid of any rank.
struct operand {
    const char *name; // "the argument A"
    uint64_t address, element_size;
    size_t rank;
    const struct axis *axes;
};

enum operand_use {
    OPERAND_READ = 1 << 0,
    OPERAND_WRITTEN = 1 << 1,
    OPERAND_INDEXED = 1 << 2, // data chooses which elements are used, so it can show no race
};

bool operand_is_empty(const struct operand *operand);
// The engine's view of its first element. NULL, with a finding, unless it lies within the buffer or
// tensor that it starts in, as those were at `region_time`. The work needs no place in a stream.
uint8_t *operand_data(const struct operand *operand, const struct work *work, uint64_t region_time);
// Tells the checkers. Whatever lies beyond the allocation is left out.
void operand_declare(const struct operand *operand, const struct work *work, unsigned use);
// The first of its bytes that nothing has written, or else 0.
uint64_t operand_first_gap(const struct operand *operand);
bool byte_is_unwritten(const struct object *object, uint64_t offset);

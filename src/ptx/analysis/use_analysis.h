// use_analysis.h: what uses.c and polls.c share while they study a function.
#pragma once

#include "ptx/analysis/uses.h"

typedef VEC(int32_t) register_list;

struct use_analysis {
    const struct ptx_function *function;
    const struct cfg *cfg;
    struct uses *uses;
    register_list *read, *written; // by instruction
    uint32_t *nearby_reads;        // by instruction: reads of its results later in its block
    uint32_t *distant_reads;       // by register: the rest
};

static inline bool any_marked(const register_list *registers, const bool *marks) {
    EACH(reg, registers)
        if (marks[*reg])
            return true;
    return false;
}

static inline bool mark_all(const register_list *registers, bool *marks) {
    bool changed = false;
    EACH(reg, registers) {
        changed |= !marks[*reg];
        marks[*reg] = true;
    }
    return changed;
}

// Extends the marks to every register that a marked one is computed from in these blocks.
void mark_backward(const struct use_analysis *a, int32_t first, int32_t last, bool *marks);
void find_polls(struct use_analysis *a);

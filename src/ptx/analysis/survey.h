// survey.h: which of its pointers a kernel reads and writes through, and which of those reads
// decide what it does next.
#pragma once

#include "ptx/analysis/cfg.h"
#include "ptx/module.h"
#include "ptx/source.h"

// Where a pointer to global memory starts from.
struct pointer_source {
    const struct ptx_variable *variable; // or else, eight bytes of a parameter
    uint32_t parameter, offset;
};

// A bit for each source, and these two.
typedef uint64_t source_set;
enum { MAX_POINTER_SOURCES = 62 };
#define SOURCE_PRIVATE (UINT64_C(1) << 62) // shared or local memory
#define SOURCE_UNKNOWN (UINT64_C(1) << 63)

struct survey {
    VEC(struct pointer_source) sources;
    source_set *of_insn; // in the kernel's own function
    source_set reads, writes, updates;
    // What it reads there can change its addresses or its barriers. With none, every launch of
    // one geometry and arguments makes the same accesses.
    source_set steers;
    bool is_steered_by_atomics;
    bool polls;              // it may wait for something else to write global memory
    bool signals;            // it writes in a way that something else may wait for
    bool blocks_share_alike; // all use shared memory and barriers in the same way
};

void survey_init(struct survey *survey, const struct source_map *map,
                 const struct ptx_function *kernel);

// A call that only computes, as far as other threads can tell.
bool is_pure_call(const struct ptx_insn *call);
// One that other threads may make to the same place at the same time.
bool is_device_atomic(const struct ptx_insn *insn);

static inline bool accesses_memory(const struct ptx_insn *insn) {
    return ptx_ops[insn->row].addressing && insn->space != SPACE_PARAM;
}

// steering.c, which completes a survey.
void survey_steering(struct survey *survey, const struct ptx_function *kernel,
                     const struct cfg *cfg);

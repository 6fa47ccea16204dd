// twin.h: the plan of a module's twin, and the assembler text that describes it to gdb.
// The same PTX always gives the same plan, so gdb can be given a twin before the program runs.
#pragma once

#include "base/err.h"
#include "debug/twin/layout.h"
#include "debug/twin/outline.h"

struct twin {
    const struct ptx_module *ptx;
    const struct source_map *source;
    uint64_t key; // a hash of the PTX
    uint64_t address, size;
    struct outline *outlines;    // by function index
    VEC(struct outline *) order; // by address
};

// The source map must outlive the twin.
void twin_init(struct twin *twin, const struct source_map *source);
void twin_place(struct twin *twin, uint64_t address);
void twin_deinit(struct twin *twin);

// host.c. A twin of one empty function, in which host code is stopped after a failed call. gdb
// always has it, so it is also where threadIdx and its like are found before any kernel is known.
struct twin *twin_for_host(void);

// Writes FOLDER/KEY.s. Its opening comments list the twin's address and functions.
struct err *twin_write(const struct twin *twin, const char *folder);

static inline uint64_t stub_address(const struct outline *outline, uint32_t stub) {
    return outline->address + (uint64_t)stub * STUB_BYTES;
}

// A function with lines starts with a prologue, to hold the line of its heading.
static inline uint64_t function_start(const struct outline *outline) {
    return outline->address - (outline->heading.line ? PROLOGUE_BYTES : 0);
}

static inline uint64_t function_end(const struct outline *outline) {
    return stub_address(outline, (uint32_t)outline->stubs.count) - PROLOGUE_BYTES;
}

static inline uint64_t instruction_address(const struct outline *outline, size_t index) {
    return stub_address(outline, outline->stub_of[index]);
}

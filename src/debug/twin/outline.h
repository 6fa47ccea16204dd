// outline.h: divides a PTX function into the stubs that gdb steps through.
//
// With -G, stubs follow the code, with a new one at each line and label, so that the ranges in the
// DWARF carry over. Optimised code scatters and clones its lines, and gdb would break in only one
// of the copies, so there each line has a single stub that all of its instructions share.
#pragma once

#include "ptx/source.h"

struct stub {
    uint32_t file, line; // the line is 0 if unknown
};

// An inlined call in optimised code.
struct inlined_call {
    const char *function; // mangled; may be NULL
    struct stub site;
    uint32_t first_stub, end_stub, depth;
};

struct outline {
    const struct ptx_function *function;
    const struct dwarf_entry *subprogram; // NULL without -G
    uint64_t address;                     // of the first stub
    struct stub heading;                  // the line of the function's name
    bool is_intrinsic; // part of the language to the user, though the compiler calls it
    VEC(struct stub) stubs;
    VEC(struct inlined_call) calls; // callers first
    size_t prologue_end;            // instructions before this put the parameters in place

    // By instruction, with one more for the end.
    uint32_t *stub_of;
    uint32_t *first_arrival; // the stubs entered just before it, as a range of `arrivals`
    bool *starts_statement;
    VEC(uint32_t) arrivals;
};

// `has_label` goes by instruction.
void outline_init(struct outline *outline, const struct source_map *source,
                  const struct ptx_function *function, const bool *has_label);
void outline_deinit(struct outline *outline);

// Whether the file is one of the toolkit's that only wrap instructions, such as atomicAdd's.
bool wraps_intrinsics(const struct ptx_module *unit, uint32_t file);

// outline_optimised.c
void outline_by_line(struct outline *outline, const bool *starts_run);

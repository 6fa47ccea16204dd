// source.h: from PTX back to the source: lines, inlined calls and local variables.
#pragma once

#include "ptx/dwarf.h"

struct source_map {
    const struct ptx_module *module;
    struct arena arena;
    const struct dwarf_entry *dwarf; // of the first unit that was built with -G, if any
    const struct dwarf_entry *
        *subprograms; // by function index, but not those of deferred functions
    VEC(struct late_subprogram {
        const struct ptx_symbol *start;
        const struct dwarf_entry *entry;
    }) late_subprograms;
};

void source_map_init(struct source_map *map, const struct ptx_module *module);
void source_map_deinit(struct source_map *map);

struct source_frame {
    const char *function; // mangled
    const char *file;     // NULL without line information
    uint32_t line, column;
};
typedef VEC(struct source_frame) source_stack;

// Appends an instruction's frames, innermost first: one for each inlined call, then the function.
void source_frames(const struct source_map *map, const struct ptx_function *function,
                   const struct ptx_insn *insn, source_stack *stack);

// Whether the instruction is one that CUDA C++ has no words for, and its innermost frame is a
// function of a few lines that only wraps it. Its caller's line then says more.
bool source_is_wrapped(const struct ptx_function *function, const struct ptx_insn *insn);

// The mangled name of the function that optimised code was inlined from; NULL if it is not known.
const char *source_inlined_name(const struct ptx_module *unit, const struct ptx_location *location);

// A named variable inside one of a function's .local arrays.
struct source_local {
    const char *name;
    const struct ptx_variable *storage;
    uint64_t offset, size; // the size is 0 if unknown
};
typedef VEC(struct source_local) source_local_list;

void source_locals(const struct source_map *map, const struct ptx_function *function,
                   source_local_list *locals);

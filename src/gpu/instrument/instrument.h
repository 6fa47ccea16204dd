// instrument.h: rewrites one kernel, with the functions that it calls, to check its accesses.
//
// The result is a module of its own, which runs in place of the program's kernel. It defines no
// global or constant variables, but uses the original module's through their addresses, and it
// knows a function by the value that the original gives its pointer. Checked and unchecked kernels
// can therefore share all their data. The text depends on no address, so the driver can cache it.
#pragma once

#include "base/text.h"
#include "gpu/instrument/filter/plan.h"
#include "gpu/instrument/layout.h"
#include "ptx/source.h"

#define SETTINGS_NAME "__wc_settings"

enum site_kind { SITE_ACCESS, SITE_CALL, SITE_FREE, SITE_ASSERT, SITE_TRAP };

// The object that an access is held to, where the code alone says which it is.
struct site_object {
    const struct ptx_variable *variable; // NULL if it is known only at run time
    uint64_t offset, size;               // within the variable, which may hold several locals
    const char *name;
};

struct code_site {
    enum site_kind kind;
    const struct ptx_function *function;
    const struct ptx_insn *insn;
    bool reads, writes;
    uint32_t alignment;
    struct site_object object;
    uint32_t spare; // bytes that the access has beyond those that were checked
};

// The callee's paths from `first_path` on are the caller's, followed by this call.
struct code_call {
    const struct ptx_function *caller, *callee;
    const struct ptx_insn *insn;
    uint32_t first_path, path_count;
};

// Eight bytes of the kernel's parameters that it uses as a pointer.
struct root {
    uint32_t parameter, offset;
    uint32_t word;       // where its `struct bounds` goes among the extra ones
    bool must_be_strict; // or else the code would take sound accesses for faults
};

// A test that the host prepares, for accesses to [low, high) from a pointer that comes from a root.
// With a scale, the pointer is the root plus that many times an index: the word holds the first
// sound index and the number of them, in its low and high halves. Without, two words hold the same
// for the pointer itself.
struct limit {
    uint32_t root, scale, is_signed, alignment;
    int64_t low, high, aligned_at;
    uint64_t word;
};

// What a setting after the fixed ones must hold: the address of one of these.
struct code_symbol {
    const struct ptx_variable *variable;
    const struct ptx_function *function;
};

// Points into the PTX module, which must outlive it.
struct checked_code {
    struct text text;
    VEC(struct code_site) sites; // the first is unused
    VEC(struct code_call) calls;
    VEC(struct root) roots;
    VEC(struct limit) limits;
    uint32_t word_count;
    bool assumes_block;
    VEC(struct code_symbol) symbols;
    bool uses_table, uses_heap, uses_full_calls;
    unsigned stack_factor; // if the assembler cannot bound its stack, how much more it may need
    bool may_wait;         // for other blocks, which must then be resident
    struct text unchecked; // the instructions that may access memory unchecked, each before ", "
};

struct instrument_options {
    bool is_for_graph;  // finds all bounds on the device, since they may change between replays
    unsigned registers; // if not 0, replaces the kernel's own launch bounds
    // What the code may assume of its launches, which saves it tests and many registers.
    bool has_strict_roots;
    uint32_t largest_block[3]; // zero for any
    // The assembler has a lighter way to call a function whose address is not taken, in which a
    // large kernel can run out of predicates.
    bool uses_full_calls;
    bool has_frozen_roots; // though it is for a graph: they are regions, as they were captured
    const struct filter_plan *filter; // NULL for none; with one, it tests values
    bool keeps_cells;                 // and looks for races and faults of synchronisation
};

struct err *instrument_kernel(const struct source_map *source, const struct ptx_function *kernel,
                              struct instrument_options options, struct checked_code *code);
// The last call on one of a function's paths. NULL for the kernel, or if the rest is lost.
const struct code_call *call_on_path(const struct checked_code *code,
                                     const struct ptx_function *function, uint32_t path);
// Sets a limit's words for one launch.
void limit_fill(const struct limit *limit, uint64_t pointer, struct bounds bounds, uint64_t *words);
void checked_code_deinit(struct checked_code *code);

// Whether checked and unchecked kernels of the module would disagree about the value of a function
// pointer, or about where a block of the device heap starts.
bool instrument_needs_every_kernel(const struct ptx_module *module);

// rewriter.h: the state shared by the parts of the instrumenter. Private to this folder.
//
// Names that it adds start with __wc_, %wc_ or $wc_. A register that needs bounds has three
// companions, numbered like itself: %wc_base, %wc_end and %wc_strict, all for generic addresses.
#pragma once

#include "gpu/instrument/instrument.h"
#include "ptx/analysis/definitions.h"
#include "ptx/analysis/origin.h"
#include "ptx/analysis/swaps.h"

// The assembler takes some ten milliseconds for each access that has a check of its own, and far
// longer when there are thousands.
enum form {
    FORM_FRUGAL,  // in registers
    FORM_COMPACT, // with less code at each site
    FORM_ENDS,    // reports only the accesses at the ends of a group, though it skips them all
};

// The kernel being rewritten.
struct job {
    const struct source_map *source;
    const struct ptx_function *kernel;
    struct checked_code *code;
    struct instrument_options options;
    size_t word_limit;
    enum form form;
    bool sees_convergence;
    VEC(const struct ptx_function *) functions; // that it reaches, callers first
    VEC(const struct ptx_function *) targets;   // of calls through a pointer
    struct map path_steps;                      // by call
    uint32_t label_count, matrix_checks;
    struct err *err;
};

// One address of one instruction.
struct use {
    const struct ptx_insn *insn;
    const struct ptx_operand *address;
    enum ptx_space space;
    uint32_t size;
    bool reads, writes;
    uint32_t spare; // bytes at its end that need not be in its object; see cpu/memory/widened.h
    // Of an asynchronous copy: a register with the bytes really read, or a predicate for none.
    const struct ptx_operand *limit;
    // Of a bulk copy, which is checked apart from any run. Without a limit, %wc_size has its size.
    bool is_range;
    bool
        is_tensor; // then %wc_pointer is its address, and %wc_low, %wc_high and %wc_firm its bounds
    // Of a matrix, which the whole warp must reach together.
    bool is_collective;
    uint32_t lanes; // that give addresses; 0 if all give the same
    uint32_t rows, row_bytes;
    const struct ptx_operand *stride; // in elements of `size` bytes; NULL if there is no gap
};
enum { MAX_USES = 2, MAX_GROUPS = 8 }; // in an instruction; in a run, but for its last instruction

static inline int64_t offset_of(const struct use *use) {
    return use->address->kind == OPERAND_INTEGER ? 0 : use->address->value;
}

// The function being rewritten.
struct rewriter {
    struct job *job;
    const struct ptx_function *function;
    struct text *out;
    struct text body, cold; // the latter goes after the function's own code
    unsigned depth;         // of braces within the body
    bool has_products;      // of a warpgroup
    bool is_unoptimised;    // it was built with -G
    struct cfg cfg;
    struct depot depot;
    struct origins origins;
    // By register.
    const struct ptx_insn **definition; // if it has only one
    bool *needs_bounds;
    bool *is_read;
    swap_list swaps;
    uint8_t *contents; // see filter/values.c

    const struct filter_plan *filter; // NULL unless this is the kernel, and it has one
};

// instrument.c
bool is_unoptimised(const struct ptx_function *function); // it was built with -G

// reach.c
void find_functions(struct job *job);

// paths.c
void number_paths(struct job *job);
void put_path_step(struct rewriter *r, const struct ptx_insn *call); // updates %wc_tag

// convergence.c: the lanes that are together at the first are together after the second.
void put_parting(struct rewriter *r);
void put_meeting(struct rewriter *r);
void put_meeting_after(struct rewriter *r, const struct ptx_insn *insn); // if it needs one

// text.c: the original's text, with the changes that any copy of it needs.
void line(struct rewriter *r, const char *format, ...) PRINTF_LIKE(2);
void refuse_kernel(struct job *job, const char *format, ...) PRINTF_LIKE(2);
const char *register_name(const struct rewriter *r, int32_t reg);
unsigned register_bits(const struct rewriter *r, int32_t reg);
void put_guard(struct rewriter *r, const struct ptx_insn *insn);
// Under the predicate `condition`, or else under its own guard.
void put_insn(struct rewriter *r, const struct ptx_insn *insn, const char *condition);
const char *insn_end(const struct ptx_insn *insn);
void put_symbol_address(struct rewriter *r, const char *result, struct code_symbol symbol);
// These two return where they stopped: at the body, and at the next instruction or the body's end.
const char *put_header(const struct job *job, const struct ptx_function *function,
                       struct text *out);
const char *put_declarations(struct rewriter *r, const char *at, const char *next_insn);
bool follows_directly(const struct ptx_insn *insn); // no label, brace or declaration precedes it

static inline bool is_in_device_memory(const struct ptx_variable *variable) {
    return variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST;
}

// access/uses.c: which memory an instruction accesses.
size_t find_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]);
// Likewise, without those that are sound whatever happens at run time.
size_t find_checked_uses(struct rewriter *r, const struct ptx_insn *insn,
                         struct use uses[MAX_USES]);
bool is_passed_through(const struct ptx_insn *insn);
void note_unchecked(struct checked_code *code, const struct ptx_insn *insn);

// bounds.c: keeps each pointer's bounds beside it.
void bounds_analyse(struct rewriter *r);
struct site_object object_of(const struct rewriter *r, struct origin origin);
// Whether the use's bounds are in its origin's companions.
bool has_companions(const struct rewriter *r, const struct use *use, struct origin origin);
void put_lookup(struct rewriter *r, const char *pointer); // sets %wc_b, %wc_e and %wc_s
bool needs_lookup(struct rewriter *r, const struct ptx_insn *insn);
void put_bounds_update(struct rewriter *r, const struct ptx_insn *insn); // after the instruction
// Sets %wc_b and %wc_e around an object, as addresses of `space`.
void put_object_bounds(struct rewriter *r, struct site_object object, enum ptx_space space);

// The kernel parameter that the use's pointer comes from, whatever the path.
enum { NO_ROOT = -1 };
int root_of_use(struct rewriter *r, const struct use *use);

// access/index.c
struct scaled_index {
    const struct ptx_operand *operand;
    uint32_t scale;
    bool is_signed;
};
bool find_index(struct rewriter *r, const struct use *use, struct scaled_index *index);
bool is_provably_sound(struct rewriter *r, const struct use *use);

// calls.c
uint32_t add_site(struct rewriter *r, struct code_site site);
void put_context(struct rewriter *r); // sets %wc_table and %wc_tag
// Calls a function of the .ptx files with 64-bit arguments, which end in NULL. The same for
// results.
void put_support_call(struct rewriter *r, const char *name, const char *const *arguments,
                      const char *const *results);
void put_call(struct rewriter *r, const struct ptx_insn *insn);
void put_trap(struct rewriter *r, const struct ptx_insn *insn);
bool is_heap_function(const char *name);

// access/checks.c: the test of some accesses at once, and of one alone.
struct group {
    struct use first, lowest, highest, widest;
    int64_t low, high;  // the offsets that its uses cover
    int64_t aligned_at; // an offset that must be a multiple of `alignment`
    uint32_t alignment;
    // If the host prepares its test, the word for that. With an index, it needs no address.
    bool has_limit;
    uint64_t word;
    struct scaled_index index;
};
bool group_join(struct group *group, const struct use *use); // a zeroed one takes any
// access/limits.c: prepares the test of a complete group, if it can be.
void group_add_limit(struct rewriter *r, struct group *group);
void put_limit_test(struct rewriter *r, const struct group *group); // sets %wc_p if it fails
void put_group_test(struct rewriter *r, const struct group *group); // ors a failure into %wc_bad
void put_checked_insn(struct rewriter *r, const struct ptx_insn *insn);
// The address without its offset, in the use's own space.
void put_pointer(struct rewriter *r, const struct use *use, const char *result);
// Sets %wc_a, %wc_b and %wc_e. Returns whether they are final, rather than generic addresses that
// are to be judged by the origin's companions.
bool put_pointer_and_bounds(struct rewriter *r, const struct use *use);
void put_condition(struct rewriter *r, const struct ptx_insn *insn); // sets %wc_ok to its guard
void put_full_check(struct rewriter *r, const struct use *use); // clears %wc_ok if it is faulty
// Under %wc_ok. If that is clear but %wc_bad is set, its results are zero.
void put_skippable_insn(struct rewriter *r, const struct ptx_insn *insn);

// access/ends.c: checks a group by its ends, and leaves its sound offsets in %wc_from and %wc_to,
// with this number. The second clears %wc_ok for a use that lies outside them.
void put_group_ends(struct rewriter *r, const struct group *group, size_t number);
void put_group_member(struct rewriter *r, const struct group *group, size_t number,
                      const struct use *use);

// access/bulk.c: bulk and tensor copies, and the instructions on tensor maps.
void put_bulk_insn(struct rewriter *r, const struct ptx_insn *insn);

// access/products.c: the operands of wgmma. Faults are kept in registers until the function ends,
// since a branch among the products would make the assembler wait for each.
void put_product(struct rewriter *r, const struct ptx_insn *insn);
void put_product_report(struct rewriter *r);

// access/run.c: writes the instruction and perhaps some after it. Returns the last.
const struct ptx_insn *put_run(struct rewriter *r, const struct ptx_insn *first);

// filter/filter.c. The filter sets %wc_odd, or %wc_doubt to what __wc_touch gave, in a thread that
// makes its block suspect. Its other registers start with %wc_f. A guard is text, as in "@%p ".
void put_filter_registers(struct rewriter *r);
void put_filter_before(struct rewriter *r, const struct ptx_insn *insn, const char *guard);
void put_filter_after(struct rewriter *r, const struct ptx_insn *insn, const char *guard);
void put_filter_end(struct rewriter *r);
// The one use of an instruction, in the space that its variable has. False if it has none.
bool find_filtered_use(const struct ptx_insn *insn, struct use *use);
void put_address(struct rewriter *r, const struct use *use); // sets %wc_fa
// Sets %wc_fp to the guard, and for a generic address, only if that is in the space.
void put_space_test(struct rewriter *r, const struct use *use, enum ptx_space space,
                    const char *guard);

// filter/values.c: unwritten values, NaNs and divisors.
void values_analyse(struct rewriter *r);
void put_unwritten_start(struct rewriter *r);
void put_source_tests(struct rewriter *r, const struct ptx_insn *insn, const char *guard);
void put_result_tests(struct rewriter *r, const struct ptx_insn *insn, const char *guard);

// filter/cells.c: races and synchronisation.
void put_cells_start(struct rewriter *r);
void put_cells_before(struct rewriter *r, const struct ptx_insn *insn, const char *guard);
void put_cells_after(struct rewriter *r, const struct ptx_insn *insn, const char *guard);

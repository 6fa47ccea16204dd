// module.h: a parsed PTX module. Everything in it lives until it is destroyed, and is immutable
// but for the parsing of deferred functions.
#pragma once

#include "base/err.h"
#include "base/map.h"
#include "base/vec.h"
#include "ptx/isa.h"

enum { PTX_NEWEST_MAJOR = 9, PTX_MAX_TYPES = 4, PTX_MAX_QUALIFIERS = 3, PTX_NO_REGISTER = -1 };

enum ptx_symbol_kind { SYMBOL_UNDEFINED, SYMBOL_VARIABLE, SYMBOL_FUNCTION, SYMBOL_LABEL };

// From the weakest claim on a name to the strongest.
enum ptx_linkage { LINKAGE_PRIVATE, LINKAGE_WEAK, LINKAGE_COMMON, LINKAGE_VISIBLE };

// A reference from initialised data or a debug section to a symbol's address.
struct ptx_relocation {
    uint64_t offset;
    const struct ptx_symbol *symbol;
    int64_t addend;
    uint8_t size;
    uint8_t shift; // in bytes, for data that takes one byte of an address at a time
    bool generic;
};

struct ptx_data {
    VEC(uint8_t) bytes;
    VEC(struct ptx_relocation) relocations; // by offset
};

struct ptx_variable {
    const char *name;
    enum ptx_space space;
    enum ptx_type type; // of its elements
    uint64_t size;
    uint32_t align;
    uint32_t index; // in the module's list; after linking, in the linked module's
    bool is_extern, is_managed;
    bool is_superseded;               // by another unit's definition
    bool is_signature;                // a parameter or result of `owner`, rather than of a call
    const struct ptx_function *owner; // NULL at module level
    struct ptx_data initial;          // the rest is zero
};

struct ptx_symbol {
    const char *name;
    enum ptx_symbol_kind kind;
    struct ptx_variable *variable;
    struct ptx_function *function;          // itself, or the function that a code label is in
    const struct ptx_data *section;         // the debug section that a data label is in
    uint64_t position;                      // a label's instruction index or section offset
    VEC(const struct ptx_symbol *) targets; // of a label that names a list of branch targets
    enum ptx_linkage linkage;
};

enum ptx_operand_kind {
    OPERAND_SINK, // the unwanted result, written _
    OPERAND_REGISTER,
    OPERAND_SPECIAL,
    OPERAND_INTEGER,
    OPERAND_F32,
    OPERAND_F64,
    OPERAND_SYMBOL,
    OPERAND_LIST, // {a, b} or (a, b) or a|b
};

struct ptx_operand {
    enum ptx_operand_kind kind : 8;
    bool negated;      // !p, or -a in vmad
    bool is_address;   // [base + value]
    uint8_t axis;      // of %tid and its like
    uint8_t part_bits; // 8 or 16 for a register with a selector, as in %r1.b3210 or %r1.h0
    uint16_t count;    // of a list, or of a selector's digits
    uint16_t parts;    // a selector's digits, four bits each
    int64_t value;     // a literal's bits, or the offset from a register or symbol
    union {
        int32_t reg;
        enum ptx_special special;
        const struct ptx_symbol *symbol;
        const struct ptx_operand *items;
    };
};

// A place in the source. Inlined code has the place of its call as `caller`.
struct ptx_location {
    uint32_t file, line, column;
    const struct ptx_symbol *function_name; // a label in .debug_str, for inlined code
    int64_t name_offset;
    const struct ptx_location *caller;
};

struct ptx_insn {
    ptx_modifiers modifiers;
    enum ptx_opcode opcode : 8; // OP_UNKNOWN unless the CPU engine knows every part of it
    enum ptx_opcode row : 8;    // of the instruction table; OP_UNKNOWN only if it has none
    enum ptx_space space : 8;
    enum ptx_space source_space : 8; // the second that a copy names
    uint8_t types[PTX_MAX_TYPES];
    uint8_t qualifiers[PTX_MAX_QUALIFIERS]; // layouts and their like, as written
    uint16_t shape[3];                      // of a matrix: m, n and k
    uint8_t operand_count;
    bool guard_negated;
    int32_t guard; // a predicate register, or PTX_NO_REGISTER
    uint32_t text_length;
    const char *text; // as written, without the guard
    const struct ptx_operand *operands;
    const struct ptx_location *location; // NULL without line information
};

struct ptx_register {
    const char *name;
    enum ptx_type type;
};

struct ptx_function {
    const char *name;
    const char *text;              // in its unit's, from just after .entry or .func
    const struct ptx_module *unit; // whose files and sections describe it
    uint32_t index;                // in the module's list; after linking, in the linked module's
    bool is_kernel, has_body;
    bool is_superseded;           // by another unit's definition
    uint32_t max_threads;         // from .maxntid; 0 if there is none
    uint32_t required_block[3];   // from .reqntid
    uint32_t required_cluster[3]; // from .reqnctapercluster
    uint32_t max_cluster_size;    // from .maxclusterrank
    bool needs_cluster;           // its launch must give one
    bool counts_clusters;         // its grid does, rather than blocks
    bool is_deferred;             // it, or what it calls, may be unparsed
    const char *unparsed_body;
    VEC(struct ptx_variable *) results, parameters, variables;
    VEC(struct ptx_register) registers; // only those that are used
    VEC(struct ptx_insn) insns;
};

struct ptx_file {
    uint32_t number;
    const char *path;
};

// A linked module has no text, files or sections of its own; its units do.
struct ptx_module {
    VEC(struct ptx_module *) units; // a module that was not linked is its own only unit
    struct arena arena;
    const char *text;
    unsigned major, minor; // of the PTX language
    unsigned architecture; // 80 for sm_80
    VEC(struct ptx_function *) functions;
    VEC(struct ptx_variable *) variables;
    VEC(struct ptx_file) files;
    VEC(struct ptx_symbol *) all_symbols;
    struct map symbols;     // module-level names and labels, to struct ptx_symbol
    struct map sections;    // ".debug_info" and its like, to struct ptx_data
    struct err *late_error; // from a deferred function
};

// Copies the text. An instruction that is not in the tables is no error here: it becomes
// OP_UNKNOWN, so that the rest of the module stays usable.
struct err *ptx_parse(const char *text, size_t length, struct ptx_module **ret);
// Likewise, but leaves out what only a debugger reads, and defers functions until they are
// required. The .local and .param variables of a deferred body are in its function's list but not
// in the module's.
struct err *ptx_parse_lazily(const char *text, size_t length, struct ptx_module **ret);
// Parses a function and all that it can lead to. Returns false if the module has a `late_error`.
// If the function is deferred, nothing else may be using the module.
bool ptx_require_function(struct ptx_module *module, struct ptx_function *function);
// The same for the functions whose addresses variables start with.
void ptx_require_initial_values(struct ptx_module *module);
void ptx_module_destroy(struct ptx_module *module);

const struct ptx_symbol *ptx_find_symbol(const struct ptx_module *module, const char *name);
const char *ptx_file_path(const struct ptx_module *module, uint32_t number);

// The letter of the instruction table that describes this operand.
char ptx_operand_role(const struct ptx_insn *insn, unsigned index);

// A list's items, or any other operand as a list of one.
struct ptx_operand_list {
    const struct ptx_operand *items;
    size_t count;
};

static inline struct ptx_operand_list ptx_items(const struct ptx_operand *operand) {
    if (operand->kind == OPERAND_LIST)
        return (struct ptx_operand_list){operand->items, operand->count};
    return (struct ptx_operand_list){operand, 1};
}

static inline const struct ptx_variable *ptx_operand_variable(const struct ptx_operand *operand) {
    return operand->kind == OPERAND_SYMBOL ? operand->symbol->variable : NULL;
}

static inline bool ptx_has(const struct ptx_insn *insn, ptx_modifiers any_of) {
    return (insn->modifiers & any_of) != 0;
}

// The lowest-numbered modifier that the instruction has out of a set; MODIFIER_COUNT if none.
static inline enum ptx_modifier ptx_which(const struct ptx_insn *insn, ptx_modifiers set) {
    ptx_modifiers found = (insn->modifiers & set) | (ptx_modifiers)1 << MODIFIER_COUNT;
    uint64_t low = (uint64_t)found;
    return low ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(found >> 64));
}

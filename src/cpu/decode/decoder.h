// decoder.h: the state and helpers shared by the parts of the decoder. Private to this folder.
//
// Operations are first emitted over numbered values; rows.c then gives each value its rows.
#pragma once

#include "cpu/module.h"
#include "cpu/vector/vector.h"
#include "ptx/analysis/definitions.h"
#include "ptx/analysis/origin.h"
#include "ptx/analysis/uses.h"

typedef uint32_t value_id; // a PTX register's value has the register's number

struct value {
    enum width width;
    bool is_constant;
    uint64_t constant;
};

struct value_list {
    value_id items[32];
    size_t count;
};

// What a selection needs to confirm its load; see speculation.c.
struct speculation {
    value_id has_loaded;
    struct op confirm; // has no handler until the load has been decoded
};

struct decoder {
    struct module *module;
    const struct ptx_function *function;
    const struct vector_set *vector;
    struct program *program;
    struct cfg cfg;
    struct depot depot;
    struct origins origins;
    struct uses uses;

    VEC(struct value) values;
    struct map constants;
    value_id *companions;   // by register; 0 until made
    value_id *upper_halves; // likewise, of 128-bit registers
    value_id carry;
    const struct ptx_insn **definitions; // by register; NULL unless it has just one
    bool *is_decoded;                  // by instruction: ahead of its place, or as part of another
    const struct ptx_insn **indexings; // by access, the multiplication that it takes over
    bool takes_local_address;
    uint32_t *product_registers; // by register, its place in the frame's table plus one; or NULL
    uint32_t product_table;      // where that is
    struct map whole_variables;  // a frame's variable, to its object for direct access
    struct speculation *speculations; // by selection

    const struct ptx_insn *insn;
    const char *problem; // why `insn` cannot be decoded
};

// operands.c
value_id value_temporary(struct decoder *d, enum width width);
value_id value_constant(struct decoder *d, enum width width, uint64_t bits);
value_id value_of_source(struct decoder *d, const struct ptx_operand *operand, enum ptx_type type);
value_id value_of_result(struct decoder *d, const struct ptx_operand *operand, enum ptx_type type);
value_id value_of_piece(struct decoder *d, const struct depot_piece *piece, int64_t offset);
value_id value_of_origin(struct decoder *d, struct origin origin);
value_id value_negated(struct decoder *d, value_id predicate);
// The lower and upper half of a 128-bit register, or a list of two 64-bit operands.
void values_of_halves(struct decoder *d, const struct ptx_operand *operand, bool is_result,
                      value_id halves[2]);
void add_result(struct decoder *d, struct op *op, value_id value);
void add_source(struct decoder *d, struct op *op, value_id value);
void add_results(struct decoder *d, struct op *op, const struct ptx_operand *operand,
                 enum ptx_type type);
void emit(struct decoder *d, struct op op);
// Emits an operation with more operands than one can hold; see cpu/exec/wide.h.
void emit_wide(struct decoder *d, struct op op, const struct value_list *results,
               const struct value_list *sources);
void list_add(struct decoder *d, struct value_list *list, value_id value, enum width width);
// Adds the operand's first `count` items, which must be there and have the width of `type`.
void list_operand(struct decoder *d, struct value_list *list, unsigned operand, size_t count,
                  enum ptx_type type);
void refuse(struct decoder *d, const char *problem);

// frame.c
void lay_out_frame(struct decoder *d);
struct object *whole_variable(struct decoder *d, const struct ptx_variable *variable);
struct row_span variable_span(struct decoder *d, const struct ptx_variable *variable);
size_t parameter_index(const struct ptx_variable *variable);

// arithmetic.c
void decode_arithmetic(struct decoder *d);
// Emits a step that the PTX does not spell out. Unused sources are 0.
value_id emit_step(struct decoder *d, enum ptx_opcode opcode, enum ptx_type type, enum op_role role,
                   value_id result, const value_id sources[3]);
void emit_companions(struct decoder *d);

// memory.c
void decode_memory(struct decoder *d);
// Adds the registers that a load fills, or the values that a store writes.
void add_data(struct decoder *d, struct op *op, bool is_load);
struct op memory_op(struct decoder *d, const struct ptx_operand *address, enum ptx_space space,
                    unsigned element_size, unsigned count);

// uniform.c, indexing.c. Call in this order, for a kernel, before any instruction is decoded.
void hoist_uniform_values(struct decoder *d);
void find_indexed_accesses(struct decoder *d);

// speculation.c
void begin_speculations(struct decoder *d);
void note_speculation(struct decoder *d, struct op *load);
void emit_confirmations(struct decoder *d);

// matrix.c, texture.c
void decode_matrix(struct decoder *d);
void decode_texture(struct decoder *d);

// async/. The last two are for the registers that wgmma works on: call the first before any
// instruction is decoded, and the second before each.
void decode_async(struct decoder *d);
void decode_bulk(struct decoder *d);
void decode_warpgroup(struct decoder *d);
struct op mbarrier_op(struct decoder *d, const struct ptx_operand *address, op_handler *run);
void find_product_registers(struct decoder *d);
void emit_register_use(struct decoder *d);

// control.c
void decode_control(struct decoder *d);

// rows.c. `run_starts` marks the operations that can be jumped to.
void assign_rows(struct decoder *d, const bool *run_starts);

static inline enum width width_of_type(enum ptx_type type) {
    return type == PTX_PRED ? WIDTH_PREDICATE : ptx_bytes(type) > 4 ? WIDTH_64 : WIDTH_32;
}

static inline uint32_t insn_index(const struct decoder *d) {
    return (uint32_t)(d->insn - d->function->insns.items);
}

static inline unsigned vector_length(const struct ptx_insn *insn) {
    return ptx_has(insn, MOD(V8)) ? 8 : ptx_has(insn, MOD(V4)) ? 4 : ptx_has(insn, MOD(V2)) ? 2 : 1;
}

#define UNSUPPORTED_FORM "this form of the instruction is not supported"

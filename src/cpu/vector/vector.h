// vector.h: handlers that work on a whole warp at a time.
//
// The sources in this folder are compiled for AVX-512, for AVX2 and for any x86-64 processor, and
// one set is chosen at run time. They are plain loops over lanes that the compiler vectorises.
#pragma once

#include "cpu/program.h"

#define TYPE_BIT(type) (UINT32_C(1) << PTX_##type)

// A fast version of an instruction with exactly these modifiers and register widths.
struct vector_form {
    enum ptx_opcode opcode;
    uint32_t first_types, second_types; // sets of TYPE_BIT
    ptx_modifiers modifiers;
    uint8_t widths[5]; // of the result, then of each source
    uint8_t source_count;
    op_handler *run;
};

struct vector_set {
    const struct vector_form *forms[3]; // each ends in OP_UNKNOWN
    op_handler *load, *store, *atomic;
    op_handler *(*refine_handler)(const struct op *op); // a faster one for these operands, if any
    op_handler *load_frame, *store_frame; // op->local at op->offset, which is in bounds
    op_handler *load_parameter, *thread_index, *uniform_special;
    op_handler *either_origin; // whichever of two sources is a device address, if only one is
    op_handler *pack_words, *unpack_words, *pack_halves, *unpack_halves;
    op_handler *multiply_matrices, *fragment_address, *spread_matrix, *fetch_texture, *shuffle,
        *vote;
};

// Honours WARPCHECK_PORTABLE and WARPCHECK_NO_AVX512, with which tests run the narrower sets.
const struct vector_set *vector_set(void);

// scalar.h: what each arithmetic instruction does to one lane, for every type and modifier.
// This is the definition; the vector handlers are faster versions of its common cases.
#pragma once

#include "cpu/program.h"

// Sources may have loose bits above their type. Results are extended to 64 bits as their type
// says. A carry is the last source and the second result.
struct scalar {
    const struct ptx_insn *insn;
    enum ptx_type type;
    uint64_t in[MAX_SOURCES];
    uint64_t second;
};
typedef uint64_t scalar_function(struct scalar *s);

// NULL if the instruction's opcode does not exist for its types. Directed rounding of f32 and f64
// arithmetic is left to the processor's rounding mode, which exec_rounded sets.
scalar_function *scalar_lookup(const struct ptx_insn *insn);
scalar_function *scalar_lookup_integer(const struct ptx_insn *insn);
scalar_function *scalar_lookup_float(const struct ptx_insn *insn);
scalar_function scalar_convert, scalar_convert_and_pack, scalar_set, scalar_setp, scalar_slct,
    scalar_video;
// Whether two integers pass the instruction's comparison.
bool scalar_integers_pass(const struct ptx_insn *insn, int64_t a, int64_t b);

// exec_scalar runs op->scalar on each lane; exec_rounded runs op->inner under the instruction's
// rounding mode.
op_handler exec_scalar, exec_rounded, exec_pack, exec_unpack;

uint64_t float_atomic_add(enum ptx_type type, uint64_t a, uint64_t b, bool is_global);

static inline uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static inline uint64_t extend_bits(uint64_t value, unsigned bits, bool is_signed) {
    value <<= 64 - bits;
    return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

static inline uint64_t extend(enum ptx_type type, uint64_t value) {
    return extend_bits(value, 8 * ptx_bytes(type), ptx_is_signed(type));
}

// Wide enough to hold a value of any integer type.
static inline __int128 integer_value(enum ptx_type type, uint64_t bits) {
    return ptx_is_signed(type) ? (__int128)(int64_t)extend(type, bits)
                               : (__int128)extend(type, bits);
}

static inline bool integer_less(enum ptx_type type, uint64_t a, uint64_t b) {
    return integer_value(type, a) < integer_value(type, b);
}

static inline uint64_t saturate(enum ptx_type type, __int128 value) {
    __int128 top = low_bits(ptx_bits(type) - ptx_is_signed(type));
    __int128 bottom = ptx_is_signed(type) ? -top - 1 : 0;
    return (uint64_t)MAX(MIN(value, top), bottom);
}

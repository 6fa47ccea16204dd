// origin.h: works out where each pointer came from, so that an access can be held to that object
// even when its address lands in another.
//
// An origin is the pointer's value before any arithmetic: a variable's address, or a 64-bit value
// that was loaded. PTX does not say which loaded values are pointers, so that is left to run time:
// an origin that points at no object constrains nothing.
#pragma once

#include "ptx/analysis/cfg.h"
#include "ptx/analysis/depot.h"

enum origin_kind {
    ORIGIN_PENDING,    // no definition seen yet
    ORIGIN_NONE,       // not derived from a pointer; adding it to one keeps that one's origin
    ORIGIN_VARIABLE,   // `variable`
    ORIGIN_REGISTER,   // the value of `reg`, which is set once
    ORIGIN_TRACKED,    // varies; the engine keeps a companion of `reg` up to date
    ORIGIN_DIFFERENCE, // may hold a pointer's negative, so a sum with it could point anywhere
};

struct origin {
    enum origin_kind kind;
    bool is_uniform; // the same for every thread of a warp
    int32_t reg;
    const struct ptx_variable *variable;
};

// How an instruction's result gets its origin.
enum origin_rule {
    RULE_COPY,   // from `a`
    RULE_SELF,   // the result is its own origin
    RULE_EITHER, // from whichever of `a` and `b` is a pointer at run time, if only one is
    RULE_SELECT, // from `a` or `b`, as the instruction's predicate says
};

struct origin_step {
    enum origin_rule rule;
    struct origin a, b;
};

struct origins {
    const struct ptx_function *function;
    const struct depot *depot;
    struct origin *of_register;
    bool *needs_companion; // by register: it is tracked, and some address depends on that
};

void origins_init(struct origins *origins, const struct ptx_function *function,
                  const struct cfg *cfg, const struct depot *depot);
void origins_deinit(struct origins *origins);

struct origin origin_of(const struct origins *origins, const struct ptx_operand *operand);
struct origin_step origin_step(const struct origins *origins, const struct ptx_insn *insn,
                               int32_t result);

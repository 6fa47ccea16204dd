#include "debug/condition.h"

#include "cpu/exec/floats.h"
#include "debug/view.h"

enum { STACK_SIZE = 64 };

// conditions.py lists these in the same order.
// clang-format off
enum bytecode {
    BC_CONST, BC_REG, BC_DUP, BC_GOTO,
    BC_END, BC_POP, BC_IF_GOTO, BC_REF, BC_EXT, BC_ZERO_EXT, BC_LOG_NOT,
    BC_FROM_FLOAT, BC_FROM_INTEGER, BC_ROUND, BC_BIT_NOT,
    BC_SWAP, BC_ADD, BC_SUB, BC_MUL, BC_DIV_SIGNED, BC_DIV_UNSIGNED, BC_REM_SIGNED, BC_REM_UNSIGNED,
    BC_LSH, BC_RSH_SIGNED, BC_RSH_UNSIGNED, BC_BIT_AND, BC_BIT_OR, BC_BIT_XOR,
    BC_EQUAL, BC_LESS_SIGNED, BC_LESS_UNSIGNED,
    BC_FLOAT_ADD, BC_FLOAT_SUB, BC_FLOAT_MUL, BC_FLOAT_DIV, BC_FLOAT_EQUAL, BC_FLOAT_LESS, BC_FLOAT_AT_MOST,
};
// clang-format on

// A float is on the stack as a double. An operand of BC_FROM_FLOAT indexes these.
static const enum ptx_type FLOATS[] = {PTX_F16, PTX_BF16, PTX_F32, PTX_F64};

static double as_double(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint64_t as_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double decode(enum ptx_type type, uint64_t bits) {
    float single = 0;
    memcpy(&single, &bits, sizeof single);
    return type == PTX_F32 ? single : float_decode(type, bits);
}

static bool combine(enum bytecode operation, uint64_t *left, uint64_t b) {
    uint64_t a = *left;
    if (operation >= BC_DIV_SIGNED && operation <= BC_REM_UNSIGNED && (!b || b == UINT64_MAX))
        return false;
    switch (operation) {
    case BC_ADD: *left = a + b; break;
    case BC_SUB: *left = a - b; break;
    case BC_MUL: *left = a * b; break;
    case BC_DIV_SIGNED: *left = (uint64_t)((int64_t)a / (int64_t)b); break;
    case BC_DIV_UNSIGNED: *left = a / b; break;
    case BC_REM_SIGNED: *left = (uint64_t)((int64_t)a % (int64_t)b); break;
    case BC_REM_UNSIGNED: *left = a % b; break;
    case BC_LSH: *left = a << (b & 63); return b < 64;
    case BC_RSH_SIGNED: *left = (uint64_t)((int64_t)a >> (b & 63)); return b < 64;
    case BC_RSH_UNSIGNED: *left = a >> (b & 63); return b < 64;
    case BC_BIT_AND: *left = a & b; break;
    case BC_BIT_OR: *left = a | b; break;
    case BC_BIT_XOR: *left = a ^ b; break;
    case BC_EQUAL: *left = a == b; break;
    case BC_LESS_SIGNED: *left = (int64_t)a < (int64_t)b; break;
    case BC_LESS_UNSIGNED: *left = a < b; break;
    case BC_FLOAT_ADD: *left = as_bits(as_double(a) + as_double(b)); break;
    case BC_FLOAT_SUB: *left = as_bits(as_double(a) - as_double(b)); break;
    case BC_FLOAT_MUL: *left = as_bits(as_double(a) * as_double(b)); break;
    case BC_FLOAT_DIV: *left = as_bits(as_double(a) / as_double(b)); break;
    case BC_FLOAT_EQUAL: *left = as_double(a) == as_double(b); break;
    case BC_FLOAT_LESS: *left = as_double(a) < as_double(b); break;
    case BC_FLOAT_AT_MOST: *left = as_double(a) <= as_double(b); break;
    default: return false;
    }
    return true;
}

static bool transform(enum bytecode operation, uint64_t operand, struct thread thread,
                      uint64_t *top) {
    unsigned unused_bits = (64 - operand) & 63;
    switch (operation) {
    case BC_REF: return operand <= sizeof *top && view_peek(thread, *top, operand, top);
    case BC_EXT: *top = (uint64_t)((int64_t)(*top << unused_bits) >> unused_bits); break;
    case BC_ZERO_EXT: *top = *top << unused_bits >> unused_bits; break;
    case BC_LOG_NOT: *top = !*top; break;
    case BC_FROM_FLOAT: *top = as_bits(decode(FLOATS[operand % COUNT_OF(FLOATS)], *top)); break;
    case BC_FROM_INTEGER: *top = as_bits(operand ? (double)(int64_t)*top : (double)*top); break;
    case BC_ROUND: *top = as_bits((float)as_double(*top)); break;
    default: *top = ~*top;
    }
    return true;
}

bool condition_may_hold(struct condition condition, struct thread thread) {
    // Two spare places underneath let each step name its operands before the depth is checked. It
    // is static because clearing it would take longer than most conditions do.
    static uint64_t stack[STACK_SIZE];
    uint64_t *top = stack + 1;
    for (size_t at = 0; at + 1 < condition.length && top > stack && top < stack + STACK_SIZE - 1;) {
        enum bytecode operation = (enum bytecode)condition.code[at];
        uint64_t operand = condition.code[at + 1], held = *top;
        at += 2;
        switch (operation) {
        case BC_CONST: *++top = operand; break;
        case BC_REG: *++top = RECORD_ADDRESS(0, 0); break;
        case BC_DUP: *++top = held; break;
        case BC_GOTO: at = MAX(at, 2 * operand); break;
        case BC_IF_GOTO: at = *top-- ? MAX(at, 2 * operand) : at; break;
        case BC_POP: top--; break;
        case BC_SWAP:
            *top = top[-1];
            top[-1] = held;
            break;
        case BC_END:
            // Each part of a conjunction ends so.
            if (!*top--)
                return false;
            break;
        case BC_REF ... BC_BIT_NOT:
            if (!transform(operation, operand, thread, top))
                return true;
            break;
        default:
            if (!combine(operation, --top, held))
                return true;
        }
    }
    return true;
}

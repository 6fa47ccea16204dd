// program.h: a PTX function decoded into operations on whole warps. Immutable once decoded.
//
// A frame is a run of 128-byte rows. A 32-bit register is one row with a word per lane, a 64-bit
// register is two rows, and a predicate is the first word of a row with a bit per lane. Constants
// have rows too, so that an operand is always just an offset into the frame. Local memory comes
// first in the frame, interleaved as on hardware: word w of every lane is row w.
#pragma once

#include "cpu/memory/memory.h"
#include "ptx/module.h"

enum { WARP_SIZE = 32, HALF_WARP = WARP_SIZE / 2, ROW_BYTES = 4 * WARP_SIZE };
enum { MAX_RESULTS = 4, MAX_SOURCES = 7 };
#define ALL_LANES UINT32_MAX

#define EACH_BIT(index, mask)                                                   \
    for (uint32_t index##_left = (mask), index;                                 \
         index##_left && (index = (uint32_t)__builtin_ctz(index##_left), true); \
         index##_left &= index##_left - 1)
#define EACH_LANE(lane) for (unsigned lane = 0; lane < WARP_SIZE; lane++)

struct op;
struct scalar;
struct warp;

// Runs one operation for the warp's active lanes. Returns the next, or NULL if the warp must rest.
typedef const struct op *op_handler(const struct op *op, struct warp *warp);

enum width {
    WIDTH_PREDICATE = 0,
    WIDTH_32 = 4,
    WIDTH_64 = 8
}; // narrower values have loose high bits

enum op_role {
    ROLE_INSTRUCTION, // does what `insn` says
    ROLE_COPY,        // moves or inverts its one source
    ROLE_SELECT,      // takes its first source or its second, as the third says
    ROLE_COMPUTE,     // a step of `insn` that mixes its sources
    ROLE_BOOKKEEPING, // the engine's own; its result is always meaningful
    ROLE_BUILTIN,     // a call of printf, malloc or the like
    ROLE_BRANCH,      // its one source decides where lanes go
    ROLE_PRODUCT,     // of matrices
};

// How an access reaches memory. An asynchronous one belongs to its warp's current ticket.
enum route { ROUTE_DIRECT, ROUTE_MAP_PROXY, ROUTE_ASYNC, ROUTE_ASYNC_PROXY };

enum op_flag {
    OP_CLOBBERS = 1 << 0,       // no other lane needs the result's register, so no blend is needed
    OP_ENDS_RUN = 1 << 1,       // other lanes of the warp may run before the next operation
    OP_HAS_ORIGIN = 1 << 2,     // an access whose second source is its pointer's origin...
    OP_UNIFORM_ORIGIN = 1 << 3, // ...which is the same in every lane
    OP_SIGN_EXTENDS = 1 << 4,
    OP_POLLS = 1 << 5,       // a load that is retried until its value will do
    OP_SPECULATIVE = 1 << 6, // a load that counts as a read only if a later operation says so
    OP_RESULT_UNUSED = 1 << 7,
};

enum ordering {
    ORDER_STRONG = 1 << 0, // volatile, relaxed or stronger
    ORDER_VOLATILE = 1 << 1,
    ORDER_ACQUIRE = 1 << 2,
    ORDER_RELEASE = 1 << 3,
    ORDER_BLOCK_SCOPE = 1 << 4,
    ORDER_SYSTEM_SCOPE = 1 << 5,
    ORDER_CLUSTER_SCOPE = 1 << 6,
};

enum { SOURCE_ADDRESS, SOURCE_ORIGIN, SOURCE_VALUES }; // the sources of a memory operation

struct op {
    op_handler *run;
    uint32_t results[MAX_RESULTS], sources[MAX_SOURCES];
    uint8_t result_widths[MAX_RESULTS], source_widths[MAX_SOURCES];
    uint8_t result_count, source_count;
    uint8_t role : 5, route : 2, is_on_mbarrier : 1, flags;
    uint8_t space, ordering, element_size, size; // of an access
    // If not 0, the address source is an index of elements of this size, from the origin.
    uint8_t index_scale : 7, index_is_signed : 1;
    union {
        int64_t offset;
        const struct op *otherwise; // of a branch
        uint64_t (*scalar)(struct scalar *);
    };
    union {
        const struct op *target;
        const struct op **targets; // of a switch; `offset` counts them
        op_handler *inner;         // run under another rounding mode, or after a test
        struct object *local;      // accessed directly, at `offset`
        const struct call *call;
        const struct fragment *fragment; // whose addresses it computes
        const struct product *product;   // of matrices
        const struct register_use *use;  // of the registers that wgmma works on
        const char *problem;             // why it cannot run
    };
    const struct ptx_insn *insn; // may be NULL for a jump that the source does not have
};

static inline bool op_is_async(const struct op *op) {
    return op->route >= ROUTE_ASYNC;
}

struct row_span {
    uint32_t offset, size; // in bytes of the frame
};

struct call {
    const struct ptx_function *callee; // NULL for a call through a pointer
    struct row_span *arguments, *results;
    uint32_t argument_count, result_count;
};

struct constant {
    uint32_t offset;
    enum width width;
    uint64_t value;
};

struct register_row {
    uint32_t offset;
    enum width width;
};

struct program {
    uint32_t id; // dense, across all modules
    struct module *module;
    const struct ptx_function *function;
    struct arena arena;
    VEC(struct op) ops;
    VEC(struct constant) constants;
    VEC(struct object) locals;      // in the order of the addresses that a call gives them
    VEC(struct row_span) steering;  // the registers that can affect control flow
    struct call signature;          // where the function's own parameters and results are
    struct register_row *registers; // by number; only with probes
    uint32_t local_bytes;           // per thread
    uint32_t frame_bytes;
};

// What a debugger adds to every function that is decoded. Each register then keeps a row of its
// own.
struct probes {
    op_handler *before_instruction; // its operation's `offset` is the instruction's index
    // Whether other warps get a turn before this instruction.
    bool (*starts_statement)(struct module *module, const struct ptx_function *function,
                             size_t index);
};
extern const struct probes *program_probes;

struct program *program_decode(struct module *module, const struct ptx_function *function);

// traces.h: the footprint of some work: bytes of global memory that it is certain to have used.
#pragma once

#include "base/ordered.h"
#include "base/vec.h"

// Two uses conflict just if their kinds make a write together.
enum trace_kind { TRACE_READ = 1, TRACE_ATOMIC = 2, TRACE_WRITE = 3 };

// `count` runs of `size` bytes, `stride` apart.
struct stripes {
    uint64_t start, size, stride, count;
};

// One kind of use of one object, from one place.
struct trace {
    enum trace_kind kind;
    const struct site *site; // NULL unless the work has PTX
    struct range extent;
    bool is_constant; // every word that it writes is `value`
    uint64_t value;
    VEC(struct stripes) stripes; // by address, each ending before the next starts
    struct probe_set *probes;    // in place of those, until they are needed
};

struct trace_set {
    unsigned users;
    VEC(struct trace) traces;
};

struct trace_set *trace_set_create(void);
void trace_set_release(struct trace_set *footprint); // NULL is ignored
void trace_set_add_stripes(struct trace_set *footprint, enum trace_kind kind,
                           struct stripes stripes);
// For some of the probes of machine/layout.h in an object, by a flag for each; NULL for all.
void trace_set_add_probes(struct trace_set *footprint, enum trace_kind kind, struct range object,
                          const uint8_t *is_hit);

// Adds bytes above all that the trace has.
void trace_append(struct trace *trace, struct range run);
// An address that both have, or 0.
uint64_t traces_meet(struct trace *a, struct trace *b);

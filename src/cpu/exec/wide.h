// wide.h: operations with more operands than a struct op holds.
//
// The rest are in the operations that follow, which never run; `offset` counts them all. A result
// may share its row with a source, so a handler reads every source before it writes.
#pragma once

#include "cpu/program.h"

static inline uint32_t wide_source(const struct op *op, unsigned index) {
    return op[index / MAX_SOURCES].sources[index % MAX_SOURCES];
}

static inline uint32_t wide_result(const struct op *op, unsigned index) {
    return op[index / MAX_RESULTS].results[index % MAX_RESULTS];
}

static inline const struct op *wide_end(const struct op *op) {
    return op + op->offset;
}

// copy.h: the runtime's ways of describing a copy, which its graph nodes use too.
#pragma once

#include "api/memory/copy.h"

status describe_flat_copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                          struct copy *copy);
status describe_block_copy(const struct cudaMemcpy3DParms *parameters, struct copy *copy);

struct symbol_copy {
    const void *symbol, *other;
    size_t size, offset;
    enum cudaMemcpyKind kind;
    bool is_to_symbol;
};
status describe_symbol_copy(struct symbol_copy given, struct copy *copy);

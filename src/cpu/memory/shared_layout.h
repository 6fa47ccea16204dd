// shared_layout.h: where a launch's shared variables lie.
//
// Most modules give each variable a slot of its own; see address.h. But wgmma's descriptors,
// swizzles and clusters depend on the bits of an address, so a module that may use them gets
// hardware's flat layout, and only pointers' origins tell its variables apart.
#pragma once

#include "cpu/machine.h"

enum { RANK_SHIFT = 24 };

bool shared_layout_must_be_flat(const struct ptx_module *ptx);

// The launch must have its cluster's size.
void shared_layout_begin(struct launch *launch);
void shared_layout_end(struct launch *launch);

// The variable that holds an address of the flat layout, or else the last before it.
static inline struct object *flat_object_at(const struct launch *launch, uint64_t address) {
    uint32_t rank = (uint32_t)address >> RANK_SHIFT;
    if (rank >= launch->cluster_size)
        return NULL;
    struct object *object = launch->flat_shared + (rank + 1) * launch->flat_count - 1;
    while (object->base > address)
        object--;
    return object;
}

static inline struct block *owner_of_shared(const struct block *block,
                                            const struct object *object) {
    return block->launch->cluster_size > 1
               ? block->first->peers[(uint32_t)object->base >> RANK_SHIFT]
               : (struct block *)block;
}

// A variable's generic address in the flat layout.
uint64_t flat_address_of(const struct block *block, uint32_t slot);

// Gives that, for the slot in the op's offset, plus its one source.
op_handler exec_flat_address;

// depot.h: splits a function's local memory into the objects that it holds.
//
// The compiler packs all locals into one array, the depot, and takes the address of each as the
// stack pointer plus a constant. Those constants are the only sign of where one object ends and
// the next begins, unless -G describes the variables.
#pragma once

#include "ptx/source.h"

struct depot_piece {
    const struct ptx_variable *storage;
    uint64_t offset, size;
    const char *name; // NULL if unknown
};

struct depot {
    const struct ptx_variable **stack_pointers; // by register: the depot it points to, or NULL
    VEC(struct depot_piece) pieces;             // of every variable in the function's frame
};

void depot_init(struct depot *depot, const struct source_map *map,
                const struct ptx_function *function);
void depot_deinit(struct depot *depot);

// If the instruction adds a constant to a stack pointer, the piece whose address that gives.
const struct depot_piece *depot_piece_taken(const struct depot *depot, const struct ptx_insn *insn);
const struct depot_piece *depot_piece_at(const struct depot *depot,
                                         const struct ptx_variable *storage, uint64_t offset);

// Where a piece starts in its slot of addresses, so that it is as aligned as on hardware.
static inline uint64_t depot_piece_misalignment(const struct depot_piece *piece) {
    enum { STACK_ALIGNMENT = 256 };
    return piece->offset % STACK_ALIGNMENT;
}

// Whether each call of the function has its own copy of the variable, for each thread.
static inline bool depot_is_in_frame(const struct ptx_variable *variable) {
    if (variable->space == SPACE_PARAM)
        return variable->owner && !(variable->is_signature && variable->owner->is_kernel);
    return variable->space == SPACE_LOCAL && variable->owner;
}

// warpgroup.h: wgmma's operands in shared memory, and the registers that it works on.
//
// A matrix there is made of tiles of eight rows of 16 bytes. Each is just one register of an mma's
// fragment, so a wgmma is decoded into loads of tiles and products of eight columns each.
#pragma once

#include "cpu/machine.h"

// Which tile of a descriptor's matrix: along its rows or columns, and along the sum.
static inline int64_t tile_selector(unsigned outer, unsigned inner, bool is_first,
                                    bool is_transposed) {
    return outer << 4 | inner << 2 | (unsigned)is_first << 1 | is_transposed;
}

// From a descriptor, each lane's address in the tile that the offset selects, and their origin.
// Of the first factor, each warp has its own 16 rows.
op_handler exec_tile_address;

// What an instruction does with registers that some wgmma of its function works on. Each has a
// place in a table in the frame, which says which wgmma had it last.
struct register_use {
    enum { REGISTERS_FORGOTTEN, REGISTERS_USED, REGISTERS_COPIED, REGISTERS_TAKEN } kind;
    uint32_t table;
    uint32_t written_count, count;
    uint32_t places[]; // those written, and then those read; none when all are forgotten
};

struct register_holder {
    const struct op *product; // NULL for none
    uint32_t number;
    bool is_result;
};

op_handler exec_register_use;

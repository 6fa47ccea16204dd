// padding.h: tells a library's own padding from the program's unwritten bytes.
//
// CUB and Thrust run operators, the program's included, over the unwritten rest of a partial tile,
// and drop the results.
#pragma once

#include "check/uninit/cause.h"

// Where unwritten bytes were first read.
enum birthplace {
    BORN_IN_BUFFER,  // global memory, which is always the program's
    BORN_IN_BLOCK,   // local or shared memory, or a lane that took no part in a shuffle
    BORN_IN_LIBRARY, // the same, in a library's kernel and not in a local of the program's
                     // operators
};

enum birthplace birthplace_of(const struct access *read);
bool is_use_of_padding(enum birthplace birthplace, const struct warp *warp, const struct op *op,
                       enum taint_use use);

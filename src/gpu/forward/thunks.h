// thunks.h: what thunks.S, forward.c and the audit module must agree on.
#pragma once

#define ENTRY_BYTES 48
#define THUNK_BYTES 16
#define SPARE_THUNKS 4096

#ifndef __ASSEMBLER__
#include <stdbool.h>

// One of the driver's functions. A thunk passes it in %r11.
struct entry {
    const char *symbol;
    void *unknown; // the real function, if it is newer than our headers
    const char *name;
    void *hook;
    void *_Atomic real; // set last
    bool is_per_thread, is_question, writes_unseen, may_order_work, is_newer;
    bool orders_unseen, is_of_cuda_13;
};

_Static_assert(sizeof(struct entry) == ENTRY_BYTES, "thunks.S lays these out");
#endif

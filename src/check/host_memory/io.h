// io.h: shows an engine the buffers that a program gives to the C library's I/O functions. Linux
// fails such a call with EFAULT where other code would fault, so no handler hears of it. A correct
// program does not depend on these hooks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Any thread may call these, with no lock.
struct io_watcher {
    bool (*is_active)(void);
    // Opens a buffer to the call. Returns the address of its first byte that is in use, or 0.
    uint64_t (*lend)(uint64_t address, uint64_t size, bool is_write);
    void (*on_race)(uint64_t address, bool is_write); // the call has touched that byte
    void (*on_bad_buffer)(uint64_t address, uint64_t size, bool is_write); // may be NULL
};

void io_watch(const struct io_watcher *watcher);

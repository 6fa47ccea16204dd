// writers.h: which launch or copy last wrote each byte of global memory, for `cuda origin` to name.
// Callers hold the lock that launches run under.
#pragma once

#include "check/checks.h"

struct writer {
    uint64_t turn;    // grows with each copy, and each time that a launch starts or resumes
    uint64_t launch;  // its serial number; 0 for the host's work
    const char *name; // of the kernel, or of the call
    const struct host_stack *stack;
    uint64_t stub;        // of the line that wrote
    bool is_host_visible; // so that host code may have written since
};

void writers_begin_launch(void);
void writers_note_access(const struct access *access);
void writers_note_host_work(const struct work *work, struct span to);

// The latest to write any of these bytes, or NULL. The server may call this.
const struct writer *writers_find(uint64_t address, uint64_t size, bool counts_latest_launch);

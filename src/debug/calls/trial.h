// trial.h: runs a device function for one stopped thread, and leaves no trace of that.
// It works on copies of the thread's frames and shared memory, and undoes its global writes.
#pragma once

#include "debug/live_threads.h"

struct bytes {
    uint8_t *data;
    size_t size;
};

struct trial {
    struct thread thread;
    const struct module_function *callee;
    struct bytes *arguments; // as many as the PTX has
    struct bytes result;
    // Objects that have no address on the device. They are given one for as long as the call takes.
    VEC(struct bytes) temporaries;
};

uint64_t trial_address_of(const struct trial *trial, size_t temporary);

// Returns why the call did not get to its end, or NULL.
const char *trial_run(struct trial *trial);

// For each instruction of a launch that is not being debugged, as a trial's is not.
const struct op *trial_before_instruction(const struct op *op, struct warp *warp);

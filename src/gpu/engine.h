// engine.h: the GPU engine's life in a process, and its one lock.
//
// The lock guards all of the engine's records. It is not held while the program waits for the GPU,
// so that one thread's wait cannot keep another from submitting what it waits for.
#pragma once

#include "check/checks.h"
#include "gpu/driver.h"

extern struct engine_state {
    bool is_debugged;
    atomic_bool is_forked; // and has yet to use a device of its own
    atomic_bool is_exiting, has_lost_context;
    atomic_bool has_runtime;         // NVIDIA's, which alone asks for the driver's private tables
    _Atomic uint64_t ordering_calls; // so far, that could submit work or wait for it
    atomic_int captures;             // streams that are being captured into graphs
} engine;

void engine_lock(void); // recursive
void engine_unlock(void);

void engine_start(void); // at the first call, with the lock held
// At the first use of a context, which is after the runtime has registered its own exit handler.
void engine_begin_device_work(void);

// At a call in a forked child. False if the records are of the parent's devices, which the driver
// will refuse it.
bool engine_resume_after_fork(void);

static inline bool is_checking(unsigned any_of) {
    return checks.enabled & any_of;
}

bool is_being_captured(CUstream stream);

// While any stream is being captured, the engine's own allocations and waits must be bracketed by
// these, or they would spoil the capture.
CUstreamCaptureMode capture_relax(void);
void capture_restore(CUstreamCaptureMode mode);

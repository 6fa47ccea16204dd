// context.h: what the engine keeps in each of the program's contexts. Callers hold the lock, except
// where noted, and the context is current. A record outlives its context, marked as gone.
#pragma once

#include "gpu/engine.h"

// Memory that is handed out in pieces and never taken back.
struct pool {
    uint64_t device;
    uint8_t *host;
    size_t left;
};

// A limit as the program knows it, and as the driver does. Both are zero while it is left alone.
struct widened_limit {
    size_t asked, given;
};

struct gpu_context {
    CUcontext handle;
    CUdevice device;
    bool is_gone, is_primary;
    unsigned architecture; // 90 for sm_90
    int multiprocessors, resident_threads, reserved_shared_bytes;
    size_t memory_bytes;
    CUstream stream; // the engine's own, which waits for none of the program's
    // Each of these belongs to the module that it is named for.
    struct pool device_pool, host_pool; // own_memory
    struct pool spare;                  // saving
    struct scratch {
        uint64_t address, bytes;
        bool is_taken;
    } scratch;
    struct open_launches *open_launches; // filter
    struct headroom {
        struct widened_limit heap, stack;
        unsigned stack_factor;
        uint64_t heap_state;
    } headroom;
    uint64_t padding_bytes;
    struct quarantine *quarantine;
    struct tables *tables;
    CUfunction marker; // marked_graph
    bool has_patches;  // sanitizer
};

struct gpu_context *context_current(void); // NULL if there is none
struct gpu_context *context_of_handle(CUcontext handle);
void context_note_primary(CUcontext handle);
void context_retire(struct gpu_context *context); // once the driver has destroyed it

// The lock need not be held for the rest.
struct gpu_context *context_at(size_t index); // of those that are not gone; NULL past the last
// Makes another context current until context_leave.
bool context_enter(const struct gpu_context *context);
void context_leave(void);
// Copies in any direction and waits, without regard to the program's streams.
bool context_copy(const struct gpu_context *context, uint64_t to, uint64_t from, size_t size);
size_t context_free_bytes(void);
// Tells a context's streams apart, whose handles may be reused, or mean another stream in each
// thread.
uint64_t stream_identity(CUstream stream);

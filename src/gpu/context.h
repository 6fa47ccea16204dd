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

struct context {
    CUcontext handle;
    CUdevice device;
    bool is_gone, is_primary;
    unsigned architecture; // 90 for sm_90
    int multiprocessors, reserved_shared_bytes;
    CUstream stream; // the engine's own, which waits for none of the program's
    struct pool device_pool, host_pool;
    uint64_t heap_state;
    bool has_widened_heap;
    // The ring of bounds tables, and the latest in it.
    uint64_t ring, ring_size, ring_used, table, table_generation;
};

struct context *context_current(void); // NULL if there is none

// Makes another context current until context_leave. The lock need not be held for these three.
bool context_enter(const struct context *context);
void context_leave(void);
// Waits until the context is idle, and reports all that its kernels have found.
CUresult context_settle(struct context *context);
void contexts_settle_all(void);

// Zeroed memory that lasts as long as the context. Host memory lasts for ever. Zero on failure.
uint64_t context_device_memory(struct context *context, size_t size);
void *context_host_memory(struct context *context, size_t size, uint64_t *device_address);

// Copies in any direction and waits, without regard to the program's streams.
bool context_copy(const struct context *context, uint64_t to, uint64_t from, size_t size);

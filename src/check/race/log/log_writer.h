// log_writer.h: a worker's side of the logs.
//
// A log writer is busy from looking at a log's mode until the access's data has moved. Whoever
// changes a mode then waits for the log writers, after which none is acting on the old one.
#pragma once

#include "check/race/log/log_chunks.h"

enum { OPEN_CHUNKS = 2048, CHUNK_PROBES = 8 };

struct open_chunk {
    const struct log_chunks *owner;
    uint64_t run;
    struct chunk *chunk;
};

struct log_writer {
    _Alignas(64) atomic_bool is_busy;
    bool needs_fence; // the kernel cannot supply one on demand
    struct log_writer *next;
    struct open_chunk open[OPEN_CHUNKS + CHUNK_PROBES];
};

struct log_writer *log_writer_create(void);
void log_writers_await(void);

static inline void log_writer_enter(struct log_writer *log_writer) {
    atomic_store_explicit(&log_writer->is_busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(log_writer->needs_fence))
        atomic_exchange(&log_writer->is_busy, true);
}

static inline void log_writer_leave(struct log_writer *log_writer) {
    atomic_store_explicit(&log_writer->is_busy, false, memory_order_release);
}

// Where it keeps the chunk that it is filling. That is NULL at first, and may be forgotten.
static inline struct chunk **log_writer_chunk(struct log_writer *log_writer,
                                              const struct log_chunks *owner, uint64_t run) {
    struct open_chunk *open =
        &log_writer->open[(uintptr_t)owner * 0x9e3779b97f4a7c15 >> 32 & (OPEN_CHUNKS - 1)];
    for (unsigned probes = 0; probes < CHUNK_PROBES && open->owner != owner && open->run == run;
         probes++)
        open++;
    if (UNLIKELY(open->owner != owner || open->run != run))
        *open = (struct open_chunk){owner, run, NULL};
    return &open->chunk;
}

// log_writer.h: a worker's side of the journals.
//
// A scribe is busy from looking at a journal's mode until the access's data has moved. Whoever
// changes a mode then waits for the scribes, after which none is acting on the old one.
#pragma once

#include "check/race/log/log_chunks.h"

enum { OPEN_PAGES = 512, PAGE_PROBES = 8 };

struct open_page {
    const struct pages *owner;
    uint64_t run;
    struct page *page;
};

struct scribe {
    _Alignas(64) atomic_bool is_busy;
    bool needs_fence; // the kernel cannot supply one on demand
    struct scribe *next;
    struct open_page open[OPEN_PAGES + PAGE_PROBES];
};

struct scribe *scribe_create(void);
void scribes_await(void);

static inline void scribe_enter(struct scribe *scribe) {
    atomic_store_explicit(&scribe->is_busy, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(scribe->needs_fence))
        atomic_exchange(&scribe->is_busy, true);
}

static inline void scribe_leave(struct scribe *scribe) {
    atomic_store_explicit(&scribe->is_busy, false, memory_order_release);
}

// Where it keeps the page that it is filling. That is NULL at first, and may be forgotten.
static inline struct page **scribe_page(struct scribe *scribe, const struct pages *owner,
                                        uint64_t run) {
    struct open_page *open =
        &scribe->open[(uintptr_t)owner * 0x9e3779b97f4a7c15 >> 32 & (OPEN_PAGES - 1)];
    for (unsigned probes = 0; probes < PAGE_PROBES && open->owner != owner && open->run == run;
         probes++)
        open++;
    if (UNLIKELY(open->owner != owner || open->run != run))
        *open = (struct open_page){owner, run, NULL};
    return &open->page;
}

// pending.h: which bytes of each pinned or managed page the pending work uses. Private to this
// folder.
#pragma once

#include "check/checks.h"
#include "check/host_watch/byte_set.h"

#include <sys/queue.h>

// What a launch has done to a byte in its current run. Atomics also count as reads or writes.
enum mark { MARK_READ, MARK_WRITE, MARK_ATOMIC, MARK_SIGNAL, MARK_COUNT };

struct host_page {
    struct object *object; // NULL until it is first used
    uint64_t offset;
    LIST_HEAD(, page_use) uses; // newest first

    // watch.c
    struct byte_set *_Atomic marks[MARK_COUNT];
    atomic_bool is_marked;
    bool is_listed;    // among the registered pages to open
    bool is_signalled; // it holds a signal that the host has yet to see

    // protection.c
    bool is_stale, is_lent;
    uint8_t denied, key; // the PROT_ bits that it lacks, and its protection key
    uint8_t *copy;       // of a page that the host can write, though some of it is in use
    uint64_t copy_signals;
    uint64_t lapses; // thread_watch_lapses(), plus one, since some of it could be read unseen
    bool was_seen;   // the host's thread has touched it under watch
};

// One piece of work, with its uses of all pages.
struct pending {
    struct work work;
    bool has_raced;
    LIST_HEAD(, page_use) uses;
    TAILQ_ENTRY(pending) in_stream;
};

struct page_use {
    struct pending *pending;
    struct host_page *page;
    // The bytes that the host must not write, and those that it must not even read.
    const struct byte_set *touched, *written;
    LIST_ENTRY(page_use) on_page, in_work;
};

static inline size_t page_live_bytes(const struct host_page *page) {
    return MIN(PAGE_BYTES, page->object->size - page->offset);
}

static inline void *page_address(const struct host_page *page) {
    return (void *)(page->object->base + page->offset);
}

// Adds a use by the current work. `written`, which may be NULL, is part of `touched`.
void pending_add(struct host_page *page, const struct byte_set *touched,
                 const struct byte_set *written);
void pending_clear(struct host_page *page);
// Drops the uses of work that the moment includes, after showing each one's page to `before`.
void pending_retire(const struct moment *moment, void (*before)(struct host_page *page));
void pending_visit(void (*visit)(struct host_page *page));
bool pending_exists(void); // needs no lock

// The use that forbids an access to the earliest byte of [*start, end), which *start becomes.
struct page_use *pending_find(const struct host_page *page, size_t *start, size_t end,
                              bool is_write);

#include "check/race/journal.h"

#include "check/race/entry.h"

enum { SMALLEST_PAGE = 512, LARGEST_PAGE = 64 << 10, OPEN_PAGES = 512, PROBES = 8 };
// A journal may grow to so many times its object's size, which is less than its cells would take,
// and further while all journals together are small.
enum { SIZE_FACTOR = 4, SHARED_ALLOWANCE = 64 << 20 };

// One thread moves a journal into the cells while the other workers wait. After that has taken
// long, the object does without one for a while.
enum { COSTLY_BYTES = 256 << 10, RUNS_SKIPPED = 64 };

// A worker's side of the journals. It holds its lock from taking an access until the data has
// moved.
struct scribe {
    _Alignas(64) struct spinlock lock;
    struct scribe *next;
    struct open_page {
        const struct journal *journal;
        uint64_t run;
        struct page *page;
    } open[OPEN_PAGES + PROBES];
};

static struct scribe *_Atomic scribes;
static struct {
    struct run_facts run;
    uint32_t retired_below;
} current;

static size_t bitmap_bytes(const struct object *object) {
    return (object->size / 64 + 1) * sizeof(uint64_t);
}

void journal_drop(struct object *object) {
    struct journal *journal = &object->history->journal;
    pages_clear(&journal->pages);
    sparse_free((void *)atomic_exchange(&journal->written, NULL), bitmap_bytes(object));
}

static void move_to_cells(struct object *object, uint32_t retired_below) {
    struct history *history = object->history;
    if (!history->cells.words)
        cells_init(&history->cells, object->size);
    if (pages_replay(&history->journal.pages, &history->cells, retired_below) > COSTLY_BYTES)
        history->journal.runs_to_skip = RUNS_SKIPPED;
    journal_drop(object);
}

void journal_settle(struct object *object) {
    if (object->history->journal.pages.newest)
        move_to_cells(object, blocks_retired_below());
}

static __attribute__((noinline)) void close_journal(struct object *object) {
    struct journal *journal = &object->history->journal;
    spinlock_take(&object->history->lock);
    if (journal->mode != JOURNAL_CLOSED) {
        journal->mode = JOURNAL_CLOSING;
        for (struct scribe *scribe = scribes; scribe; scribe = scribe->next) {
            spinlock_take(&scribe->lock);
            spinlock_release(&scribe->lock);
        }
        move_to_cells(object, current.retired_below);
        journal->mode = JOURNAL_CLOSED;
    }
    spinlock_release(&object->history->lock);
}

void journal_begin_run(uint32_t first_block, uint32_t ordered_below) {
    current.run = (struct run_facts){current.run.number + 1, first_block, ordered_below};
    current.retired_below = blocks_retired_below();
}

void journal_open(struct object *object, bool follows_all) {
    struct journal *journal = &object->history->journal;
    pages_prune(&journal->pages, current.retired_below, current.run.first_block);
    journal->bytes_before_run = journal->pages.bytes;
    bool opens = follows_all && !journal->runs_to_skip;
    journal->runs_to_skip -= journal->runs_to_skip > 0;
    journal->mode = opens ? JOURNAL_UNDECIDED : JOURNAL_CLOSED;
    if (!opens)
        move_to_cells(object, current.retired_below);
}

// Sets or clears the bits of a run of bytes. Returns whether any was set before.
static inline bool mark_run(_Atomic uint64_t *bitmap, uint64_t at, uint64_t size, bool sets,
                            bool is_shared) {
    uint64_t clashes = 0;
    for (uint64_t end = at + size, step; at < end; at += step) {
        step = MIN(end - at, 64 - at % 64);
        uint64_t bits = UINT64_MAX >> (64 - step) << at % 64, old = 0;
        if (sets && is_shared) {
            old = atomic_fetch_or_explicit(&bitmap[at / 64], bits, memory_order_relaxed);
        } else {
            old = atomic_load_explicit(&bitmap[at / 64], memory_order_relaxed);
            atomic_store_explicit(&bitmap[at / 64], sets ? old | bits : 0, memory_order_relaxed);
        }
        clashes |= old & bits;
    }
    return clashes;
}

static bool mark(_Atomic uint64_t *bitmap, const struct access *access, bool sets, bool is_shared) {
    if (access->is_contiguous)
        return mark_run(bitmap, access->start + access->offsets[0],
                        (uint64_t)access->size * WARP_SIZE, sets, is_shared);
    bool clashes = false;
    EACH_BIT(lane, access->lanes)
        clashes |=
            mark_run(bitmap, access->start + access->offsets[lane], access->size, sets, is_shared);
    return clashes;
}

bool journal_end_run(struct object *object) {
    struct journal *journal = &object->history->journal;
    struct access access = {0};
    for (const struct page *page = journal->mode == JOURNAL_WRITES ? journal->pages.newest : NULL;
         page && page->run.number == current.run.number; page = page->older) {
        for (size_t at = 0; at < page->used;) {
            at += entry_read((const struct entry *)(page->entries + at), &access);
            mark(journal->written, &access, false, false);
        }
    }
    return journal->mode != JOURNAL_READS;
}

static bool is_first_write(const struct access *access) {
    struct journal *journal = &access->object->history->journal;
    if (UNLIKELY(!journal->written)) {
        _Atomic uint64_t *bitmap = sparse_alloc(bitmap_bytes(access->object)), *none = NULL;
        if (!atomic_compare_exchange_strong(&journal->written, &none, bitmap))
            sparse_free((void *)bitmap, bitmap_bytes(access->object));
    }
    return !mark(journal->written, access, true, access->warp->launch->is_parallel);
}

// NULL if the journal is too large, or will be if the remaining blocks are like those so far.
static __attribute__((noinline)) struct page *add_page(const struct access *access,
                                                       uint32_t capacity) {
    struct journal *journal = &access->object->history->journal;
    const struct block *block = access->warp->block;
    uint64_t so_far = journal->pages.bytes - journal->bytes_before_run;
    uint64_t to_come = so_far > COSTLY_BYTES / 2 && block->number >= access->warp->launch->jobs
                           ? so_far / block->number * (block->launch->block_count - block->number)
                           : 0;
    if (journal->pages.bytes + to_come > SIZE_FACTOR * access->object->size &&
        pages_bytes_in_all() + to_come > SHARED_ALLOWANCE)
        return NULL;
    return pages_add(&journal->pages, current.run, capacity);
}

static struct page *page_with_room(struct scribe *scribe, const struct access *access) {
    const struct journal *journal = &access->object->history->journal;
    struct open_page *open =
        &scribe->open[(uintptr_t)journal / sizeof(struct history) % OPEN_PAGES];
    for (unsigned probes = 0;
         probes < PROBES && open->journal != journal && open->run == current.run.number; probes++)
        open++;
    if (open->journal != journal || open->run != current.run.number || !open->page)
        *open = (struct open_page){journal, current.run.number, add_page(access, SMALLEST_PAGE)};
    else if (open->page->capacity - open->page->used < LARGEST_ENTRY)
        open->page = add_page(access, MIN(4 * open->page->capacity, LARGEST_PAGE));
    return open->page;
}

static struct scribe *scribe_of(const struct access *access) {
    struct worker *worker = access->warp->block->worker;
    if (UNLIKELY(!worker->scribe)) {
        worker->scribe = xaligned(sizeof *worker->scribe);
        worker->scribe->next = scribes;
        while (!atomic_compare_exchange_weak(&scribes, &worker->scribe->next, worker->scribe))
            continue;
    }
    return worker->scribe;
}

static bool try_to_take(const struct visit *visit, struct scribe *scribe) {
    const struct access *access = visit->access;
    struct journal *journal = &access->object->history->journal;
    enum access_kind kind = record_kind(visit->own);
    enum journal_mode mode = journal->mode, wanted = kind == KIND_READ    ? JOURNAL_READS
                                                     : kind == KIND_WRITE ? JOURNAL_WRITES
                                                                          : JOURNAL_TALLIES;
    if (!entry_can_hold(visit) || (wanted == JOURNAL_TALLIES && !visit_is_tally(visit)))
        return false;
    if (mode == JOURNAL_UNDECIDED && atomic_compare_exchange_strong(&journal->mode, &mode, wanted))
        mode = wanted;
    if (mode != wanted || (mode == JOURNAL_WRITES && !is_first_write(access)))
        return false;
    struct page *page = page_with_room(scribe, access);
    if (page)
        page->used += (uint32_t)entry_write((struct entry *)(page->entries + page->used), visit);
    return page;
}

bool journal_take(const struct visit *visit) {
    const struct access *access = visit->access;
    if (access->object->history->journal.mode == JOURNAL_CLOSED)
        return false;
    struct scribe *scribe = scribe_of(access);
    if (access->warp->launch->is_parallel)
        spinlock_take(&scribe->lock);
    if (try_to_take(visit, scribe))
        return true;
    journal_after_access(access);
    close_journal(access->object);
    return false;
}

void journal_after_access(const struct access *access) {
    spinlock_release(&access->warp->block->worker->scribe->lock);
}

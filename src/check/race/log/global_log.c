#include "check/race/log/global_log.h"

#include "check/race/log/log_entry.h"
#include "check/race/log/log_writer.h"
#include "check/race/log/read_filter.h"

// A journal may grow to so many times the memory in use, which is about what cells would take,
// and further while all journals together are small.
enum { SIZE_FACTOR = 8, NARROW_SIZE_FACTOR = 40, SHARED_ALLOWANCE = 64 << 20 };
enum { WORTH_THINNING = 64 << 10, LARGEST_IN_HUGE_CELLS = 256 << 20 };

// One thread moves a journal into the cells while the other workers wait. After that has taken
// long, the object does without one for a while.
enum { COSTLY_BYTES = 256 << 10, RUNS_SKIPPED = 64 };

static struct {
    struct run_facts run;
    uint32_t retired_below;
    uint64_t threads;
} current;

void journal_drop(struct object *object) {
    struct journal *journal = &object->history->journal;
    pages_clear(&journal->pages);
    footprint_clear(&journal->footprint);
    claims_deinit(&journal->claims);
    witnesses_destroy(atomic_exchange(&journal->witnesses, NULL));
}

static void move_to_cells(struct object *object, uint32_t retired_below) {
    struct history *history = object->history;
    if (!history->cells.words)
        cells_init(&history->cells, object->size,
                   is_likely_covered(object->size, current.threads) &&
                       object->size <= LARGEST_IN_HUGE_CELLS);
    if (pages_replay(&history->journal.pages, &history->cells, retired_below) > COSTLY_BYTES)
        history->journal.runs_to_skip = RUNS_SKIPPED;
    journal_drop(object);
}

void journal_settle(struct object *object) {
    if (object->history->journal.pages.newest)
        move_to_cells(object, blocks_retired_below());
}

void journal_begin_run(const struct launch *launch, uint32_t ordered_below) {
    current.run = (struct run_facts){current.run.number + 1, launch->first_block, ordered_below};
    current.retired_below = blocks_retired_below();
    current.threads = launch->block_count * launch->thread_count;
}

void journal_open(struct object *object, bool follows_all) {
    struct journal *journal = &object->history->journal;
    pages_prune(&journal->pages, current.retired_below, current.run.first_block);
    if (!journal->pages.newest)
        footprint_clear(&journal->footprint);
    journal->bytes_before_run = journal->pages.bytes;
    journal->is_digested = journal->pages.newest;
    bool opens = follows_all && !journal->runs_to_skip;
    journal->runs_to_skip -= journal->runs_to_skip > 0;
    journal->mode = opens ? JOURNAL_UNDECIDED : JOURNAL_CLOSED;
    if (!opens)
        move_to_cells(object, current.retired_below);
}

bool journal_end_run(struct object *object) {
    struct journal *journal = &object->history->journal;
    if (journal->witnesses)
        witnesses_destroy(atomic_exchange(&journal->witnesses, NULL));
    if (journal->is_digested)
        pages_forget_repeated(&journal->pages);
    return journal->mode != JOURNAL_READS;
}

static inline bool admits(enum journal_mode mode, enum journal_mode wanted) {
    return mode == wanted || (mode == JOURNAL_CLAIMS && wanted == JOURNAL_READS);
}

static bool begin_claims(const struct access *access) {
    struct journal *journal = &access->object->history->journal;
    const struct launch *launch = access->warp->launch;
    if (!claims_begin(&journal->claims, access->object->size, access->size, current.threads))
        return false;
    for (const struct page *page = journal->pages.newest;
         page && page->run.number == current.run.number; page = page->older)
        entries_claim_reads(page->entries, page->used, &journal->claims, current.run.first_block,
                            launch->thread_count);
    return true;
}

// Leaves the journal either admitting what is wanted, or closed.
static __attribute__((noinline)) void change_mode(const struct access *access,
                                                  enum journal_mode wanted) {
    struct history *history = access->object->history;
    spinlock_take(&history->lock);
    enum journal_mode old = history->journal.mode;
    if (old != JOURNAL_CLOSED && !admits(old, wanted)) {
        history->journal.mode = JOURNAL_CHANGING;
        if (old != JOURNAL_UNDECIDED && access->warp->launch->is_parallel)
            scribes_await();
        if ((old != JOURNAL_UNDECIDED && !admits(wanted, old)) ||
            (wanted == JOURNAL_CLAIMS && !begin_claims(access)))
            wanted = JOURNAL_CLOSED;
        if (wanted == JOURNAL_CLOSED)
            move_to_cells(access->object, current.retired_below);
        history->journal.mode = wanted;
    }
    spinlock_release(&history->lock);
}

static void begin_thinning(const struct access *access) {
    struct witnesses *created = witnesses_create(access->object->size, access->size), *none = NULL;
    if (!atomic_compare_exchange_strong(&access->object->history->journal.witnesses, &none,
                                        created))
        witnesses_destroy(created);
}

// NULL if the journal is too large.
static __attribute__((noinline)) struct page *page_after(const struct page *full,
                                                         const struct access *access) {
    struct journal *journal = &access->object->history->journal;
    uint64_t bytes = journal->pages.bytes;
    uint64_t size = footprint_add(&journal->footprint, access->object->size,
                                  access->start + access->offsets[first_lane(access->lanes)]);
    if (bytes > (access->size < 4 ? NARROW_SIZE_FACTOR : SIZE_FACTOR) * size &&
        pages_bytes_in_all() > SHARED_ALLOWANCE)
        return NULL;
    // Reading everything once, lane by lane, takes a little less.
    if (!journal->witnesses &&
        bytes - journal->bytes_before_run > size + size / 2 + WORTH_THINNING &&
        (access->effects & EFFECT_READ))
        begin_thinning(access);
    return pages_add(&journal->pages, current.run, full);
}

static inline uint64_t scrambled(uint64_t word) {
    for (int round = 0; round < 2; round++)
        word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

// Of which bytes are touched and how. Summed over a run, the order and the threads do not matter.
static uint64_t digest(const struct access *access, enum access_kind kind) {
    uint64_t how = (uint64_t)kind << 56 | (uint64_t)access->size << 48, sum = 0;
    if (access->is_contiguous | access->is_uniform)
        return scrambled((how | (uint64_t)access->is_contiguous << 63) + access->start +
                         access->offsets[0]);
    EACH_BIT(lane, access->lanes)
        sum += scrambled(how + access->start + access->offsets[lane]);
    return sum;
}

static inline void append(struct page *page, const struct access *access, uint32_t lanes,
                          struct stamp stamp) {
    struct entry *entry = (struct entry *)(page->entries + page->used);
    uint32_t size = (uint32_t)entry_write(entry, access, lanes, stamp);
    if (page->used && entry_shorten(entry, (struct entry *)(page->entries + page->last_whole)))
        size = SHIFTED_ENTRY_SIZE;
    else
        page->last_whole = page->used;
    page->used += size;
}

static inline bool note(struct scribe *scribe, enum journal_mode mode, const struct access *access,
                        struct stamp stamp) {
    struct journal *journal = &access->object->history->journal;
    const struct launch *launch = access->warp->launch;
    bool writes = record_kind(stamp.own) == KIND_WRITE;
    struct page **open = scribe_page(scribe, &journal->pages, current.run.number), *page = *open;
    if (UNLIKELY(!page || page->capacity - page->used < LARGEST_ENTRY) &&
        !(page = *open = page_after(page, access)))
        return false;
    if (journal->is_digested)
        page->digest += digest(access, record_kind(stamp.own));
    struct witnesses *witnesses = atomic_load_explicit(&journal->witnesses, memory_order_acquire);
    uint32_t lanes = witnesses && !writes
                         ? witnesses_wanted(witnesses, access, record_block(stamp.own))
                         : access->lanes;
    if (!lanes)
        return true;
    if (mode == JOURNAL_CLAIMS &&
        !claims_take(&journal->claims, access,
                     (uint32_t)access->warp->block->number * launch->thread_count +
                         record_thread(stamp.own),
                     writes, launch->is_parallel))
        return false;
    append(page, access, lanes, stamp);
    return true;
}

bool journal_take(const struct access *access, const struct site *site) {
    struct journal *journal = &access->object->history->journal;
    if (journal->mode == JOURNAL_CLOSED)
        return false;
    struct worker *worker = access->warp->block->worker;
    if (UNLIKELY(!worker->scribe))
        worker->scribe = scribe_create();
    struct stamp stamp = stamp_for(access, site);
    enum access_kind kind = record_kind(stamp.own);
    enum journal_mode wanted = !stamp.own           ? JOURNAL_CLOSED
                               : kind == KIND_READ  ? JOURNAL_READS
                               : kind == KIND_WRITE ? JOURNAL_CLAIMS
                                                    : JOURNAL_TALLIES;
    for (;;) {
        scribe_enter(worker->scribe);
        enum journal_mode mode = journal->mode;
        if (LIKELY(mode != JOURNAL_CLOSED && admits(mode, wanted))) {
            if (LIKELY(note(worker->scribe, mode, access, stamp)))
                return true;
            wanted = JOURNAL_CLOSED;
        }
        scribe_leave(worker->scribe);
        if (mode == JOURNAL_CLOSED)
            return false;
        change_mode(access, wanted);
    }
}

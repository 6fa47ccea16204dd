#include "check/race/log/log_chunks.h"

#include "check/race/log/log_entry.h"

enum { SMALLEST_PAGE = 512, LARGEST_PAGE = 64 << 10, SLAB_BYTES = 4 << 20 };

static _Atomic uint64_t all_bytes;

// The largest pages are kept for reuse, since faulting fresh ones in costs more than filling them,
// and the workers would queue for it.
static struct {
    struct spinlock lock;
    struct page *first;
} spare;

uint64_t pages_bytes_in_all(void) {
    return all_bytes;
}

static void add_spare(struct page *page) {
    spinlock_take(&spare.lock);
    page->older = spare.first;
    spare.first = page;
    spinlock_release(&spare.lock);
}

static struct page *take_spare(void) {
    spinlock_take(&spare.lock);
    struct page *page = spare.first;
    spare.first = page ? page->older : NULL;
    spinlock_release(&spare.lock);
    if (page)
        return page;
    uint8_t *slab = dense_alloc(SLAB_BYTES);
    // Touched first, so that no fault is taken under the lock.
    for (size_t at = 0; at < SLAB_BYTES; at += LARGEST_PAGE)
        slab[at] = 1;
    for (size_t at = LARGEST_PAGE; at < SLAB_BYTES; at += LARGEST_PAGE)
        add_spare((struct page *)(slab + at));
    return (struct page *)slab;
}

struct page *pages_add(struct pages *pages, struct run_facts run, const struct page *full) {
    size_t size = full ? MIN(4 * (sizeof *full + full->capacity), LARGEST_PAGE) : SMALLEST_PAGE;
    struct page *page = size == LARGEST_PAGE ? take_spare() : xrealloc(NULL, size);
    uint32_t capacity = (uint32_t)(size - sizeof *page);
    *page = (struct page){pages->newest, run, .capacity = capacity};
    while (!atomic_compare_exchange_weak(&pages->newest, &page->older, page))
        continue;
    pages->bytes += capacity;
    all_bytes += capacity;
    return page;
}

// Returns the next older page.
static struct page *free_page(struct pages *pages, struct page *page) {
    struct page *older = page->older;
    pages->bytes -= page->capacity;
    all_bytes -= page->capacity;
    if (sizeof *page + page->capacity == LARGEST_PAGE)
        add_spare(page);
    else
        free(page);
    return older;
}

void pages_clear(struct pages *pages) {
    while (pages->newest)
        pages->newest = free_page(pages, pages->newest);
}

static void forget_below(struct pages *pages, uint32_t block) {
    if (pages->oldest_block >= block)
        return;
    struct page *kept = pages->newest;
    pages->oldest_block = UINT32_MAX;
    for (struct page **place = &kept; *place;) {
        if ((*place)->run.first_block < block) {
            *place = free_page(pages, *place);
        } else {
            pages->oldest_block = MIN(pages->oldest_block, (*place)->run.first_block);
            place = &(*place)->older;
        }
    }
    pages->newest = kept;
}

static uint64_t hash_newest_run(const struct page *newest) {
    uint64_t sum = 0;
    for (const struct page *page = newest; page && page->run.number == newest->run.number;
         page = page->older)
        sum += page->digest;
    return sum;
}

// Whatever races with a run also races with a later one that makes the same accesses.
void pages_forget_repeated(struct pages *pages) {
    struct page *newest = pages->newest;
    if (!newest || newest->run.number <= pages->recent[0].run.number)
        return;
    struct run_digest digest = {newest->run, hash_newest_run(newest)};
    size_t at = 0;
    while (at < RUNS_COMPARED && (pages->recent[at].hash != digest.hash ||
                                  pages->recent[at].run.first_block >= digest.run.ordered_below))
        at++;
    uint64_t repeated = at < RUNS_COMPARED ? pages->recent[at].run.number : UINT64_MAX;
    for (struct page **place = &newest->older; *place && (*place)->run.number >= repeated;) {
        if ((*place)->run.number == repeated)
            *place = free_page(pages, *place);
        else
            place = &(*place)->older;
    }
    memmove(pages->recent + 1, pages->recent, MIN(at, RUNS_COMPARED - 1) * sizeof digest);
    pages->recent[0] = digest;
}

void pages_prune(struct pages *pages, uint32_t retired_below, uint32_t first_block) {
    forget_below(pages, retired_below);
    pages->oldest_block = pages->newest ? MIN(pages->oldest_block, first_block) : first_block;
}

uint64_t pages_replay(struct pages *pages, struct cells *cells, uint32_t retired_below) {
    struct page *oldest = NULL;
    forget_below(pages, retired_below);
    uint64_t bytes = pages->bytes;
    for (struct page *page = atomic_exchange(&pages->newest, NULL), *older; page; page = older) {
        older = page->older;
        page->older = oldest;
        oldest = page;
    }
    for (struct page *page = oldest; page; page = free_page(pages, page))
        entries_replay(page->entries, page->used,
                       (struct visit){.cells = cells,
                                      .forgotten = record_create(retired_below, 0, 0, 0),
                                      .ordered = record_create(page->run.ordered_below, 0, 0, 0),
                                      .launch_start = record_create(page->run.first_block, 0, 0, 0),
                                      .launch_end = UINT64_MAX});
    return bytes;
}

#include "check/race/pages.h"

#include "check/race/entry.h"

static _Atomic uint64_t all_bytes;

uint64_t pages_bytes_in_all(void) {
    return all_bytes;
}

struct page *pages_add(struct pages *pages, struct run_facts run, uint32_t capacity) {
    struct page *page = xrealloc(NULL, sizeof *page + capacity);
    *page = (struct page){pages->newest, run, 0, capacity};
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

// Of the bytes that the newest run touched and how, whichever threads did and in whatever order.
static uint64_t hash_newest_run(const struct page *newest) {
    uint64_t sum = 0;
    for (const struct page *page = newest; page && page->run.number == newest->run.number;
         page = page->older)
        sum += entries_hash(page->entries, page->used);
    return sum;
}

// Whatever races with a run also races with a later one that makes the same accesses.
static void forget_repeated(struct pages *pages) {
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
    forget_repeated(pages);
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
        entries_replay(
            page->entries, page->used,
            (struct visit){.cells = cells,
                           .forgotten = record_create(retired_below, 0, 0, 0),
                           .ordered = record_create(page->run.ordered_below, 0, 0, 0),
                           .launch_start = record_create(page->run.first_block, 0, 0, 0)});
    return bytes;
}

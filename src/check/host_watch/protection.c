#include "check/host_watch/protection.h"

#include "base/map.h"
#include "check/host_watch/thread.h"
#include "check/uninit/host_writes.h"

#include <sys/mman.h>

// Linux allows a process 65,530 mappings by default, and each change of protection starts one.
enum { MAX_EDGES = 16384 };
enum { MAX_IMITATED = 16 }; // each costs every trap two system calls

static VEC(struct host_page *) stale;
static size_t edges, keyed_pages, denied_pages;
static struct host_page *imitated[MAX_IMITATED];
static uint64_t signals_seen;
static int32_t *allowance;
static struct moment releasable;
static bool has_noted_unseen;

bool page_was_touched(const struct host_page *page) {
    return host_may_have_touched((uint64_t)page_address(page));
}

void page_forget_touch(const struct host_page *page) {
    if (page->is_signalled || page->object->kind == OBJECT_REGISTERED) // which would lose its data
        return;
    if (page->object->definedness)
        host_writes_catch_up((struct span){page->object, page->offset, PAGE_BYTES});
    madvise(page_address(page), PAGE_BYTES, MADV_DONTNEED);
}

static size_t find_change(const struct host_page *page) {
    const uint8_t *now = page->object->data + page->offset;
    size_t end = page_live_bytes(page);
    for (size_t at = 0; pending_find(page, &at, end, true);) {
        size_t stop = MIN(round_up(at + 1, 64), end);
        for (bool differs = memcmp(now + at, page->copy + at, stop - at); differs && at < stop;
             at++)
            if (now[at] != page->copy[at] && pending_find(page, &(size_t){at}, at + 1, true))
                return at;
        at = stop;
    }
    return PAGE_BYTES;
}

size_t protection_outdate(struct host_page *page) {
    if (page->is_stale)
        return PAGE_BYTES;
    page->is_stale = true;
    vec_push(&stale, page);
    return page->copy && page->copy_signals == signals_seen &&
                   memcmp(page->copy, page->object->data + page->offset, page_live_bytes(page)) != 0
               ? find_change(page)
               : PAGE_BYTES;
}

// By the line that submitted the work, so that a loop cannot use up what the rest of a run needs.
static int32_t *allowance_for(const struct host_page *page) {
    static struct map by_stack;
    const struct work *work = &LIST_FIRST(&page->uses)->pending->work;
    void **place = map_place(&by_stack, &work->host_stack, sizeof(void *));
    if (!*place)
        *place = arena_copy(&by_stack.keys, &(int32_t){THREAD_WATCH_ALLOWANCE}, sizeof(int32_t));
    return *place;
}

static void follow_readability(struct host_page *page, bool can_be_read_unseen) {
    if (has_noted_unseen || can_be_read_unseen == (page->lapses != 0))
        return;
    if (can_be_read_unseen) {
        page->lapses = thread_watch_lapses() + 1;
        page->was_seen = false;
        page_forget_touch(page);
        return;
    }
    bool was_watched = page->was_seen && page->key && page->lapses == thread_watch_lapses() + 1;
    page->lapses = 0;
    if ((has_noted_unseen = !was_watched && page_was_touched(page)))
        notice(MESSAGE_NOTE, "host code used pages that pending work writes in part, and not all "
                             "of its reads there were checked for races");
}

static bool are_alike(const struct host_page *a, const struct host_page *b) {
    return a->denied == b->denied && a->key == b->key;
}

// An object's pages have a spare one at each end.
static size_t edges_of(const struct host_page *page, const struct host_page *state) {
    return (size_t)!are_alike(page - 1, state) + !are_alike(page + 1, state);
}

// These return whether the protection is to change.
static bool change(struct host_page *page, const struct host_page *wanted) {
    if (are_alike(page, wanted))
        return false;
    edges += edges_of(page, wanted) - edges_of(page, page);
    for (size_t i = 0;
         !thread_watch_has_real_keys() && !wanted->key != !page->key && i < MAX_IMITATED; i++) {
        if (imitated[i] == (page->key ? page : NULL)) {
            imitated[i] = page->key ? NULL : page;
            break;
        }
    }
    keyed_pages += (size_t)(wanted->key != 0) - (page->key != 0);
    denied_pages += (size_t)(wanted->denied != 0) - (page->denied != 0);
    page->denied = wanted->denied;
    page->key = wanted->key;
    return true;
}

static bool may_be_released(const struct host_page *page) {
    for (const struct page_use *use = LIST_FIRST(&page->uses); use; use = LIST_NEXT(use, on_page))
        if (moment_includes(&releasable, &use->pending->work))
            return true;
    return false;
}

static bool decide(struct host_page *page) {
    const struct page_use *first = LIST_FIRST(&page->uses);
    const struct byte_set *touched = first ? first->touched : NULL,
                          *written = first ? first->written : NULL;
    struct byte_set all[2];
    if (first && LIST_NEXT(first, on_page)) {
        touched = memset(all, 0, sizeof all);
        written = &all[1];
        for (const struct page_use *use = first; use; use = LIST_NEXT(use, on_page)) {
            byte_set_join(&all[0], use->touched);
            byte_set_join(&all[1], use->written);
        }
    }
    size_t live = page_live_bytes(page);
    page->is_lent &= !LIST_EMPTY(&page->uses);
    bool has_room = edges < MAX_EDGES,
         may_deny = has_room && !page->is_lent && !may_be_released(page);
    struct host_page wanted = {.denied =
                                   (may_deny && byte_set_covers(touched, live) ? PROT_WRITE : 0) |
                                   (may_deny && byte_set_covers(written, live) ? PROT_READ : 0)};
    bool can_be_read = !(wanted.denied & PROT_READ) && !byte_set_is_empty(written),
         can_be_written = !wanted.denied && !LIST_EMPTY(&page->uses);
    has_room &= thread_watch_has_real_keys() || page->key || keyed_pages < MAX_IMITATED;
    can_be_read &= page->object->kind != OBJECT_REGISTERED;
    can_be_written &= page->object->kind != OBJECT_REGISTERED;
    if (has_room && (can_be_read || can_be_written) && *allowance_for(page) > 0) {
        wanted.key = thread_watch_key(can_be_read);
        allowance = allowance_for(page);
    }
    follow_readability(page, can_be_read);
    if (can_be_written) {
        page->copy = memcpy(page->copy ?: xmalloc(live), page->object->data + page->offset, live);
        page->copy_signals = signals_seen;
    } else {
        free(page->copy);
        page->copy = NULL;
    }
    return change(page, &wanted);
}

static void protect(const struct host_page *first, size_t count) {
    int protection = (PROT_READ | PROT_WRITE) & ~first->denied;
    if (thread_watch_has_real_keys())
        pkey_mprotect(page_address(first), count * PAGE_BYTES, protection, first->key);
    else
        mprotect(page_address(first), count * PAGE_BYTES, protection);
}

void protection_imitate_keys(bool are_closed) {
    for (size_t i = 0; i < MAX_IMITATED; i++) {
        const struct host_page *page = imitated[i];
        if (!page)
            continue;
        int closed = page->key == thread_watch_key(true) ? PROT_READ | PROT_WRITE : PROT_WRITE;
        mprotect(page_address(page), PAGE_BYTES,
                 (PROT_READ | PROT_WRITE) & ~page->denied & ~(are_closed ? closed : 0));
    }
}

static int compare_pages(const void *a, const void *b) {
    return COMPARE(*(const uintptr_t *)a, *(const uintptr_t *)b);
}

void protection_update(void) {
    const struct host_page *first = NULL;
    size_t count = 0;
    vec_sort(&stale, compare_pages);
    EACH(each, &stale) {
        struct host_page *page = *each;
        page->is_stale = false;
        if (!decide(page))
            continue;
        if (count && (page != first + count || !are_alike(page, first))) {
            protect(first, count);
            count = 0;
        }
        first = count++ ? first : page;
    }
    if (count)
        protect(first, count);
    stale.count = 0;
}

// It has no copy to compare, and gets what suits it at the next update.
void protection_lift(struct host_page *page) {
    if (page->denied && change(page, &(struct host_page){0})) {
        protect(page, 1);
        protection_outdate(page);
    }
}

static void lift(struct host_page *page) {
    if (may_be_released(page))
        protection_lift(page);
}

void protection_expect_signals(struct moment released) {
    moment_clear(&releasable);
    releasable = released;
    if (!moment_is_empty(&released) && denied_pages)
        pending_visit(lift);
}

void protection_note_signal_seen(void) {
    signals_seen++;
}

int32_t *protection_allowance(void) {
    return keyed_pages ? allowance : NULL;
}

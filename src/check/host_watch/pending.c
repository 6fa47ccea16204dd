#include "check/host_watch/pending.h"

enum { USES_KEPT_APART = 64 }; // on a page

TAILQ_HEAD(queue, pending);

static VEC(struct queue *) streams; // each one's work, oldest first
static atomic_size_t pending_count;

// Most pages are used whole, and share this.
static const struct byte_set WHOLE = {{[0 ... SET_WORDS - 1] = UINT64_MAX}};

static const struct byte_set *keep(const struct host_page *page, const struct byte_set *set) {
    if (byte_set_is_empty(set))
        return NULL;
    return byte_set_covers(set, page_live_bytes(page))
               ? &WHOLE
               : memcpy(xmalloc(sizeof *set), set, sizeof *set);
}

static void release(const struct byte_set *set) {
    if (set != &WHOLE)
        free((void *)set);
}

static void widen(const struct host_page *page, const struct byte_set **set,
                  const struct byte_set *more) {
    struct byte_set joined = {0};
    byte_set_join(&joined, *set);
    byte_set_join(&joined, more);
    release(*set);
    *set = keep(page, &joined);
}

static struct pending *pending_for(const struct work *work) {
    while (streams.count <= work->stream) {
        vec_push(&streams, NEW(struct queue));
        TAILQ_INIT(*vec_last(&streams));
    }
    struct pending *pending = TAILQ_LAST(streams.items[work->stream], queue);
    if (pending && pending->work.serial == work->serial)
        return pending;
    pending = NEW(struct pending);
    pending->work = *work;
    TAILQ_INSERT_TAIL(streams.items[work->stream], pending, in_stream);
    pending_count++;
    return pending;
}

// Work goes with its last use.
static void drop(struct page_use *use) {
    struct pending *pending = use->pending;
    LIST_REMOVE(use, on_page);
    LIST_REMOVE(use, in_work);
    release(use->touched);
    release(use->written);
    free(use);
    if (!LIST_EMPTY(&pending->uses))
        return;
    TAILQ_REMOVE(streams.items[pending->work.stream], pending, in_stream);
    pending_count--;
    free(pending);
}

static bool covers(const struct byte_set *set, const struct byte_set *part) {
    return !part || set == &WHOLE || (set && byte_set_includes(set, part));
}

void pending_add(struct host_page *page, const struct byte_set *touched,
                 const struct byte_set *written) {
    const struct work *work = timeline_current_work();
    if (!work_is_pending(work) || !(touched = keep(page, touched)))
        return;
    written = keep(page, written);
    struct page_use *latest = NULL; // of those that the work follows
    size_t count = 0;
    for (struct page_use *use = LIST_FIRST(&page->uses), *next; use; use = next) {
        next = LIST_NEXT(use, on_page);
        if (!work_precedes_current(&use->pending->work))
            continue;
        if (covers(touched, use->touched) && covers(written, use->written))
            drop(use);
        else if (!count++)
            latest = use;
    }
    // Bytes that join an earlier use are given back to the host too soon, and never too late.
    if (latest && (latest->pending->work.serial == work->serial || count >= USES_KEPT_APART)) {
        widen(page, &latest->touched, touched);
        widen(page, &latest->written, written);
        release(touched);
        release(written);
        return;
    }
    struct page_use *use = NEW(struct page_use);
    *use = (struct page_use){pending_for(work), page, touched, written};
    LIST_INSERT_HEAD(&page->uses, use, on_page);
    LIST_INSERT_HEAD(&use->pending->uses, use, in_work);
}

void pending_clear(struct host_page *page) {
    for (struct page_use *use = LIST_FIRST(&page->uses), *next; use; use = next) {
        next = LIST_NEXT(use, on_page);
        drop(use);
    }
}

void pending_retire(const struct moment *moment, void (*before)(struct host_page *page)) {
    EACH(stream, &streams) {
        for (struct pending *oldest;
             (oldest = TAILQ_FIRST(*stream)) && moment_includes(moment, &oldest->work);) {
            for (struct page_use *use = LIST_FIRST(&oldest->uses), *next; use; use = next) {
                next = LIST_NEXT(use, in_work);
                before(use->page);
                drop(use);
            }
        }
    }
}

void pending_visit(void (*visit)(struct host_page *page)) {
    EACH(stream, &streams)
        for (struct pending *each = TAILQ_FIRST(*stream); each; each = TAILQ_NEXT(each, in_stream))
            for (struct page_use *use = LIST_FIRST(&each->uses); use; use = LIST_NEXT(use, in_work))
                visit(use->page);
}

bool pending_exists(void) {
    return pending_count;
}

struct page_use *pending_find(const struct host_page *page, size_t *start, size_t end,
                              bool is_write) {
    struct page_use *found = NULL;
    for (struct page_use *use = LIST_FIRST(&page->uses); use; use = LIST_NEXT(use, on_page)) {
        size_t at = byte_set_find(is_write ? use->touched : use->written, *start, end);
        found = at < end ? use : found;
        end = at;
    }
    *start = end;
    return found;
}

#include "check/host_watch/watch.h"

#include "check/host_watch/protection.h"
#include "check/host_watch/registered.h"
#include "check/host_watch/thread.h"
#include "check/race/race.h"
#include "check/race/race_report.h"

#include <sys/mman.h>

// Each costs every CUDA call a look at the page map. Any more count as seen at once.
enum { MAX_SIGNALS = 64 };
enum { MAX_OPENED = 64 }; // each costs every piece of work two system calls

struct watch {
    struct host_page *pages;
    VEC(struct host_page *) used;
    size_t index; // among the watched objects
};

// A write that the host may poll for. Its reads cannot all be seen, but Linux tells whether it has
// touched the page.
struct signal {
    struct host_page *page;
    struct work work;
    struct moment released; // what the host follows once it has seen the signal
};

// A write by the host, found by comparing contents.
struct change {
    struct host_page *page;
    size_t at;
};

static struct spinlock lock; // for what workers change
static VEC(struct object *) watched;
static VEC(struct host_page *) marked;     // in the current run
static VEC(struct host_page *) registered; // that are in use
static VEC(struct signal) signals;
static VEC(struct change) changes;
static atomic_bool has_unkept_signal;
static atomic_bool can_release; // the running launch has a fence

static size_t pages_bytes(const struct object *object) {
    return (object->size / PAGE_BYTES + 3) * sizeof(struct host_page);
}

static __attribute__((noinline)) struct host_page *add_page(struct object *object,
                                                            uint64_t offset) {
    struct history *history = history_require(object);
    spinlock_take(&lock);
    if (!history->watch) {
        struct watch *watch = NEW(struct watch);
        *watch = (struct watch){(struct host_page *)sparse_alloc(pages_bytes(object)) + 1,
                                .index = watched.count};
        vec_push(&watched, object);
        history->watch = watch;
    }
    struct host_page *page = &history->watch->pages[offset / PAGE_BYTES];
    if (!page->object) {
        page->offset = offset / PAGE_BYTES * PAGE_BYTES;
        __atomic_store_n(&page->object, object, __ATOMIC_RELEASE);
        vec_push(&history->watch->used, page);
    }
    spinlock_release(&lock);
    return page;
}

// NULL if no work has used it yet.
static struct host_page *find_page(const struct object *object, uint64_t offset) {
    const struct watch *watch = object->history ? object->history->watch : NULL;
    struct host_page *page = watch ? &watch->pages[offset / PAGE_BYTES] : NULL;
    return page && __atomic_load_n(&page->object, __ATOMIC_ACQUIRE) ? page : NULL;
}

static struct host_page *page_of(struct object *object, uint64_t offset) {
    return find_page(object, offset) ?: add_page(object, offset);
}

static void outdate(struct host_page *page) {
    size_t at = protection_outdate(page);
    if (at < PAGE_BYTES)
        vec_push(&changes, (struct change){page, at});
}

// The use says which work it was, and the race checker's records say which thread and line.
static void report(const struct page_use *use, size_t at, struct race_side host,
                   const char *advice) {
    struct span span =
        registered_original((struct span){use->page->object, use->page->offset + at, 1});
    bool was_written = byte_set_find(use->written, at, at + 1) == at;
    struct race_side rival =
        race_side_of_use(&(struct use){use->pending->work, was_written ? USE_WRITE : USE_READ});
    race_find_pending(span, host.writes, &rival);
    report_race(rival, host, span.object, span.offset, NULL, (struct race_cause){advice});
    use->pending->has_raced = true;
}

static void report_changes(void) {
    while (changes.count) {
        struct change change = vec_pop(&changes);
        const struct page_use *use = pending_find(change.page, &change.at, change.at + 1, true);
        if (use && !use->pending->has_raced)
            report(use, change.at,
                   (struct race_side){"write", true, .work.host_stack = host_stack_capture(NULL)},
                   "the host changed those bytes at some time before this call, and had not waited "
                   "for that work; a cudaStreamSynchronize, cudaEventSynchronize or "
                   "cudaDeviceSynchronize is missing");
    }
}

static void expect_signals(void) {
    struct moment released = {0};
    EACH(signal, &signals)
        moment_join(&released, &signal->released);
    protection_expect_signals(released);
}

static void add_signal(struct host_page *page, bool releases_own_work) {
    const struct work *work = timeline_current_work();
    struct signal *signal = NULL;
    EACH(known, &signals)
        signal = known->page == page && known->work.stream == work->stream ? known : signal;
    if (!signal && signals.count == MAX_SIGNALS) {
        has_unkept_signal = true;
        return;
    }
    if (!signal) {
        page_forget_touch(page);
        page->is_signalled = true;
        vec_push(&signals, (struct signal){page});
        signal = vec_last(&signals);
    }
    signal->work = *work;
    timeline_record_current(&signal->released, releases_own_work);
    expect_signals();
}

static void forget_changes(void) {
    protection_note_signal_seen();
    changes.count = 0;
}

static void take_signal(size_t index, bool was_seen) {
    struct signal taken = signals.items[index];
    signals.items[index] = vec_pop(&signals);
    taken.page->is_signalled = false;
    EACH(other, &signals)
        other->page->is_signalled = true;
    expect_signals();
    if (was_seen) {
        forget_changes();
        timeline_host_waits_for(&taken.released);
    }
    moment_clear(&taken.released);
}

static void drop_retired_signals(void) {
    for (size_t i = signals.count; i--;)
        if (!work_is_pending(&signals.items[i].work))
            take_signal(i, false);
}

void watch_catch_up(void) {
    for (size_t i = 0; drop_retired_signals(), i < signals.count;) {
        if (page_was_touched(signals.items[i].page))
            take_signal(i, true);
        else
            i++;
    }
}

static void end_work(void) {
    if (has_unkept_signal) {
        has_unkept_signal = false;
        forget_changes();
        timeline_host_learns_of(timeline_current_work());
    }
}

static __attribute__((noinline)) struct byte_set *begin_marks(struct host_page *page,
                                                              enum mark kind) {
    spinlock_take(&lock);
    if (!page->is_marked) {
        outdate(page);
        vec_push(&marked, page);
        page->is_marked = true;
    }
    if (!page->marks[kind] && kind == MARK_SIGNAL)
        add_signal(page, can_release);
    if (!page->marks[kind])
        page->marks[kind] = NEW(struct byte_set);
    spinlock_release(&lock);
    return page->marks[kind];
}

static void mark(struct span span, enum mark kind) {
    for (uint64_t at = span.offset, end = at + span.size; at < end;) {
        struct host_page *page = page_of(span.object, at);
        uint64_t stop = MIN(end, page->offset + PAGE_BYTES);
        byte_set_add(page->marks[kind] ?: begin_marks(page, kind), at - page->offset,
                     stop - page->offset);
        at = stop;
    }
}

void watch_access(const struct access *access) {
    const struct op *op = access->op;
    bool is_strong = (op->ordering & ORDER_STRONG) || (op->flags & OP_POLLS),
         is_signal = is_strong && ptx_has(op->insn, MOD(VOLATILE) | MOD(SYS));
    if (!can_be_watched(access->object)) {
        // Whether the host has seen such a signal cannot be told.
        if (is_strong && object_is_host_visible(access->object) &&
            (is_signal || access->warp->launch->parking))
            has_unkept_signal = true;
        return;
    }
    if (is_signal)
        can_release = access->warp->launch->kernel->synchronises == GROUP_GRID;
    uint64_t size = access->is_contiguous ? WARP_SIZE * access->size : access->size;
    EACH_BIT(lane, access->is_contiguous || access->is_uniform ? 1 : access->lanes) {
        struct span span = {access->object, access->start + access->offsets[lane], size};
        if (is_strong)
            mark(span, is_signal ? MARK_SIGNAL : MARK_ATOMIC);
        if (!is_signal)
            mark(span, access->effects & EFFECT_WRITE ? MARK_WRITE : MARK_READ);
    }
}

// A launch that waits may be using any of its atomics to talk to the host.
static void keep_marks(struct host_page *page, const struct launch *launch) {
    struct byte_set touched = {0}, *written = page->marks[MARK_WRITE];
    const struct byte_set *atomics =
        launch->result == LAUNCH_PARKED ? page->marks[MARK_ATOMIC] : NULL;
    if (atomics)
        has_unkept_signal = true;
    byte_set_remove(written, page->marks[MARK_SIGNAL]);
    byte_set_join(&touched, page->marks[MARK_READ]);
    byte_set_remove(&touched, page->marks[MARK_SIGNAL]);
    byte_set_join(&touched, written);
    if (launch->first_block && !atomics)
        pending_add(page, &touched, written);
    for (enum mark kind = 0; kind < MARK_COUNT; kind++)
        free(atomic_exchange(&page->marks[kind], NULL));
    page->is_marked = false;
}

void watch_end_run(struct launch *launch) {
    watch_catch_up();
    report_changes();
    EACH(page, &marked) {
        outdate(*page);
        keep_marks(*page, launch);
    }
    marked.count = 0;
    end_work();
}

const struct observer watch_observer = {.before_access = watch_access,
                                        .on_launch_end = watch_end_run};

void watch_transfer(struct span span, enum use_kind kind) {
    bool is_registered = span.object->kind == OBJECT_REGISTERED,
         is_watched = can_be_watched(span.object);
    if (kind == USE_SIGNAL && !is_watched && object_is_host_visible(span.object))
        has_unkept_signal = true;
    if (is_registered && kind <= USE_WRITE && registered.count < MAX_OPENED)
        is_watched = (span = registered_sample(span)).object;
    uint64_t end = is_watched ? span.offset + span.size : 0;
    for (uint64_t at = span.offset; at < end; at = round_up(at + 1, PAGE_BYTES)) {
        struct host_page *page = page_of(span.object, at);
        struct byte_set bytes;
        if (is_registered && !page->is_listed)
            vec_push(&registered, page);
        page->is_listed = is_registered;
        outdate(page);
        if (changes.count)
            watch_catch_up();
        report_changes();
        byte_set_init(&bytes, at - page->offset, MIN(end - page->offset, PAGE_BYTES));
        if (kind == USE_SIGNAL)
            add_signal(page, true);
        else
            pending_add(page, &bytes, kind == USE_READ ? NULL : &bytes);
    }
    end_work();
}

// Pages that are not in use leave the list once they are open.
void watch_before_work(void) {
    for (size_t i = registered.count; i--;) {
        struct host_page *page = registered.items[i];
        protection_lift(page);
        outdate(page);
        if (!(page->is_listed = !LIST_EMPTY(&page->uses)))
            registered.items[i] = vec_pop(&registered);
    }
    report_changes();
}

static void retire(struct host_page *page) {
    outdate(page);
    report_changes();
}

void watch_before_wait(const struct moment *moment) {
    static bool is_catching_up;
    if (!pending_exists())
        return;
    if (!is_catching_up) {
        is_catching_up = true;
        watch_catch_up();
        is_catching_up = false;
    }
    pending_retire(moment, retire);
}

static void release(struct host_page *page) {
    protection_outdate(page);
    pending_clear(page);
}

void watch_forget(struct object *object) {
    struct watch *watch = object->history->watch;
    if (!watch)
        return;
    for (size_t i = signals.count; i--;)
        if (signals.items[i].page->object == object)
            take_signal(i, false);
    EACH(page, &watch->used)
        release(*page);
    for (size_t i = registered.count; i--;)
        if (registered.items[i]->object == object)
            registered.items[i] = vec_pop(&registered);
    protection_update();
    struct object *moved = watched.items[watch->index] = vec_pop(&watched);
    moved->history->watch->index = watch->index;
    sparse_free(watch->pages - 1, pages_bytes(object));
    vec_deinit(&watch->used);
    free(watch);
    object->history->watch = NULL;
}

void watch_end(void) {
    while (watched.count)
        watch_forget(*vec_last(&watched));
}

void watch_update(void) {
    drop_retired_signals();
    protection_update();
}

void watch_calling_thread(void) {
    if (protection_allowance())
        thread_watch_begin(protection_allowance());
}

// Returns whether the byte was in use. Its page is then left to the host.
static bool check_byte(struct host_page *page, uint64_t offset, bool is_write,
                       const struct host_stack *(*capture)(void)) {
    size_t at = offset % PAGE_BYTES;
    if (pending_find(page, &(size_t){at}, at + 1, is_write))
        watch_catch_up();
    const struct page_use *use =
        at < page_live_bytes(page) ? pending_find(page, &at, at + 1, is_write) : NULL;
    page->was_seen = true;
    if (use) {
        report(
            use, at,
            (struct race_side){is_write ? "write" : "read", is_write, .work.host_stack = capture()},
            NULL);
        release(page);
    }
    return use;
}

// Objects have whole pages, and a read of whole vectors may run on into the last one's spare room.
static struct object *watchable_at(uint64_t address) {
    struct object *object = memory_find(address);
    if (object && object->kind == OBJECT_REGISTERED)
        return registered_in_whole_pages((struct span){object, address - object->base, 1}, false)
            .object;
    return object && can_be_watched(object) &&
                   address - object->base < round_up(object->accessible, PAGE_BYTES)
               ? object
               : NULL;
}

static void lend(struct host_page *page) {
    outdate(page);
    report_changes();
    page->is_lent = true;
}

bool watch_fault(uint64_t address, bool is_write) {
    struct object *object = watchable_at(address);
    struct host_page *page = object ? find_page(object, address - object->base) : NULL;
    if (page && !check_byte(page, address - object->base, is_write, host_stack_capture_fault) &&
        (page->denied & (is_write ? PROT_WRITE : PROT_READ)))
        lend(page);
    protection_update();
    return page;
}

bool watch_denies_registered(uint64_t address) {
    const struct object *range = memory_find_registered(address, 1),
                        *pages = range && range->history ? range->history->whole_pages : NULL;
    const struct host_page *page = pages && address - pages->base < pages->size
                                       ? find_page(pages, address - pages->base)
                                       : NULL;
    return page && page->denied;
}

bool watch_is_active(void) {
    return pending_exists();
}

uint64_t watch_lend(uint64_t address, uint64_t size, bool is_write) {
    uint64_t skipped = is_device_address(address) ? 0 : MIN(-address % PAGE_BYTES, size);
    address += skipped;
    size -= skipped;
    struct object *object = watchable_at(address);
    uint64_t clash = 0, start = object ? address - object->base : 0,
             end = object ? MIN(start + MIN(size, object->size), object->size) : 0;
    for (uint64_t offset = start; offset < end; offset = round_up(offset + 1, PAGE_BYTES)) {
        struct host_page *page = find_page(object, offset);
        size_t at = offset % PAGE_BYTES;
        if (!page)
            continue;
        page->was_seen = true;
        if (!pending_find(page, &at, MIN(end - page->offset, PAGE_BYTES), is_write))
            continue;
        clash = clash ?: (uint64_t)page_address(page) + at;
        lend(page);
    }
    protection_update();
    return clash;
}

static const struct host_stack *capture_caller(void) {
    return host_stack_capture(NULL);
}

void watch_system_call(uint64_t address, bool is_write) {
    struct object *object = watchable_at(address);
    struct host_page *page = object ? find_page(object, address - object->base) : NULL;
    if (page)
        check_byte(page, address - object->base, is_write, capture_caller);
    protection_update();
}

#include "check/race/guard.h"

#include "check/race/party.h"

#include <sys/mman.h>

// Each step costs two signals, so a page that the host keeps using harmlessly is left open.
enum { MAX_STEPS = 2048 };

struct guard {
    uint64_t applied; // a hash of the protection in force; 0 if there is none
    uint32_t steps;
    uint32_t index; // in the list of guarded objects
};

static VEC(struct object *) guarded;
static VEC(uint64_t) stale, stepping; // addresses, since an object may go in the meantime
static uint64_t seen_progress;

static struct object *guarded_at(uint64_t address) {
    struct object *object = memory_find(address);
    return object && object->history && object->history->guard ? object : NULL;
}

void guard_request(struct object *object) {
    if (!can_be_guarded(object))
        return;
    if (!object->history->guard) {
        object->history->guard = NEW(struct guard);
        object->history->guard->index = (uint32_t)guarded.count;
        vec_push(&guarded, object);
    }
    if (!stale.count || *vec_last(&stale) != object->base)
        vec_push(&stale, object->base);
}

void guard_forget(struct object *object) {
    struct guard *guard = object->history->guard;
    if (!guard)
        return;
    struct object *moved = guarded.items[guard->index] = vec_pop(&guarded);
    moved->history->guard->index = guard->index;
    object->history->guard = NULL;
    free(guard);
}

static void protect(const struct object *object, uint64_t offset, uint64_t size, int protection) {
    uint64_t start = offset / PAGE_BYTES * PAGE_BYTES;
    mprotect((void *)(object->base + start), offset + size - start, protection);
}

static uint64_t reach_of(const struct use *use) {
    return (use->count - 1) * use->stride + use->size;
}

static bool share_a_page(const struct use *a, const struct use *b) {
    return a->offset / PAGE_BYTES <= (b->offset + reach_of(b) - 1) / PAGE_BYTES &&
           b->offset / PAGE_BYTES <= (a->offset + reach_of(a) - 1) / PAGE_BYTES;
}

// Protects the pages of the uses that are new. Reads go first, since writes need the more.
static void protect_new_uses(struct object *object) {
    struct history *history = object->history;
    EACH(read, &history->uses) {
        if (read->kind != USE_READ || read->is_guarded)
            continue;
        protect(object, read->offset, reach_of(read), PROT_READ);
        EACH(use, &history->uses)
            use->is_guarded &= use->kind == USE_READ || !share_a_page(use, read);
    }
    EACH(use, &history->uses)
        if (use->kind != USE_READ && !use->is_guarded)
            protect(object, use->offset, reach_of(use), PROT_NONE);
}

enum change { USES_ADDED, USES_RETIRED, PAGES_OPENED };

static void apply(struct object *object, enum change change) {
    struct history *history = object->history;
    uint64_t wanted = 0;
    EACH(use, &history->uses)
        wanted +=
            hash_bytes(use->kind, (uint64_t[]){use->offset, reach_of(use)}, 2 * sizeof(uint64_t));
    if (wanted != history->guard->applied || change == PAGES_OPENED) {
        if (change != USES_ADDED && history->guard->applied) {
            protect(object, 0, object->size, PROT_READ | PROT_WRITE);
            EACH(use, &history->uses)
                use->is_guarded = false;
        }
        protect_new_uses(object);
    }
    EACH(use, &history->uses)
        use->is_guarded = true;
    history->guard->applied = wanted;
}

static void refresh(struct object *object, enum change change) {
    struct guard *guard = object->history->guard;
    history_forget_retired(object->history);
    apply(object, guard->steps && guard->applied ? PAGES_OPENED : change);
    guard->steps = 0;
    if (!object->history->uses.count)
        guard_forget(object);
}

void guard_update(void) {
    if (guarded.count && seen_progress != timeline_host_progress()) {
        seen_progress = timeline_host_progress();
        for (size_t i = guarded.count; i--;)
            refresh(guarded.items[i], USES_RETIRED);
    } else {
        EACH(address, &stale)
            if (guarded_at(*address))
                refresh(guarded_at(*address), USES_ADDED);
    }
    stale.count = 0;
}

void guard_lift_all(void) {
    while (guarded.count) {
        struct object *object = *vec_last(&guarded);
        protect(object, 0, object->size, PROT_READ | PROT_WRITE);
        guard_forget(object);
    }
}

static bool find_rival(struct span span, bool is_write, struct party *rival, uint64_t *offset) {
    EACH(use, &span.object->history->uses) {
        *offset = use_overlap(use, span.offset, span.size);
        *rival = party_of_use(use);
        if (!use->is_launch && *offset != UINT64_MAX && (is_write || use->kind != USE_READ) &&
            work_is_pending(&use->work))
            return true;
    }
    struct past_access access;
    if (!history_find_access(span, is_write, work_is_pending, &access))
        return false;
    *rival = party_of_record(access.record, access.site);
    *offset = access.offset;
    return true;
}

// Returns whether the host touched bytes that pending work uses.
static bool check_host_access(struct span span, bool is_write,
                              const struct host_stack *(*capture)(void)) {
    struct party rival;
    uint64_t offset = 0;
    if (!find_rival(span, is_write, &rival, &offset))
        return false;
    if (rival.is_signal || party_is_signalling(&rival)) {
        timeline_host_learns_of(rival.launch ? &rival.launch->work : &rival.work);
        guard_update();
    } else {
        struct party host = {is_write ? "write" : "read", is_write, .work.host_stack = capture()};
        report_race(rival, host, span.object, offset, NULL, NULL);
    }
    return true;
}

// Objects have whole pages, and a read of whole vectors may run on into the last one's spare room.
static struct object *guardable_at(uint64_t address) {
    struct object *object = memory_find(address);
    return object && can_be_guarded(object) &&
                   address - object->base < round_up(object->accessible, PAGE_BYTES)
               ? object
               : NULL;
}

enum guard_verdict guard_fault(uint64_t address, bool is_write) {
    struct object *object = guardable_at(address);
    if (!object)
        return GUARD_NOT_OURS;
    uint64_t offset = address - object->base;
    // Another thread may have lifted the guard while this one waited for the lock.
    bool is_guarded = object->history && object->history->guard;
    bool clashes =
        is_guarded && offset < object->size &&
        check_host_access((struct span){object, offset, 1}, is_write, host_stack_capture_fault);
    protect(object, offset, 1, PROT_READ | PROT_WRITE);
    struct guard *guard = is_guarded ? object->history->guard : NULL;
    if (!guard)
        return GUARD_OPENED;
    if (++guard->steps > MAX_STEPS && !clashes)
        notice(MESSAGE_NOTE, "host code kept using pages that pending work also uses, so not all "
                             "of its accesses to them were checked for races");
    if (guard->steps > MAX_STEPS || clashes)
        return GUARD_OPENED;
    vec_push(&stepping, object->base);
    return GUARD_STEP;
}

void guard_stepped(void) {
    EACH(address, &stepping)
        if (guarded_at(*address))
            apply(guarded_at(*address), PAGES_OPENED);
    stepping.count = 0;
}

static const struct host_stack *capture_caller(void) {
    return host_stack_capture(NULL);
}

void guard_open_range(uint64_t address, uint64_t size, bool is_write) {
    struct object *object = guardable_at(address);
    if (!object || !object->history || !object->history->guard ||
        address - object->base >= object->size)
        return;
    struct span span = {object, address - object->base,
                        MIN(size, object->size - (address - object->base))};
    object->history->guard->steps++;
    check_host_access(span, is_write, capture_caller);
    protect(object, span.offset, span.size, PROT_READ | PROT_WRITE);
}

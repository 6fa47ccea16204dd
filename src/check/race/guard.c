#include "check/race/guard.h"

#include "check/race/party.h"

#include <sys/mman.h>

// Each step costs two signals, so a page that the host keeps using harmlessly is left open.
enum { MAX_STEPS = 2048 };

struct guard {
    uint64_t applied; // a hash of the protection in force; 0 if there is none
    uint32_t steps;
    bool is_stale, is_stepping;
};

static VEC(struct object *) guarded;
static uint64_t seen_progress;

void guard_request(struct object *object) {
    if (!can_be_guarded(object))
        return;
    if (!object->history->guard) {
        object->history->guard = NEW(struct guard);
        vec_push(&guarded, object);
    }
    object->history->guard->is_stale = true;
}

void guard_forget(struct object *object) {
    if (!object->history->guard)
        return;
    free(object->history->guard);
    object->history->guard = NULL;
    for (size_t i = guarded.count; i--;)
        if (guarded.items[i] == object)
            guarded.items[i] = vec_pop(&guarded);
}

static void protect(const struct object *object, uint64_t offset, uint64_t size, int protection) {
    uint64_t start = offset / PAGE_BYTES * PAGE_BYTES;
    mprotect((void *)(object->base + start), offset + size - start, protection);
}

static uint64_t reach_of(const struct use *use) {
    return (use->count - 1) * use->stride + use->size;
}

static void apply(struct object *object, bool even_if_same) {
    struct history *history = object->history;
    uint64_t wanted = 0;
    EACH(use, &history->uses)
        wanted +=
            hash_bytes(use->kind, (uint64_t[]){use->offset, reach_of(use)}, 2 * sizeof(uint64_t));
    if (wanted == history->guard->applied && !even_if_same)
        return;
    if (history->guard->applied)
        protect(object, 0, object->size, PROT_READ | PROT_WRITE);
    for (int writes = 0; writes < 2; writes++)
        EACH(use, &history->uses)
            if ((use->kind != USE_READ) == writes)
                protect(object, use->offset, reach_of(use), writes ? PROT_NONE : PROT_READ);
    history->guard->applied = wanted;
}

void guard_update(void) {
    if (!guarded.count)
        return;
    bool has_waited = seen_progress != timeline_host_progress();
    seen_progress = timeline_host_progress();
    for (size_t i = guarded.count; i--;) {
        struct object *object = guarded.items[i];
        struct guard *guard = object->history->guard;
        if (!has_waited && !guard->is_stale)
            continue;
        history_forget_retired(object->history);
        apply(object, guard->steps && guard->applied);
        *guard = (struct guard){guard->applied};
        if (!object->history->uses.count)
            guard_forget(object);
    }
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
    guard->is_stepping = true;
    return GUARD_STEP;
}

void guard_stepped(void) {
    EACH(object, &guarded) {
        if ((*object)->history->guard->is_stepping)
            apply(*object, true);
        (*object)->history->guard->is_stepping = false;
    }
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

// Sites: one shared record for each operation and chain of calls, so that they compare by address.
#include "cpu/machine.h"

enum { REPEATS_KEPT = 64, BATCH_SIZE = 256 };

static const struct site *intern(struct kernel *kernel, struct site site) {
    const void *key[] = {site.op, site.caller};
    pthread_mutex_lock(&kernel->lock);
    void **place = map_place(&kernel->site_index, key, sizeof key);
    if (!*place) {
        site.id = (uint32_t)kernel->sites.count;
        *place = arena_copy(&kernel->site_index.keys, &site, sizeof site);
        vec_push(&kernel->sites, *place);
    }
    const struct site *found = *place;
    pthread_mutex_unlock(&kernel->lock);
    return found;
}

static const struct site *lookup(struct worker *worker, struct kernel *kernel, struct site site) {
    const struct site **cached = site_cache_slot(worker, site.op, site.caller);
    if (!*cached || (*cached)->op != site.op || (*cached)->caller != site.caller)
        *cached = intern(kernel, site);
    return *cached;
}

// A function that calls itself from two places has as many chains as it makes calls. So a chain
// drops any cycle, but for the first repeats of a single call.
static const struct site *site_of_call(struct worker *worker, struct kernel *kernel,
                                       const struct frame *frame) {
    struct site call = {frame->call, frame->caller->program, frame->caller->call_site};
    const struct site *outer = call.caller;
    unsigned repeats = 0;
    for (; outer && outer->op == call.op; outer = outer->caller)
        repeats++;
    if (repeats == REPEATS_KEPT)
        return call.caller;
    for (; outer; outer = outer->caller)
        if (outer->program == call.program)
            call.caller = outer->caller;
    return lookup(worker, kernel, call);
}

static bool lacks_call_site(const struct frame *frame) {
    return frame->caller && !frame->call_site;
}

// From the outermost inward, a batch at a time.
static void fill_call_sites(struct worker *worker, struct kernel *kernel, struct frame *frame) {
    while (lacks_call_site(frame)) {
        struct frame *batch[BATCH_SIZE];
        size_t count = 0;
        for (struct frame *each = frame; lacks_call_site(each); each = each->caller)
            batch[count++ % BATCH_SIZE] = each;
        for (size_t left = MIN(count, BATCH_SIZE); left; left--) {
            struct frame *outermost = batch[--count % BATCH_SIZE];
            outermost->call_site = site_of_call(worker, kernel, outermost);
        }
    }
}

const struct site *site_of(struct worker *worker, struct kernel *kernel, struct frame *frame,
                           const struct op *op) {
    if (UNLIKELY(lacks_call_site(frame)))
        fill_call_sites(worker, kernel, frame);
    return lookup(worker, kernel, (struct site){op, frame->program, frame->call_site});
}

const struct site *kernel_site(struct kernel *kernel, uint32_t id) {
    pthread_mutex_lock(&kernel->lock);
    const struct site *site = id < kernel->sites.count ? kernel->sites.items[id] : NULL;
    pthread_mutex_unlock(&kernel->lock);
    return site;
}

// Sites: one shared record for each operation and chain of calls, so that they compare by address.
#include "cpu/machine.h"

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

static const struct site *lookup(struct worker *worker, struct kernel *kernel,
                                 const struct frame *frame, const struct op *op) {
    uintptr_t hash =
        (uintptr_t)op / sizeof *op + (uintptr_t)frame->call_site / sizeof(struct site) * 37;
    const struct site **cached = &worker->site_cache[hash % SITE_CACHE_SIZE];
    if (!*cached || (*cached)->op != op || (*cached)->caller != frame->call_site)
        *cached = intern(kernel, (struct site){op, frame->program, frame->call_site, 0});
    return *cached;
}

const struct site *site_of(struct worker *worker, struct kernel *kernel, struct frame *frame,
                           const struct op *op) {
    // Fills in the missing call sites from the outermost inward, without recursion.
    while (frame->caller && !frame->call_site) {
        struct frame *outermost = frame;
        while (outermost->caller->caller && !outermost->caller->call_site)
            outermost = outermost->caller;
        outermost->call_site = lookup(worker, kernel, outermost->caller, outermost->call);
    }
    return lookup(worker, kernel, frame, op);
}

const struct site *kernel_site(struct kernel *kernel, uint32_t id) {
    pthread_mutex_lock(&kernel->lock);
    const struct site *site = id < kernel->sites.count ? kernel->sites.items[id] : NULL;
    pthread_mutex_unlock(&kernel->lock);
    return site;
}

#include "check/host_watch/registered.h"

enum { SAMPLE_BYTES = 8 * PAGE_BYTES };

struct span registered_in_whole_pages(struct span span, bool may_create) {
    struct object *range = span.object;
    uint64_t base = round_up(range->base, PAGE_BYTES),
             end = (range->base + range->size) / PAGE_BYTES * PAGE_BYTES,
             start = MAX(range->base + span.offset, base),
             stop = MIN(range->base + span.offset + span.size, end);
    if (start >= stop || !range->history)
        return (struct span){0};
    struct object **pages = &range->history->whole_pages;
    if (!*pages && may_create) {
        *pages = NEW(struct object);
        **pages = (struct object){base, end - base, (uint8_t *)base, .size = end - base,
                                  .kind = OBJECT_REGISTERED};
    }
    return (struct span){*pages, start - base, stop - start};
}

struct span registered_sample(struct span span) {
    if (span.object->is_read_only || memory_shows_device)
        return (struct span){0};
    span = registered_in_whole_pages(span, true);
    uint64_t start = round_up(span.offset, PAGE_BYTES),
             end = (span.offset + span.size) / PAGE_BYTES * PAGE_BYTES;
    return start < end ? (struct span){span.object, start, MIN(end - start, SAMPLE_BYTES)}
                       : (struct span){0};
}

struct span registered_original(struct span span) {
    uint64_t address = span.object->base + span.offset;
    struct object *range = memory_find_registered(address, 1);
    return range ? (struct span){range, address - range->base, span.size} : span;
}

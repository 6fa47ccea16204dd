#include "report/advice/advice.h"

static const char *signed_number(struct arena *arena, int64_t number) {
    return arena_printf(arena, "%s%s", number < 0 ? "-" : "",
                        GROUPED(number < 0 ? -(uint64_t)number : (uint64_t)number));
}

const char *describe_range(struct arena *arena, const struct layout_span *span, int64_t unit) {
    int64_t first = span->start / unit, last = (span->end - unit) / unit;
    return first >= last ? signed_number(arena, first)
                         : arena_printf(arena, "%s to %s", signed_number(arena, first),
                                        signed_number(arena, last));
}

const char *describe_threads(struct arena *arena, const struct layout_span *span) {
    return span->first_thread == span->last_thread
               ? arena_printf(arena, "thread %s", GROUPED(span->first_thread))
               : arena_printf(arena, "threads %s to %s", GROUPED(span->first_thread),
                              GROUPED(span->last_thread));
}

static const char *describe_overrun(struct arena *arena, const struct layout *layout) {
    struct layout_span all = layout_extent(layout);
    int64_t unit = layout->element_size;
    if (!span_is_used(&all) || !layout->object_size)
        return NULL;
    if (all.start % unit || all.end % unit || layout->object_size % (uint64_t)unit)
        return all.end - all.start > unit ? arena_printf(arena, "the faulty accesses span bytes %s",
                                                         describe_range(arena, &all, 1))
                                          : NULL;
    return arena_printf(
        arena, "as %u-byte elements, %s %s, and the last valid one is %s", layout->element_size,
        all.end - all.start > unit ? layout->is_whole ? "the faulty indices run from"
                                                      : "the first warp's faulty indices run from"
        : layout->is_whole         ? "the only faulty index is"
                                   : "the index is",
        describe_range(arena, &all, unit), GROUPED(layout->object_size / (uint64_t)unit - 1));
}

static const char *describe_gaps(struct arena *arena, const struct layout *layout) {
    const struct layout_span *gaps = layout->spans[SPAN_UNWRITTEN];
    if (!span_is_used(gaps))
        return NULL;
    if (gaps->start == 0 && (uint64_t)gaps->end >= layout->object_size)
        return "none of it had been written";
    return arena_printf(arena, "bytes %s had not been written%s", describe_range(arena, gaps, 1),
                        span_is_used(gaps + 1) ? ", nor had some later ones" : "");
}

const char *describe_extent(struct arena *arena, const struct finding *finding) {
    if (!finding->layout.element_size || !finding->sites.count || !finding->sites.items->on_device)
        return NULL;
    if (finding->kind == FINDING_OUT_OF_BOUNDS)
        return describe_overrun(arena, &finding->layout);
    return describe_gaps(arena, &finding->layout);
}

#include "finding/layout.h"

const char *const span_kind_names[SPAN_KIND_COUNT] = {"read", "write", "unwritten"};

static struct layout_span joined(struct layout_span a, struct layout_span b) {
    if (!span_is_used(&a) || !span_is_used(&b))
        return span_is_used(&a) ? a : b;
    return (struct layout_span){MIN(a.start, b.start), MAX(a.end, b.end),
                                MIN(a.first_thread, b.first_thread),
                                MAX(a.last_thread, b.last_thread)};
}

bool layouts_agree(const struct layout *a, const struct layout *b) {
    return a->object_size == b->object_size && a->threads == b->threads &&
           a->is_per_block == b->is_per_block;
}

void layout_add(struct layout *layout, enum span_kind kind, struct layout_span span) {
    struct layout_span *spans = layout->spans[kind];
    uint64_t band = 0;
    if (kind == SPAN_UNWRITTEN)
        while (band < LAYOUT_BANDS - 1 && span_is_used(&spans[band]))
            band++;
    else if (layout->threads)
        band =
            MIN(span.first_thread / ((layout->threads - 1) / LAYOUT_BANDS + 1), LAYOUT_BANDS - 1);
    spans[band] = joined(spans[band], span);
}

void layout_join(struct layout *layout, const struct layout *other) {
    for (enum span_kind kind = SPAN_READ; kind <= SPAN_WRITE; kind++)
        for (size_t band = 0; band < LAYOUT_BANDS; band++)
            layout->spans[kind][band] = joined(layout->spans[kind][band], other->spans[kind][band]);
}

struct layout_span layout_extent(const struct layout *layout) {
    struct layout_span all = {0};
    for (enum span_kind kind = SPAN_READ; kind <= SPAN_WRITE; kind++)
        for (size_t band = 0; band < LAYOUT_BANDS; band++)
            all = joined(all, layout->spans[kind][band]);
    return all;
}

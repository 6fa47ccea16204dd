#include "check/uninit/gaps.h"

enum { LAUNCHES_KEPT = 8, LARGEST_SURVEYED = 64 << 20, LARGEST_ELEMENT = 16 };

static struct grid_size { uint64_t threads, block_threads; } latest[LAUNCHES_KEPT];

void gaps_note_launch(const struct launch *launch) {
    static size_t count;
    uint64_t block = (uint64_t)launch->shape[0] * launch->shape[1] * launch->shape[2];
    latest[count++ % LAUNCHES_KEPT] =
        (struct grid_size){block * launch->grid[0] * launch->grid[1] * launch->grid[2], block};
}

void gaps_survey(const struct definedness *record, uint64_t start, struct layout *layout) {
    uint64_t word = start / 4, end = MIN((start + layout->object_size + 3) / 4, record->word_count);
    if (layout->object_size > LARGEST_SURVEYED)
        return;
    for (size_t count = 0; (word = definedness_next_gap(record, word, end)) < end; count++) {
        if (count == LAYOUT_BANDS)
            return;
        uint64_t first = word;
        while (word < end && !definedness_is_written(record, word))
            word++;
        layout_add(layout, SPAN_UNWRITTEN,
                   (struct layout_span){(int64_t)(MAX(4 * first, start) - start),
                                        (int64_t)MIN(4 * word - start, layout->object_size)});
    }
    layout->is_whole = true;
}

// A launch with one thread for each element that was written.
static const struct grid_size *grid_that_wrote(uint64_t bytes, uint64_t element) {
    for (size_t i = 0; i < LAUNCHES_KEPT; i++)
        if (latest[i].threads * element == bytes)
            return &latest[i];
    return NULL;
}

void gaps_explain(struct finding_builder *builder) {
    struct finding *finding = &builder->message.finding;
    const struct layout *layout = &finding->layout;
    const struct layout_span *gap = layout->spans[SPAN_UNWRITTEN];
    uint64_t written = (uint64_t)gap->start, size = layout->object_size;
    if (layout->is_per_block || !written || (uint64_t)gap->end != size)
        return;
    bool is_of_kernel = false;
    for (uint64_t element = 1; element <= LARGEST_ELEMENT; element *= 2) {
        const struct grid_size *grid = grid_that_wrote(written, element);
        if (!grid || size % element || (layout->element_size && element != layout->element_size))
            continue;
        is_of_kernel = true;
        if (size / element - grid->threads >= grid->block_threads ||
            grid->threads == grid->block_threads)
            continue;
        finding->cause = "grid-rounded-down";
        finding->advice = builder_printf(
            builder,
            "a launch had %s threads for these %s elements; round its grid up, as in (n + %s) / "
            "%s, and guard the threads past the end",
            GROUPED(grid->threads), GROUPED(size / element), GROUPED(grid->block_threads - 1),
            GROUPED(grid->block_threads));
        return;
    }
    // Whole words are surveyed, and the one after those that the host wrote counts as written.
    uint64_t element = layout->element_size, count = element ? size / element : 0;
    if (is_of_kernel || element < 4 || size % element || count < LARGEST_ELEMENT ||
        written + 4 <= count || written > count + 4)
        return;
    finding->cause = "elements-for-bytes";
    finding->advice = builder_printf(builder,
                                     "its %s elements were given only %s bytes; a memset or copy "
                                     "counts bytes, so multiply that size by sizeof the element",
                                     GROUPED(count), GROUPED(count));
}

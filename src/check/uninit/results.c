#include "check/uninit/results.h"

#include "check/exemptions.h"
#include "check/finding_builder.h"
#include "check/uninit/gaps.h"
#include "cuda/regions.h"

enum { BORDER_WORDS = 16 };

static void allow_gaps(const struct object *object) {
    if (object && object->definedness && !object->definedness->may_keep_gaps)
        object->definedness->may_keep_gaps = true;
}

// It may find nothing at all to store.
static void on_launch_begin(struct launch *launch) {
    for (size_t i = 0; i < launch->kernel->parameter_bytes / sizeof(uint64_t); i++) {
        uint64_t word = 0;
        memcpy(&word, launch->arguments + i * sizeof word, sizeof word);
        allow_gaps(is_device_address(word) ? memory_find(word) : NULL);
    }
}

static void before_access(const struct access *access) {
    if (access->effects & EFFECT_WRITE)
        allow_gaps(access->object);
}

static uint32_t on_scattered_read(const struct scattered_read *read) {
    return read->lanes;
}

void results_attach(struct launch *launch) {
    static const struct observer observer = {.on_launch_begin = on_launch_begin,
                                             .before_access = before_access,
                                             .on_scattered_read = on_scattered_read};
    gaps_note_launch(launch);
    if ((checks.enabled & CHECK_BIT(UNINIT)) && may_leave_output_unwritten(launch->kernel))
        launch_attach(launch, &observer);
}

static bool is_untouched(const struct definedness *record, uint64_t word) {
    return record->states[word] == record->initial;
}

static uint64_t end_of_gap(const struct definedness *record, uint64_t word, uint64_t end) {
    while (word < end && is_untouched(record, word))
        word++;
    return word;
}

// Padding, a pitch's gaps and a stencil's border recur, and leave little more at the end than at
// the start. Returns the first word of a gap at the end that is much longer, or else `end`.
static uint64_t find_unwritten_tail(const struct definedness *record, uint64_t first,
                                    uint64_t end) {
    uint64_t tail = end;
    while (tail > first && is_untouched(record, tail - 1))
        tail--;
    if (tail == first || tail == end)
        return tail;
    uint64_t start = end_of_gap(record, first, tail),
             gap = definedness_next_gap(record, start, tail),
             period = gap < tail ? end_of_gap(record, gap + 1, tail) - start : 0;
    return end - tail > 2 * (start - first + period) + BORDER_WORDS ? tail : end;
}

void results_check_download(const struct work *work, struct span from) {
    const struct definedness *record = from.object->definedness;
    uint64_t first = (from.offset + 3) / 4, end = (from.offset + from.size) / 4;
    if (!record || record->may_keep_gaps || from.object->kind != OBJECT_DEVICE || first >= end ||
        is_only_saved(work->host_stack))
        return;
    uint64_t tail = find_unwritten_tail(record, first, end);
    struct finding_builder builder;
    if (tail == end ||
        !builder_begin(&builder, (struct occurrence){FINDING_UNINIT, work->host_stack, .count = 1}))
        return;
    struct object region;
    const struct object *named = region_or_object(from.object, 4 * tail, &region);
    uint64_t start = named->base - from.object->base;
    struct finding *finding = &builder.message.finding;
    finding->is_doubtful = true;
    finding->message = builder_printf(
        &builder, "%s downloads bytes %s to %s of %s, which nothing has written", work->function,
        GROUPED(4 * tail - start), GROUPED(4 * end - 1 - start), builder_object(&builder, named));
    finding->advice = tail == first
                          ? "check that the work which should fill it ran, and was given "
                            "this buffer; if so, build with -G, since the optimiser can drop a "
                            "store whose value comes from an overrun"
                          : "if the host uses them, check that the kernel covers them; if "
                            "not, copy only what was computed";
    finding->facts = (struct finding_facts){from.object->base + 4 * tail, 4 * (end - tail),
                                            "global", .object = builder_object(&builder, named)};
    finding->layout = layout_of(named, 0, NULL);
    gaps_survey(record, start, &finding->layout);
    gaps_explain(&builder);
    finding->layout.element_size = 1;
    builder_add_host(&builder, "read", "called", work->host_stack)->is_culprit = true;
    builder_add_history(&builder, named);
    builder_send(&builder);
}

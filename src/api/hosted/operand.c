#include "api/hosted/operand.h"

#include "check/libraries/extents.h"
#include "check/uninit/definedness.h"
#include "check/uninit/host_writes.h"

// The race check remembers evenly spaced runs as one use, and only so many uses of a buffer.
enum { MAX_RACED_SLICES = 64 };

// The same bytes as runs, in order of address unless they overlap.
struct runs {
    uint64_t start, size, extent;
    size_t rank;
    struct axis axes[MAX_AXES];
};

bool operand_is_empty(const struct operand *operand) {
    for (size_t i = 0; i < operand->rank; i++)
        if (operand->axes[i].count <= 0)
            return true;
    return false;
}

static int by_stride(const void *a, const void *b) {
    return COMPARE(((const struct axis *)a)->stride, ((const struct axis *)b)->stride);
}

static void find_runs(const struct operand *operand, struct runs *runs) {
    unsigned __int128 extent = operand->element_size;
    size_t count = 0;
    runs->start = operand->address;
    for (size_t i = 0; i < operand->rank; i++) {
        struct axis axis = {operand->axes[i].count, llabs(operand->axes[i].stride)};
        if (axis.count == 1 || !axis.stride)
            continue;
        if (operand->axes[i].stride < 0)
            runs->start -= (uint64_t)(axis.count - 1) * (uint64_t)axis.stride;
        extent = MIN(extent + (unsigned __int128)(axis.count - 1) * axis.stride, INT64_MAX);
        runs->axes[count++] = axis;
    }
    qsort(runs->axes, count, sizeof *runs->axes, by_stride);
    runs->extent = (uint64_t)extent;
    runs->size = operand->element_size;
    runs->rank = 0;
    for (size_t i = 0; i < count; i++) {
        struct axis axis = runs->axes[i], *last = &runs->axes[runs->rank ? runs->rank - 1 : 0];
        if (!runs->rank && (uint64_t)axis.stride <= runs->size)
            runs->size += (uint64_t)(axis.count - 1) * (uint64_t)axis.stride;
        else if (runs->rank && (__int128)last->count * last->stride == axis.stride)
            last->count *= axis.count;
        else
            runs->axes[runs->rank++] = axis;
    }
}

// Gives the run with this number, cut short at the object's end, if there is one.
static bool run_at(const struct runs *runs, struct object *object, uint64_t number,
                   struct span *span) {
    uint64_t offset = runs->start - object->base;
    for (size_t i = 0; i < runs->rank; i++) {
        offset += number % (uint64_t)runs->axes[i].count * (uint64_t)runs->axes[i].stride;
        number /= (uint64_t)runs->axes[i].count;
    }
    if (number || offset >= object->accessible)
        return false;
    *span = (struct span){object, offset, MIN(runs->size, object->accessible - offset)};
    return true;
}

static void report_wild(const struct operand *operand, const struct work *work) {
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_OUT_OF_BOUNDS, work->host_stack,
                                                     operand->name, .count = 1}))
        return;
    builder.message.finding.message =
        builder_printf(&builder, "%s of %s is %s", operand->name, work->function,
                       !operand->address                     ? "a null pointer"
                       : is_device_address(operand->address) ? "in no allocation"
                                                             : "ordinary host memory, where "
                                                               "device memory is needed");
    builder.message.finding.facts = (struct finding_facts){operand->address, 0, "global"};
    builder_add_host(&builder, "call", "called", work->host_stack)->is_culprit = true;
    builder_send(&builder);
}

static bool holds(const struct object *object, const struct runs *runs) {
    return !object->is_freed && runs->extent <= object->size &&
           runs->start - object->base <= object->size - runs->extent;
}

uint8_t *operand_data(const struct operand *operand, const struct work *work,
                      uint64_t region_time) {
    struct runs runs;
    struct object region, *whole = memory_find(operand->address);
    if (!whole) {
        report_wild(operand, work);
        return NULL;
    }
    find_runs(operand, &runs);
    const struct object *object =
        !whole->is_freed && extent_region_near(operand->address, region_time, &region) ? &region
                                                                                       : whole;
    if (holds(object, &runs) && holds(whole, &runs))
        return whole->data + (operand->address - whole->base);
    struct text what = {0};
    text_printf(&what, "%s of %s", operand->name, work->function);
    extent_report_in(object, what.bytes, runs.start, runs.extent, work->host_stack);
    text_deinit(&what);
    return NULL;
}

void operand_declare(const struct operand *operand, const struct work *work, unsigned use) {
    struct object *object = memory_find(operand->address);
    struct runs runs;
    struct span span;
    if (!object || operand_is_empty(operand))
        return;
    find_runs(operand, &runs);
    uint64_t raced = use & OPERAND_INDEXED
                         ? 0
                         : MAX_RACED_SLICES * (runs.rank ? (uint64_t)runs.axes[0].count : 1);
    for (uint64_t i = 0; (i < raced || use & OPERAND_WRITTEN) && run_at(&runs, object, i, &span);
         i++) {
        if (i >= raced)
            checks_assume_written(span, true);
        else if (use & OPERAND_WRITTEN)
            checks_transfer(work, span, NULL);
        else
            checks_transfer(work, (struct span){0}, &span);
    }
}

bool byte_is_unwritten(const struct object *object, uint64_t offset) {
    if (!object->definedness || definedness_is_written(object->definedness, offset / 4))
        return false;
    struct taint taint = definedness_get(object->definedness, offset / 4);
    return taint.bits & bits_in_word(offset, 1) && !(taint.cause & CAUSE_NAN);
}

static uint64_t first_gap_in(struct span span) {
    uint64_t end = span.offset + span.size, end_word = (end + 3) / 4;
    if (object_is_host_visible(span.object))
        host_writes_catch_up(span);
    for (uint64_t at = span.offset; at < end; at++) {
        at = MAX(at, 4 * definedness_next_gap(span.object->definedness, at / 4, end_word));
        if (at < end && byte_is_unwritten(span.object, at))
            return span.object->base + at;
    }
    return 0;
}

uint64_t operand_first_gap(const struct operand *operand) {
    struct object *object = memory_find(operand->address);
    struct runs runs;
    struct span span;
    uint64_t gap = 0;
    if (!object || !object->definedness || !(checks.enabled & CHECK_BIT(UNINIT)) ||
        operand_is_empty(operand))
        return 0;
    find_runs(operand, &runs);
    for (uint64_t i = 0; !gap && run_at(&runs, object, i, &span); i++)
        gap = first_gap_in(span);
    return gap;
}

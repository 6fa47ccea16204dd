#include "check/overlap.h"

#include "check/finding_builder.h"

static int compare_runs(const void *a, const void *b) {
    return COMPARE(((const struct copied_run *)a)->address,
                   ((const struct copied_run *)b)->address);
}

// 0 if there is none.
static uint64_t find_overlap(struct copied_run *runs, size_t count) {
    uint64_t used_to = 0, written_to = 0;
    qsort(runs, count, sizeof *runs, compare_runs);
    for (const struct copied_run *run = runs; run < runs + count; run++) {
        if (run->size && run->address < (run->is_written ? used_to : written_to))
            return run->address;
        used_to = MAX(used_to, run->address + run->size);
        written_to = run->is_written ? MAX(written_to, run->address + run->size) : written_to;
    }
    return 0;
}

void overlap_check(struct copied_run *runs, size_t count, bool is_batch, const char *function,
                   const struct host_stack *stack, struct object *(*find)(uint64_t address)) {
    uint64_t address = find_overlap(runs, count);
    struct finding_builder builder;
    if (!address || !builder_begin(&builder, (struct occurrence){FINDING_RACE, stack, .count = 1}))
        return;
    const struct object *object = find(address);
    builder.message.finding.message = builder_printf(
        &builder, "%s of %s overlap %s", is_batch ? "two copies" : "the source and the destination",
        function,
        object ? builder_position(&builder, object, (int64_t)(address - object->base), 1)
               : "in host memory");
    builder.message.finding.advice =
        is_batch ? "the copies of a batch run in no set order; put the later one in another batch"
                 : "the bytes move in no set order; copy by way of another buffer";
    builder_add_host(&builder, "write", "called", stack)->is_culprit = true;
    builder_add_history(&builder, object);
    builder_send(&builder);
}

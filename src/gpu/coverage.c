#include "gpu/coverage.h"

#include "finding/link.h"

static struct map records;

struct coverage_record *coverage_of(struct gpu_kernel *kernel) {
    if (kernel->coverage)
        return kernel->coverage;
    struct coverage_record **place =
        (struct coverage_record **)map_place_string(&records, kernel->name);
    if (!*place) {
        *place = ARENA_NEW(&records.keys, struct coverage_record);
        (*place)->counters = link_new_counters(KERNEL_COUNTERS);
        link_send(&(struct message){MESSAGE_KERNEL, (*place)->counters, kernel->name});
    }
    return kernel->coverage = *place;
}

static void add(struct gpu_kernel *kernel, uint32_t counter, uint64_t amount) {
    *link_counter(coverage_of(kernel)->counters + counter) += amount;
}

static void count_checks(struct gpu_kernel *kernel, unsigned covered) {
    EACH_BIT(check, covered & checks.enabled)
        add(kernel, 1 + check, 1);
}

void coverage_count_launch(struct gpu_kernel *kernel, bool was_checked) {
    coverage_of(kernel)->launches++;
    add(kernel, 0, 1);
    count_checks(kernel, CHECK_BIT(API) | CHECK_BIT(LEAK) | (was_checked ? CHECK_BIT(MEMORY) : 0));
}

void coverage_count_handover(struct gpu_kernel *kernel, uint64_t blocks_run, uint64_t blocks,
                             unsigned checks_covered) {
    add(kernel, KERNEL_DEEP_LAUNCHES, 1);
    add(kernel, KERNEL_DEEP_BLOCKS, blocks_run);
    add(kernel, KERNEL_DEEP_BLOCKS_OF, blocks);
    count_checks(kernel, blocks_run == blocks ? checks_covered : 0);
}

void coverage_note(struct gpu_kernel *kernel, const char *format, ...) {
    struct coverage_record *record = coverage_of(kernel);
    struct text note = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&note, format, arguments);
    va_end(arguments);
    if (!map_get_string(&record->notes, note.bytes)) {
        *map_place_string(&record->notes, note.bytes) = record;
        link_send(&(struct message){MESSAGE_KERNEL, record->counters, kernel->name, note.bytes});
    }
    text_deinit(&note);
}

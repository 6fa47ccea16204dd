#include "gpu/coverage.h"

#include "finding/link.h"
#include "gpu/budget/deep.h"
#include "gpu/engine.h"

static struct map records;
static VEC(struct coverage_record *) running;

static struct coverage_record *record_named(const char *name) {
    struct coverage_record **place = (struct coverage_record **)map_place_string(&records, name);
    if (!*place) {
        *place = ARENA_NEW(&records.keys, struct coverage_record);
        (*place)->counters = link_new_counters(KERNEL_COUNTERS);
        link_send(&(struct message){MESSAGE_KERNEL, (*place)->counters, name});
    }
    return *place;
}

struct coverage_record *coverage_of(struct gpu_kernel *kernel) {
    return kernel->coverage ?: (kernel->coverage = record_named(kernel->name));
}

static void add(struct gpu_kernel *kernel, uint32_t counter, uint64_t amount) {
    *link_counter(coverage_of(kernel)->counters + counter) += amount;
}

static void count_checks(struct gpu_kernel *kernel, unsigned covered) {
    EACH_BIT(check, covered & checks.enabled)
        add(kernel, KERNEL_CHECKED + check, 1);
}

void coverage_count_launch(struct gpu_kernel *kernel, enum memory_coverage memory,
                           CUstream stream) {
    struct coverage_record *record = coverage_of(kernel);
    stream = stream ?: CU_STREAM_LEGACY;
    if (!(*link_counter(record->counters + KERNEL_RUNNING))++) {
        vec_push(&running, record);
        record->context = kernel->context;
        record->stream = stream;
    }
    record->context = record->context == kernel->context ? record->context : NULL;
    record->stream = record->stream == stream ? stream : NULL;
    record->launches++;
    add(kernel, KERNEL_LAUNCHES, 1);
    if (memory == COVERED_PARTLY)
        add(kernel, KERNEL_PARTLY, 1);
    if (memory == COVERED_BY_PATCHES)
        add(kernel, KERNEL_PATCHED, 1);
    record->was_patched |= memory == COVERED_BY_PATCHES;
    count_checks(kernel, CHECK_BIT(API) | CHECK_BIT(LEAK) |
                             (memory >= COVERED_WHOLLY ? CHECK_BIT(MEMORY) : 0));
}

void coverage_count_unknown(const char *call, const char *why) {
    struct text name = {0};
    text_printf(&name, "what %s launched", call);
    engine_lock();
    struct coverage_record *record = record_named(name.bytes);
    if (!(*link_counter(record->counters + KERNEL_LAUNCHES))++)
        link_send(&(struct message){MESSAGE_KERNEL, record->counters, name.bytes, why});
    engine_unlock();
    text_deinit(&name);
}

void coverage_note_wait(const struct gpu_context *context, CUstream stream) {
    engine_lock();
    for (size_t i = running.count; i--;) {
        const struct coverage_record *record = running.items[i];
        if ((context && record->context != context) || (stream && record->stream != stream))
            continue;
        *link_counter(record->counters + KERNEL_RUNNING) = 0;
        running.items[i] = vec_pop(&running);
    }
    engine_unlock();
}

void coverage_count_handover(struct gpu_kernel *kernel, uint64_t blocks_run, uint64_t blocks,
                             unsigned checks_covered) {
    add(kernel, KERNEL_DEEP_LAUNCHES, blocks_run > 0);
    add(kernel, KERNEL_DEEP_BLOCKS, blocks_run);
    add(kernel, KERNEL_DEEP_BLOCKS_OF, blocks_run ? blocks : 0);
    count_checks(kernel, blocks_run == blocks ? checks_covered : 0);
}

void coverage_count_cleared(struct gpu_kernel *kernel) {
    count_checks(kernel, DEEP_CHECKS);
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

void coverage_note_problem(struct gpu_kernel *kernel) {
    if (!kernel->problem || kernel->is_problem_noted)
        return;
    bool lacks_ptx = !strcmp(kernel->problem, NO_PTX);
    kernel->is_problem_noted = true;
    if (!lacks_ptx || !coverage_of(kernel)->was_patched)
        coverage_note(kernel, "%s%s", kernel->problem,
                      lacks_ptx && !kernel->library ? "; if it is yours, add -lineinfo" : "");
}

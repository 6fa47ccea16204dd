#include "debug/debug.h"
#include "finding/filter.h"
#include "finding/settings.h"
#include "gpu/coverage.h"
#include "gpu/handover/handover.h"

// Each choice is first, all, none, or KERNEL:N. With no choice, it is first.
static void read_choices(struct coverage_record *record, const char *name) {
    record->has_choices = true;
    record->deep_first = !*settings_get()->deep;
    for (const char *at = settings_get()->deep; *at; at = strchr(at, '\t') + 1) {
        char *choice = strndup(at, strcspn(at, "\t")), *colon = strrchr(choice, ':');
        if (colon) {
            *colon = '\0';
            if (filter_pattern_matches(choice, name))
                vec_push(&record->deep_launches, strtoull(colon + 1, NULL, 10));
        } else {
            record->deep_first = !strcmp(choice, "first");
            record->deep_all = !strcmp(choice, "all");
        }
        free(choice);
    }
}

static struct coverage_record *choices_of(struct gpu_kernel *kernel) {
    struct coverage_record *record = coverage_of(kernel);
    if (!record->has_choices)
        read_choices(record, kernel->name);
    return record;
}

// Of the launches up to this many from now.
static enum depth deepest(struct gpu_kernel *kernel, bool is_admitted, uint64_t launches) {
    if (!is_admitted || !is_checking(DEEP_CHECKS))
        return DEPTH_NONE;
    const struct coverage_record *record = choices_of(kernel);
    EACH(number, &record->deep_launches)
        if (*number > record->launches && *number - record->launches <= launches)
            return DEPTH_WHOLE;
    return record->deep_all ? DEPTH_WHOLE : record->deep_first ? DEPTH_SAMPLE : DEPTH_NONE;
}

// A graph may launch the kernel several times, so a later launch counts too.
bool hand_over_is_due(struct gpu_kernel *kernel, bool is_admitted) {
    return kernel->on_cpu &&
           (deepest(kernel, is_admitted, UINT64_MAX) || debug_wants_launch(kernel->on_cpu));
}

bool hand_over_may_be_due(struct gpu_kernel *kernel, bool is_admitted) {
    return kernel->on_cpu && (deepest(kernel, is_admitted, UINT64_MAX) || engine.is_debugged);
}

enum depth hand_over_take_depth(struct gpu_kernel *kernel, bool is_admitted) {
    enum depth depth = deepest(kernel, is_admitted, 1);
    if (is_admitted)
        choices_of(kernel)->deep_first = false;
    return debug_wants_launch(kernel->on_cpu) ? DEPTH_DEBUGGED : depth;
}

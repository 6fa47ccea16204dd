#include "gpu/budget/deep.h"

#include "debug/debug.h"
#include "finding/filter.h"
#include "finding/settings.h"
#include "gpu/coverage.h"

// A sample's time is a backstop for loops that touch no memory.
enum { SAMPLE_SECONDS = 2 };

// Each choice is auto, first, all, none, or KERNEL:N. With no choice, it is auto.
static void read_choices(struct coverage_record *record, const char *name) {
    record->has_choices = true;
    record->deep_auto = !*settings_get()->deep;
    for (const char *at = settings_get()->deep; *at; at = strchr(at, '\t') + 1) {
        char *choice = strndup(at, strcspn(at, "\t")), *colon = strrchr(choice, ':');
        if (colon) {
            *colon = '\0';
            if (filter_pattern_matches(choice, name))
                vec_push(&record->deep_launches, strtoull(colon + 1, NULL, 10));
        } else {
            record->deep_auto = !strcmp(choice, "auto");
            record->deep_first = !strcmp(choice, "first");
            record->deep_all = !strcmp(choice, "all");
        }
        free(choice);
    }
}

// NULL if the kernel is to have no costly check.
static struct coverage_record *choices_of(struct gpu_kernel *kernel, bool is_admitted) {
    if (!is_admitted || !is_checking(kernel->on_cpu ? DEEP_CHECKS : CHECK_BIT(MEMORY)))
        return NULL;
    struct coverage_record *record = coverage_of(kernel);
    if (!record->has_choices)
        read_choices(record, kernel->name);
    return record;
}

// Of the launches up to this many from now.
static enum depth deepest(const struct coverage_record *record, uint64_t launches) {
    EACH(number, &record->deep_launches)
        if (*number > record->launches && *number - record->launches <= launches)
            return DEPTH_WHOLE;
    return record->deep_all ? DEPTH_WHOLE : record->deep_first ? DEPTH_SAMPLE : DEPTH_NONE;
}

static bool is_wanted_by_gdb(const struct gpu_kernel *kernel) {
    return kernel->on_cpu && debug_wants_launch(kernel->on_cpu);
}

struct deep_choice deep_choose(struct gpu_kernel *kernel, const struct launch_request *request,
                               uint64_t region_time, bool is_admitted) {
    struct coverage_record *record = choices_of(kernel, is_admitted);
    enum depth depth = record ? deepest(record, 1) : DEPTH_NONE;
    if (record)
        record->deep_first = false;
    if (is_wanted_by_gdb(kernel))
        return (struct deep_choice){DEPTH_DEBUGGED};
    if (depth || !record || !record->deep_auto || record->cannot_be_handed_over ||
        !budget_may_grant(record->shapes_seen))
        return (struct deep_choice){depth, depth == DEPTH_SAMPLE ? SAMPLE_SECONDS : 0};
    struct budget_grant grant = budget_ask((struct budget_request){
        launch_shape(kernel, request, region_time), &record->shapes_seen, kernel->on_cpu});
    return (struct deep_choice){!grant.shape    ? DEPTH_NONE
                                : grant.is_free ? DEPTH_WHOLE
                                                : DEPTH_SAMPLE,
                                grant.seconds, grant};
}

// A graph may launch the kernel several times, so a later launch counts too.
enum deep_wish deep_wish_for(struct gpu_kernel *kernel, bool is_admitted) {
    const struct coverage_record *record = choices_of(kernel, is_admitted);
    if ((record && deepest(record, UINT64_MAX)) || is_wanted_by_gdb(kernel))
        return DEEP_DUE;
    if (record && record->deep_auto && !record->cannot_be_handed_over)
        return DEEP_BY_BUDGET;
    return kernel->on_cpu && engine.is_debugged ? DEEP_PERHAPS : DEEP_NEVER;
}

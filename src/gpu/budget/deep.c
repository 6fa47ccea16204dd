#include "gpu/budget/deep.h"

#include "debug/debug.h"
#include "finding/filter.h"
#include "finding/settings.h"
#include "gpu/coverage.h"

enum { FIRST_LAUNCH_SECONDS = 2, KNOWN_FINGERPRINTS = 1 << 13 };

static bool has_seen_ptx;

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

// For one of the launches up to this many from now.
static struct deep_choice asked_for(const struct coverage_record *record, uint64_t launches) {
    EACH(number, &record->deep_launches)
        if (*number > record->launches && *number - record->launches <= launches)
            return (struct deep_choice){DEPTH_NAMED};
    return record->deep_first ? (struct deep_choice){DEPTH_NAMED, FIRST_LAUNCH_SECONDS}
                              : (struct deep_choice){record->deep_all ? DEPTH_CHECKED : DEPTH_NONE};
}

static struct deep_choice ask_budget(struct budget_request request) {
    struct budget_grant grant = budget_ask(request);
    return (struct deep_choice){grant.shape ? DEPTH_CHECKED : DEPTH_NONE, grant.seconds, grant};
}

static bool is_wanted_by_gdb(const struct gpu_kernel *kernel) {
    return kernel->on_cpu && debug_wants_launch(kernel->on_cpu);
}

// A loop's launches have the same addresses each time round, and their shape takes long to work
// out.
static uint64_t likely_shape(const struct gpu_kernel *kernel, const struct launch_request *request,
                             uint64_t region_time) {
    static struct { uint64_t fingerprint, shape; } known[KNOWN_FINGERPRINTS];
    uint64_t fingerprint = launch_fingerprint(kernel, request),
             place = fingerprint % KNOWN_FINGERPRINTS;
    if (known[place].fingerprint != fingerprint) {
        known[place].fingerprint = fingerprint;
        known[place].shape = launch_shape(kernel, request, region_time);
    }
    return known[place].shape;
}

struct deep_choice deep_choose(struct gpu_kernel *kernel, const struct launch_request *request,
                               uint64_t region_time, uint64_t shape, bool is_admitted) {
    struct coverage_record *record = choices_of(kernel, is_admitted);
    struct deep_choice asked = record ? asked_for(record, 1) : (struct deep_choice){0};
    has_seen_ptx |= kernel->on_cpu != NULL;
    if (record)
        record->deep_first = false;
    if (is_wanted_by_gdb(kernel))
        return (struct deep_choice){DEPTH_DEBUGGED};
    if (asked.depth || !record || !record->deep_auto || record->cannot_be_handed_over ||
        !budget_may_grant(record->shapes_seen))
        return asked;
    bool is_slow = kernel->on_cpu && (kernel->is_suspect || !deep_may_filter(kernel));
    return ask_budget((struct budget_request){shape ?: likely_shape(kernel, request, region_time),
                                              &record->shapes_seen, is_slow});
}

struct deep_choice deep_choose_again(struct gpu_kernel *kernel, uint64_t shape) {
    struct coverage_record *record = choices_of(kernel, true);
    if (!record || record->cannot_be_handed_over || !record->deep_auto)
        return (struct deep_choice){record && record->deep_all ? DEPTH_CHECKED : DEPTH_NONE};
    return ask_budget((struct budget_request){shape + 1, &record->shapes_seen, true});
}

// The last choice that is not of one launch.
static const struct coverage_record *general_choices(void) {
    static struct coverage_record record;
    if (!record.has_choices)
        read_choices(&record, "");
    return &record;
}

bool deep_seeks_unwritten(void) {
    return is_checking(CHECK_BIT(UNINIT)) && strcmp(settings_get()->deep, "none\t") != 0;
}

struct deep_choice deep_choose_for_host(uint64_t shape) {
    static unsigned shapes_seen;
    if (!general_choices()->deep_auto)
        return (struct deep_choice){general_choices()->deep_all ? DEPTH_CHECKED : DEPTH_NONE};
    return ask_budget((struct budget_request){shape, &shapes_seen, true});
}

// Only kernels with PTX are checked for what they read.
bool deep_may_fill(void) {
    return has_seen_ptx || (budget_is_free() && !general_choices()->deep_all);
}

// A launch is saved, or debugged, as it was before it ran.
bool deep_may_filter(struct gpu_kernel *kernel) {
    return is_checking(DEEP_CHECKS) && is_checking(CHECK_BIT(MEMORY)) && !engine.is_debugged &&
           !settings_get()->launch_folder &&
           (general_choices()->deep_auto || general_choices()->deep_all) &&
           kernel_filter_plan(kernel)->can_follow && !kernel->filter_plan->survey.polls;
}

// A graph may launch the kernel several times, so a later launch counts too.
enum deep_wish deep_wish_for(struct gpu_kernel *kernel, bool is_admitted) {
    const struct coverage_record *record = choices_of(kernel, is_admitted);
    if ((record && asked_for(record, UINT64_MAX).depth) || is_wanted_by_gdb(kernel))
        return DEEP_DUE;
    if (record && record->deep_auto && !record->cannot_be_handed_over)
        return DEEP_BY_BUDGET;
    return kernel->on_cpu && engine.is_debugged ? DEEP_PERHAPS : DEEP_NEVER;
}

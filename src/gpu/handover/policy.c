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

enum depth depth_of_next_launch(struct gpu_kernel *kernel) {
    struct coverage_record *record = coverage_of(kernel);
    if (!record->has_choices)
        read_choices(record, kernel->name);
    bool is_first = record->deep_first;
    record->deep_first = false;
    EACH(number, &record->deep_launches)
        if (*number == record->launches + 1)
            return DEPTH_WHOLE;
    return record->deep_all ? DEPTH_WHOLE : is_first ? DEPTH_SAMPLE : DEPTH_NONE;
}

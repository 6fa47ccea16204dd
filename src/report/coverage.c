// Decides whether a run checked enough to pass.
#include "finding/filter.h"
#include "finding/pattern.h"
#include "report/report.h"

uint64_t report_unchecked_launches(const struct report *report, const struct coverage *kernel) {
    if (!(report->checks & CHECK_BIT(MEMORY)))
        return 0;
    return kernel->launches - MIN(kernel->checked[CHECK_MEMORY], kernel->launches);
}

void report_require_some_kernel(struct report *report) {
    const struct coverage *example = NULL;
    EACH(each, &report->kernels) {
        const struct coverage *kernel = *each;
        if (report_unchecked_launches(report, kernel) < kernel->launches || kernel->partly)
            return;
        if (kernel->launches && strcmp(kernel->note ?: "", FILTER_NOTE) != 0)
            example = kernel;
    }
    if (example && !report->refusals.count)
        report_add_text(report, MESSAGE_REFUSAL,
                        "no kernel was checked (%s); warpcheck doctor PROGRAM says what to change",
                        example->note ?: "none ran to its end");
}

static bool was_fully_checked(const struct report *report, const struct coverage *kernel) {
    unsigned promised = report->checks & (report->on_gpu ? CHECK_BIT(MEMORY) : LAUNCH_CHECKS);
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (promised >> check & 1 && kernel->checked[check] < kernel->launches)
            return false;
    return !kernel->note && report->checks & LAUNCH_CHECKS;
}

void report_require_kernel(struct report *report, const char *pattern) {
    bool has_matched = false;
    EACH(kernel, &report->kernels) {
        if (!pattern_matches_function(pattern, (*kernel)->kernel))
            continue;
        has_matched = true;
        if (!was_fully_checked(report, *kernel))
            report_add_text(report, MESSAGE_REFUSAL,
                            "--require-checked names %s, which was not fully checked%s%s",
                            (*kernel)->kernel, (*kernel)->note ? ": " : "", (*kernel)->note ?: "");
    }
    if (!has_matched)
        report_add_text(report, MESSAGE_REFUSAL,
                        "--require-checked '%s' matches no kernel that was launched", pattern);
}

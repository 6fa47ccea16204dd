// The report's last lines: what was found, and what was and was not checked.
#include "report/printer.h"
#include "report/suppressions.h"

enum { MAX_NAMED = 5 };

static void put_checks(struct printer *p, const char *introduction, unsigned checks) {
    for (unsigned check = 0; check < CHECK_COUNT; check++) {
        if (checks >> check & 1) {
            put(p, PLAIN, "%s%s", introduction, check_names[check]);
            introduction = ", ";
        }
    }
}

static unsigned incomplete_checks(const struct report *report, const struct coverage *kernel) {
    unsigned incomplete = 0;
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        incomplete |= (unsigned)(kernel->checked[check] < kernel->launches) << check;
    return incomplete & report->checks & LAUNCH_CHECKS;
}

static void put_rest(struct printer *p, size_t count, const char *introduction) {
    if (count <= MAX_NAMED)
        return;
    put(p, PLAIN, "  %s %s more; --json lists them", introduction, GROUPED(count - MAX_NAMED));
    end_line(p);
}

static void put_gaps(struct printer *p, const struct report *report) {
    size_t gaps = 0;
    EACH(kernel, &report->kernels) {
        if (!incomplete_checks(report, *kernel) || ++gaps > MAX_NAMED)
            continue;
        put(p, PLAIN, "  ");
        put_function(p, (*kernel)->kernel);
        put(p, PLAIN, " was not fully checked");
        put_checks(p, " for ", incomplete_checks(report, *kernel));
        end_line(p);
    }
    put_rest(p, gaps, "nor were");
}

static void put_kernel_notes(struct printer *p, const struct report *report, bool of_unchecked) {
    size_t count = 0;
    EACH(kernel, &report->kernels) {
        bool is_unchecked = !(*kernel)->patched && report_unchecked_launches(report, *kernel);
        if (is_unchecked != of_unchecked || !(is_unchecked || (*kernel)->note) ||
            ++count > MAX_NAMED)
            continue;
        put(p, PLAIN, "    ");
        put_function(p, (*kernel)->kernel);
        if ((*kernel)->note)
            put(p, PLAIN, ": %s", (*kernel)->note);
        end_line(p);
    }
    put_rest(p, count, "  and");
}

static void put_deep_coverage(struct printer *p, const struct report *report) {
    unsigned deep_checks = report->checks & LAUNCH_CHECKS & ~CHECK_BIT(MEMORY);
    uint64_t launches = 0, checked = 0;
    bool has_part = false, could_do_more = false;
    EACH(each, &report->kernels) {
        const struct coverage *kernel = *each;
        uint64_t whole = kernel->launches;
        for (unsigned check = 0; check < CHECK_COUNT; check++)
            whole = deep_checks >> check & 1 ? MIN(whole, kernel->checked[check]) : whole;
        launches += kernel->launches;
        checked += whole;
        has_part |= kernel->deep_blocks < kernel->deep_blocks_of;
        could_do_more |= !kernel->note && !kernel->patched && whole < kernel->launches;
    }
    if (!deep_checks || !launches)
        return;
    put_checks(p, "  ", deep_checks);
    put(p, PLAIN, ": checked in %s of %s launch%s%s%s", GROUPED(checked), GROUPED(launches),
        PLURAL_ES(launches), has_part ? ", and in part of others" : "",
        could_do_more ? "; --deep all checks more" : "");
    end_line(p);
}

static void put_machine_code(struct printer *p, const struct report *report) {
    uint64_t kernels = 0, launches = 0, patched = 0;
    EACH(kernel, &report->kernels) {
        kernels += (*kernel)->patched > 0;
        launches += (*kernel)->patched ? (*kernel)->launches : 0;
        patched += (*kernel)->patched;
    }
    if (!kernels)
        return;
    put(p, PLAIN,
        "  %s kernel%s without PTX: only global accesses were checked, in %s of %s launch%s%s",
        GROUPED(kernels), PLURAL(kernels), GROUPED(patched), GROUPED(launches), PLURAL_ES(launches),
        patched < launches ? "; --deep all checks the rest" : "");
    end_line(p);
}

static void put_gpu_gaps(struct printer *p, const struct report *report) {
    uint64_t launches = 0, kernels = 0, partly = 0;
    put_machine_code(p, report);
    EACH(kernel, &report->kernels) {
        if ((*kernel)->patched)
            continue;
        launches += report_unchecked_launches(report, *kernel);
        kernels += report_unchecked_launches(report, *kernel) > 0;
        partly += (*kernel)->partly;
    }
    if (launches) {
        put(p, PLAIN, "  %s launch%s of %s kernel%s ran %sunchecked", GROUPED(launches),
            PLURAL_ES(launches), GROUPED(kernels), PLURAL(kernels),
            !partly             ? ""
            : partly < launches ? "wholly or partly "
                                : "partly ");
        end_line(p);
        put_kernel_notes(p, report, true);
    }
    put_deep_coverage(p, report);
    put_kernel_notes(p, report, false);
}

static void put_suppressions(struct printer *p, const struct report *report) {
    size_t unused = 0, total = report->suppressions.count;
    EACH(rule, &report->suppressions)
        unused += !(*rule)->uses;
    if (!total)
        return;
    put(p, PLAIN, "  %s finding%s suppressed; %s suppression%s used, %s unused",
        GROUPED(report->suppressed.count), PLURAL(report->suppressed.count),
        GROUPED(total - unused), PLURAL(total - unused), GROUPED(unused));
    end_line(p);
    unused = 0;
    EACH(rule, &report->suppressions) {
        if ((*rule)->uses || (*rule)->record || ++unused > MAX_NAMED)
            continue;
        put(p, PLAIN, "    unused: %s:%u: %s", (*rule)->path, (*rule)->line, (*rule)->text);
        end_line(p);
    }
    put_rest(p, unused, "  and");
}

static void put_hosted(struct printer *p, uint64_t count, const char *what) {
    if (!count)
        return;
    put(p, PLAIN, "  %s %s%s ran on the host, and only the operands were checked", GROUPED(count),
        what, PLURAL(count));
    end_line(p);
}

void put_coverage(struct printer *p, const struct report *report) {
    uint64_t launches = 0;
    EACH(kernel, &report->kernels)
        launches += (*kernel)->launches;
    put(p, PLAIN, "%s launch%s of %s kernel%s on the %s engine", GROUPED(launches),
        PLURAL_ES(launches), GROUPED(report->kernels.count), PLURAL(report->kernels.count),
        report->on_gpu ? "GPU" : "CPU");
    if (report->ranks.count) {
        text_add(&p->out, ", in ");
        ranks_describe(&report->ranks, &p->out);
    }
    if (report->rank_count)
        put(p, PLAIN, " of %u", report->rank_count);
    put(p, PLAIN, " (");
    put_checks(p, "checks: ", report->checks);
    put_checks(p,
               report->checks ? "; not checked: " : "not checked: ", ALL_CHECKS & ~report->checks);
    put(p, PLAIN, ")");
    end_line(p);
    (report->on_gpu ? put_gpu_gaps : put_gaps)(p, report);
    put_hosted(p, report->host_operators, "PyTorch operator");
    put_hosted(p, report->host_library_calls, "library call");
    if (report->exempted) {
        put(p, PLAIN,
            "  %s use%s of unwritten padding within CUB and Thrust ignored; --strict reports them",
            GROUPED(report->exempted), PLURAL(report->exempted));
        end_line(p);
    }
    put_suppressions(p, report);
}

// "No errors" must not speak for more than was checked.
static bool is_qualified(const struct report *report) {
    bool has_gaps = false;
    EACH(kernel, &report->kernels)
        has_gaps |= (*kernel)->patched || report_unchecked_launches(report, *kernel) > 0;
    return has_gaps && !report->findings.count;
}

void put_verdict(struct printer *p, const struct report *report) {
    size_t errors = report_count(report, true), warnings = report_count(report, false);
    if (report->refusals.count)
        put(p, ERROR, "the check is incomplete; ");
    put(p, errors ? ERROR : BOLD, "%s error%s", errors ? GROUPED(errors) : "no", PLURAL(errors));
    if (warnings)
        put(p, WARNING, " and %s warning%s", GROUPED(warnings), PLURAL(warnings));
    if (is_qualified(report))
        put(p, PLAIN, " in what was checked");
}

void put_summary(struct printer *p, const struct report *report) {
    put(p, BOLD, "warpcheck: ");
    put_verdict(p, report);
    put(p, PLAIN, is_qualified(report) ? " of " : " in ");
    put_coverage(p, report);
}

// CTest counts as a defect each line that has a capitalised word right after the prefix. So a
// finding has exactly one such line, and warpcheck's own remarks start in lower case.
#include "finding/pattern.h"
#include "report/printer.h"
#include "report/sanitizer/output.h"
#include "report/sanitizer/record.h"

#include <inttypes.h>

struct writer {
    const struct sanitizer_style *style;
    FILE *out;
    struct arena arena;
};

#define SAY(w, ...) sanitizer_say((w)->style, (w)->out, __VA_ARGS__)

void sanitizer_say(const struct sanitizer_style *style, FILE *out, const char *format, ...) {
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    printable_vprintf(&line, format, arguments);
    va_end(arguments);
    fprintf(out, "%s %s\n", style->prefix, text_string(&line));
    text_deinit(&line);
}

static const char *describe_frame(struct writer *w, const struct finding_frame *frame) {
    const char *text = frame->function ?: "";
    if (w->style->names == NAMES_MANGLED)
        text = frame->symbol ?: text;
    else if (w->style->names == NAMES_SIMPLE)
        text = function_spelling(&w->arena, text, SPELLING_QUALIFIED);
    if (frame->file)
        text = arena_printf(&w->arena, "%s in %s:%u", text,
                            w->style->shows_paths ? frame->file : path_basename(frame->file),
                            frame->line);
    if (frame->module)
        text = arena_printf(&w->arena, "%s [0x%" PRIx64 "] in %s", text, frame->offset,
                            w->style->shows_paths ? frame->module : path_basename(frame->module));
    return text;
}

static const struct finding_stack *stack_of(const struct writer *w,
                                            const struct finding_site *site) {
    return w->style->shows_all_frames ? &site->all_frames : &site->frames;
}

static const char *describe_top(struct writer *w, const struct finding_site *site) {
    return stack_of(w, site)->count ? describe_frame(w, stack_of(w, site)->items)
                                    : "an unknown place";
}

static void put_stack(struct writer *w, const struct finding_site *site, size_t first) {
    const struct finding_stack *stack = stack_of(w, site);
    uint64_t limit = site->on_device ? w->style->device_frames : w->style->host_frames;
    if (site->on_device ? w->style->hides_device_stack : w->style->hides_host_stack)
        return;
    if (!site->on_device)
        SAY(w, "    Saved host backtrace up to driver entry point at %s", sanitizer_occasion(site));
    for (size_t i = first; i < stack->count && (!limit || i - first < limit); i++)
        SAY(w, "        %s Frame: %s", site->on_device ? "Device" : "Host",
            describe_frame(w, &stack->items[i]));
}

static void put_thread(struct writer *w, const struct finding_site *site) {
    unsigned one = w->style->counts_from_one;
    SAY(w, "    by thread (%u,%u,%u) in block (%u,%u,%u)", site->thread[0] + one,
        site->thread[1] + one, site->thread[2] + one, site->block[0] + one, site->block[1] + one,
        site->block[2] + one);
}

static void put_race(struct writer *w, const struct sanitizer_record *record, uint64_t count) {
    const char *first = sanitizer_direction(record->device),
               *second = sanitizer_direction(record->other);
    if (w->style->lists_hazards) {
        SAY(w, "Error: Potential %cA%c hazard detected", *first, *second);
        SAY(w, "    %s at %s", second, describe_top(w, record->other));
        SAY(w, "    %s at %s", first, describe_top(w, record->device));
        return;
    }
    SAY(w, "Error: Race reported between %s access at %s", first, describe_top(w, record->device));
    SAY(w, "    and %s access at %s [%" PRIu64 " hazards]", second, describe_top(w, record->other),
        count);
}

static void put_finding(struct writer *w, const struct report_entry *entry) {
    const struct finding *finding = &entry->finding;
    struct sanitizer_record record = sanitizer_record_of(&w->arena, finding);
    if (record.other)
        put_race(w, &record, entry->count);
    else
        SAY(w, "%s", record.headline);
    if (record.device && !record.other) {
        SAY(w, "    at %s", describe_top(w, record.device));
        if (record.thread)
            put_thread(w, record.thread);
    }
    if (record.problem)
        SAY(w, "    Access to 0x%" PRIx64 " is %s", record.facts.address, record.problem);
    SAY(w, "    warpcheck: %s [%s]%s", finding->message, finding_kinds[finding->kind].name,
        entry->count > 1 ? arena_printf(&w->arena, ", %s times", GROUPED(entry->count)) : "");
    EACH(site, &finding->sites)
        if (site != record.device && site != record.other && site != record.host)
            SAY(w, "    warpcheck: %s at %s", site->label, describe_top(w, site));
    if (finding->advice)
        SAY(w, "    warpcheck: %s", finding->advice);
    if (record.device)
        put_stack(w, record.device, 1);
    if (record.host)
        put_stack(w, record.host, 0);
    SAY(w, "%s", "");
}

static void put_remark(struct writer *w, const char *introduction, const struct finding *remark) {
    SAY(w, "%s: %s", introduction, remark->message);
    if (remark->sites.count)
        SAY(w, "    at %s", describe_top(w, remark->sites.items));
    if (remark->advice)
        SAY(w, "    warpcheck: %s", remark->advice);
}

static size_t printed_count(const struct report *report, const struct sanitizer_style *style) {
    return MIN(report->findings.count, style->print_limit ?: SIZE_MAX);
}

void sanitizer_print_entries(const struct report *report, const struct sanitizer_style *style,
                             FILE *out) {
    struct writer w = {style, out};
    for (size_t i = 0; i < printed_count(report, style); i++)
        put_finding(&w, report->findings.items[i]);
    EACH(entry, &report->refusals)
        put_remark(&w, "Error: warpcheck cannot check", &(*entry)->finding);
    EACH(entry, &report->notes)
        put_remark(&w, "warpcheck: note", &(*entry)->finding);
    arena_deinit(&w.arena);
}

static void put_leak_summary(struct writer *w, const struct report *report) {
    uint64_t bytes = 0, allocations = 0;
    EACH(entry, &report->findings) {
        bytes += (*entry)->bytes;
        allocations += (*entry)->finding.kind == FINDING_LEAK ? (*entry)->count : 0;
    }
    SAY(w, "LEAK SUMMARY: %" PRIu64 " bytes leaked in %" PRIu64 " allocations", bytes, allocations);
}

void sanitizer_print_summary(const struct report *report, const struct sanitizer_style *style,
                             FILE *out) {
    struct writer w = {style, out};
    // A script that looks for "0 errors" must not pass code that was never checked.
    size_t printed = printed_count(report, style), hidden = report->findings.count - printed,
           errors = report->findings.count + report->refusals.count;
    if (style->is_quiet)
        return;
    struct printer coverage = {0};
    put_coverage(&coverage, report);
    for (char *rest = coverage.out.bytes, *line; (line = strsep(&rest, "\n")) && *line;)
        SAY(&w, "warpcheck: %s", line + strspn(line, " "));
    text_deinit(&coverage.out);
    if (report->checks & CHECK_BIT(LEAK))
        put_leak_summary(&w, report);
    if (style->is_racecheck)
        SAY(&w, "RACECHECK SUMMARY: %zu hazard%s displayed (%zu error%s, 0 warnings)", printed,
            PLURAL(printed), errors, PLURAL(errors));
    else
        SAY(&w, "ERROR SUMMARY: %zu error%s", errors, PLURAL(errors));
    if (hidden && !style->is_racecheck)
        SAY(&w, "ERROR SUMMARY: %zu error%s not printed; raise --print-limit to see more", hidden,
            hidden == 1 ? " was" : "s were");
}

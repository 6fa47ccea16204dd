// The report as people read it, in the form that editors recognise from compilers.
#include "report/advice/advice.h"
#include "report/printer.h"
#include "report/source_lines.h"

#include <inttypes.h>

enum { MAX_FRAMES_SHOWN = 12, MAX_SOURCE_WIDTH = 400 };

static void put_source(struct printer *p, const struct finding_frame *frame, const char *line) {
    put(p, PLAIN, "%5u | %.*s", frame->line, MAX_SOURCE_WIDTH, line);
    end_line(p);
    size_t before = frame->column && frame->column <= strlen(line) ? frame->column - 1 : 0;
    before += strspn(line + before, " \t");
    if (before < MAX_SOURCE_WIDTH) {
        put(p, PLAIN, "%*s | ", MAX(5, snprintf(NULL, 0, "%u", frame->line)), "");
        for (size_t i = 0; i < before; i++)
            if ((line[i] & 0xc0) != 0x80) // one column for each UTF-8 character
                text_add(&p->out, line[i] == '\t' ? "\t" : " ");
        put(p, CARET, "^");
        end_line(p);
    }
}

static void put_headline(struct printer *p, const struct finding_frame *frame, enum style style,
                         const char *severity, const char *message, const char *kind) {
    if (!frame || !frame->file)
        put(p, BOLD, "warpcheck: ");
    else if (frame->column)
        put(p, BOLD, "%s:%u:%u: ", short_path(frame->file), frame->line, frame->column);
    else
        put(p, BOLD, "%s:%u: ", short_path(frame->file), frame->line);
    put(p, style, "%s: ", severity);
    put(p, style == NOTE ? PLAIN : BOLD, "%s", message);
    if (kind)
        put(p, PLAIN, " [%s]", kind);
    end_line(p);
    struct arena arena = {0};
    if (frame) {
        struct source_lines lines = read_source_lines(&arena, frame->file, frame->line, 0, 0);
        EACH(line, &lines)
            put_source(p, frame, *line);
    }
    arena_deinit(&arena);
}

static void put_frame(struct printer *p, const struct finding_frame *frame, const char *preposition,
                      bool with_line) {
    if (frame->file && with_line)
        put(p, PLAIN, " %s %s:%u", preposition, short_path(frame->file), frame->line);
    const char *before_function = frame->file || !strcmp(preposition, "at") ? "in" : preposition;
    if (frame->function) {
        put(p, PLAIN, " %s ", before_function);
        put_function(p, frame->function);
    } else if (frame->module && !frame->file) {
        put(p, PLAIN, " %s %s+%#" PRIx64, preposition, path_basename(frame->module),
            frame->address);
    }
}

// How many times a recursion repeats the frame, from there on.
static size_t count_repeats(const struct finding_stack *frames, size_t first) {
    const struct finding_frame *model = &frames->items[first];
    size_t end = first + 1;
    while (first && end < frames->count && model->file && frames->items[end].line == model->line &&
           !strcmp(frames->items[end].file ?: "", model->file) &&
           !strcmp(frames->items[end].function ?: "", model->function ?: ""))
        end++;
    return end - first;
}

static void put_frames(struct printer *p, const struct finding_site *site) {
    for (size_t index = 0, shown = 0, repeats; index < site->frames.count; index += repeats) {
        if (shown++ == MAX_FRAMES_SHOWN) {
            put(p, PLAIN, " and %zu more frame%s", site->frames.count - index,
                PLURAL(site->frames.count - index));
            return;
        }
        if (index)
            text_add(&p->out, "\n    called");
        put_frame(p, &site->frames.items[index], index ? "from" : "at", index || !site->is_culprit);
        if ((repeats = count_repeats(&site->frames, index)) > 1)
            put(p, PLAIN, ", %zu times over", repeats);
    }
}

void put_site(struct printer *p, const struct finding_site *site) {
    text_add(&p->out, " ");
    if (!site->is_culprit)
        put(p, PLAIN, " %s", site->label);
    if (site->has_thread)
        put(p, PLAIN, " by thread (%u,%u,%u) of block (%u,%u,%u)", site->thread[0], site->thread[1],
            site->thread[2], site->block[0], site->block[1], site->block[2]);
    else if (site->is_culprit && !site->on_device)
        put(p, PLAIN, " by host code");
    put_frames(p, site);
    if (site->stream)
        put(p, PLAIN, ", in %s", site->stream);
    if (site->range) {
        end_line(p);
        put(p, PLAIN, "    during '%s'", site->range);
    }
    end_line(p);
    bool has_line = false;
    EACH(frame, &site->frames)
        has_line |= frame->file != NULL;
    if (site->frames.count && !has_line)
        *(site->on_device ? &p->device_lacks_lines : &p->host_lacks_lines) = true;
}

// A kernel without lines that Python launched is nearly always a library's, and is shown at that
// call.
const struct finding_frame *report_headline_frame(const struct finding *finding) {
    const struct finding_site *first = finding->sites.items, *second = first + 1;
    if (!finding->sites.count)
        return NULL;
    bool is_bare = first->on_device && first->frames.count == 1 && !first->frames.items->file;
    if (is_bare && finding->sites.count > 1 && !strcmp(second->role, "launch") &&
        second->frames.count && !second->frames.items->module)
        return second->frames.items;
    return first->frames.count ? first->frames.items : NULL;
}

static void put_entry(struct printer *p, const struct report_entry *entry) {
    const struct finding *finding = &entry->finding;
    enum style style = entry->type == MESSAGE_NOTE ? NOTE : ERROR;
    const char *severity = style == NOTE ? "note" : "cannot check", *kind = NULL;
    if (entry->type == MESSAGE_FINDING) {
        style = finding_is_error(finding) ? ERROR : WARNING;
        severity = style == ERROR ? "error" : "warning";
        kind = finding_kinds[finding->kind].name;
    }
    bool lacked_lines = p->device_lacks_lines;
    if (!finding->sites.count)
        put_headline(p, NULL, style, severity, finding->message, kind);
    EACH(site, &finding->sites) {
        const struct finding_frame *top = site->frames.count ? site->frames.items : NULL;
        if (site == finding->sites.items)
            put_headline(p, report_headline_frame(finding), style, severity, finding->message,
                         kind);
        else if (site->is_culprit)
            put_headline(p, top, NOTE, "note", site->label, NULL);
        put_site(p, site);
    }
    if (finding->sites.count && finding->sites.items->frames.count &&
        report_headline_frame(finding) != finding->sites.items->frames.items)
        p->device_lacks_lines = lacked_lines;
    struct arena arena = {0};
    const char *extent = describe_extent(&arena, finding);
    if (extent) {
        put(p, PLAIN, "  %s", extent);
        end_line(p);
    }
    arena_deinit(&arena);
    if (entry->count > 1) {
        put(p, PLAIN, "  seen %s times in all; this is the first", GROUPED(entry->count));
        end_line(p);
    }
    if (entry->ranks.count) {
        text_add(&p->out, "  in ");
        ranks_describe(&entry->ranks, &p->out);
        end_line(p);
    }
    if (finding->advice) {
        put(p, NOTE, "  help: ");
        put(p, PLAIN, "%s", finding->advice);
        end_line(p);
    }
    if (finding->sites.count)
        end_line(p);
}

static void put_hint(struct printer *p) {
    if (!p->device_lacks_lines && !p->host_lacks_lines)
        return;
    put(p, BOLD, "warpcheck: ");
    put(p, NOTE, "hint: ");
    put(p, PLAIN, "add %s to the nvcc command to see source lines",
        !p->host_lacks_lines    ? "-lineinfo"
        : p->device_lacks_lines ? "-lineinfo -g"
                                : "-g");
    end_line(p);
}

static void put_example_hint(struct printer *p, const struct report *report) {
    if (!report->findings.count)
        return;
    put(p, BOLD, "warpcheck: ");
    put(p, PLAIN, "for a worked example, run 'warpcheck explain %s'",
        finding_kinds[(*report->findings.items)->finding.kind].name);
    end_line(p);
}

static void put_reminder(struct printer *p, const struct report_entry *entry) {
    const struct finding_frame *frame = report_headline_frame(&entry->finding);
    put(p, BOLD, "warpcheck: ");
    put(p, PLAIN, "shown above: %s",
        entry->type == MESSAGE_FINDING ? finding_kinds[entry->finding.kind].name : "cannot check");
    if (frame && frame->file)
        put(p, PLAIN, " at %s:%u", short_path(frame->file), frame->line);
    else if (frame)
        put_frame(p, frame, "at", false);
    if (entry->count > 1)
        put(p, PLAIN, ", seen %s times in all", GROUPED(entry->count));
    end_line(p);
}

// Those that are new come first, in full.
static void put_entries(struct printer *p, const report_entries *entries) {
    EACH(entry, entries)
        if (!(*entry)->is_shown)
            put_entry(p, *entry);
    EACH(entry, entries) {
        if (!(*entry)->is_shown)
            continue;
        struct printer unseen = *p; // which learns whether to give the hint
        unseen.out = (struct text){0};
        put_entry(&unseen, *entry);
        text_deinit(&unseen.out);
        unseen.out = p->out;
        *p = unseen;
        put_reminder(p, *entry);
    }
}

void report_format_entry(const struct report_entry *entry, bool in_colour, struct text *out) {
    struct printer p = {*out, in_colour};
    put_entry(&p, entry);
    *out = p.out;
}

void report_print_entry(const struct report_entry *entry, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour};
    put_entry(&p, entry);
    printer_finish(&p, out);
}

void report_print(const struct report *report, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour};
    put_entries(&p, &report->findings);
    put_entries(&p, &report->refusals);
    put_entries(&p, &report->notes);
    put_hint(&p);
    put_example_hint(&p, report);
    put_summary(&p, report);
    printer_finish(&p, out);
}

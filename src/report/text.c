// The report as people read it, in the form that editors recognise from compilers.
#include "report/printer.h"
#include "report/report.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { MAX_FRAMES_SHOWN = 12, MAX_SOURCE_WIDTH = 400 };

static char *read_source_line(const char *path, uint32_t number) {
    struct stat status;
    FILE *file = stat(path, &status) || !S_ISREG(status.st_mode) ? NULL : fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    if (!file)
        return NULL;
    while (number && getline(&line, &capacity, file) >= 0)
        number--;
    fclose(file);
    if (number || !line) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

static void put_source(struct printer *p, const struct finding_frame *frame) {
    char *line = read_source_line(frame->file, frame->line);
    if (!line)
        return;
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
    free(line);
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
    if (frame && frame->file)
        put_source(p, frame);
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

// A culprit's own line has already been shown above it.
static void put_site(struct printer *p, const struct finding_site *site) {
    text_add(&p->out, " ");
    if (!site->is_culprit)
        put(p, PLAIN, " %s", site->label);
    if (site->has_thread)
        put(p, PLAIN, " by thread (%u,%u,%u) of block (%u,%u,%u)", site->thread[0], site->thread[1],
            site->thread[2], site->block[0], site->block[1], site->block[2]);
    else if (site->is_culprit && !site->on_device)
        put(p, PLAIN, " by host code");
    bool has_line = false;
    EACH(frame, &site->frames) {
        size_t index = (size_t)(frame - site->frames.items);
        has_line |= frame->file != NULL;
        if (index == MAX_FRAMES_SHOWN)
            put(p, PLAIN, " and %zu more frame%s", site->frames.count - index,
                PLURAL(site->frames.count - index));
        if (index >= MAX_FRAMES_SHOWN)
            continue;
        if (index)
            text_add(&p->out, "\n    called");
        put_frame(p, frame, index ? "from" : "at", index || !site->is_culprit);
    }
    end_line(p);
    if (site->frames.count && !has_line)
        *(site->on_device ? &p->device_lacks_lines : &p->host_lacks_lines) = true;
}

// A kernel without lines that Python launched is nearly always a library's, and is shown at that
// call.
static const struct finding_frame *headline_frame(const struct finding *finding) {
    const struct finding_site *first = finding->sites.items, *second = first + 1;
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
            put_headline(p, headline_frame(finding), style, severity, finding->message, kind);
        else if (site->is_culprit)
            put_headline(p, top, NOTE, "note", site->label, NULL);
        put_site(p, site);
    }
    if (finding->sites.count && finding->sites.items->frames.count &&
        headline_frame(finding) != finding->sites.items->frames.items)
        p->device_lacks_lines = lacked_lines;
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

void report_print_entry(const struct report_entry *entry, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour};
    put_entry(&p, entry);
    printer_finish(&p, out);
}

void report_print(const struct report *report, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour};
    EACH(entry, &report->findings)
        put_entry(&p, *entry);
    EACH(entry, &report->refusals)
        put_entry(&p, *entry);
    EACH(entry, &report->notes)
        put_entry(&p, *entry);
    put_hint(&p);
    put_summary(&p, report);
    printer_finish(&p, out);
}

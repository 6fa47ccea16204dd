// The report as people read it, in the form that editors recognise from compilers.
#include "report/report.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum style { PLAIN, BOLD, ERROR, WARNING, NOTE, CARET };
enum { MAX_FRAMES_SHOWN = 12, MAX_SOURCE_WIDTH = 400, MAX_NAME_WIDTH = 120, MAX_KERNELS_NAMED = 5 };

struct printer {
    struct text out;
    bool in_colour;
    char *directory;
    bool device_lacks_lines, host_lacks_lines;
};

// Names and source text come from the program, and must not drive the terminal.
static void put(struct printer *p, enum style style, const char *format, ...) PRINTF_LIKE(3);
static void put(struct printer *p, enum style style, const char *format, ...) {
    static const char *const CODES[] = {"", "1", "1;31", "1;35", "1;36", "1;32"};
    bool is_styled = p->in_colour && style != PLAIN;
    if (is_styled)
        text_printf(&p->out, "\033[%sm", CODES[style]);
    size_t start = p->out.length;
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&p->out, format, arguments);
    va_end(arguments);
    for (char *c = p->out.bytes + start; c < p->out.bytes + p->out.length; c++)
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == '\177')
            *c = '?';
    if (is_styled)
        text_add(&p->out, "\033[0m");
}

static void end_line(struct printer *p) {
    text_add(&p->out, "\n");
}

static const char *short_path(const struct printer *p, const char *path) {
    size_t length = p->directory ? strlen(p->directory) : 0;
    if (length > 1 && starts_with(path, p->directory) && path[length] == '/')
        path += length + 1;
    return starts_with(path, "./") ? path + 2 : path;
}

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
        put(p, BOLD, "%s:%u:%u: ", short_path(p, frame->file), frame->line, frame->column);
    else
        put(p, BOLD, "%s:%u: ", short_path(p, frame->file), frame->line);
    put(p, style, "%s: ", severity);
    put(p, style == NOTE ? PLAIN : BOLD, "%s", message);
    if (kind)
        put(p, PLAIN, " [%s]", kind);
    end_line(p);
    if (frame && frame->file)
        put_source(p, frame);
}

// A library's template arguments can run to thousands of characters; the JSON keeps them.
static void put_function(struct printer *p, const char *name) {
    if (strlen(name) <= MAX_NAME_WIDTH || strstr(name, "operator<") || strstr(name, "operator>") ||
        strstr(name, "operator->")) {
        put(p, PLAIN, "%s", name);
        return;
    }
    for (int depth = 0; *name; name++) {
        depth -= *name == '>' && depth;
        if (!depth)
            put(p, PLAIN, *name == '<' ? "%c..." : "%c", *name);
        depth += *name == '<';
    }
}

static void put_frame(struct printer *p, const struct finding_frame *frame, const char *preposition,
                      bool with_line) {
    if (frame->file && with_line)
        put(p, PLAIN, " %s %s:%u", preposition, short_path(p, frame->file), frame->line);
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

static void put_entry(struct printer *p, const struct report_entry *entry) {
    const struct finding *finding = &entry->finding;
    enum style style = entry->type == MESSAGE_NOTE ? NOTE : ERROR;
    const char *severity = style == NOTE ? "note" : "cannot check", *kind = NULL;
    if (entry->type == MESSAGE_FINDING) {
        style = finding_kinds[finding->kind].is_error ? ERROR : WARNING;
        severity = style == ERROR ? "error" : "warning";
        kind = finding_kinds[finding->kind].name;
    }
    if (!finding->sites.count)
        put_headline(p, NULL, style, severity, finding->message, kind);
    EACH(site, &finding->sites) {
        const struct finding_frame *top = site->frames.count ? site->frames.items : NULL;
        if (site == finding->sites.items)
            put_headline(p, top, style, severity, finding->message, kind);
        else if (site->is_culprit)
            put_headline(p, top, NOTE, "note", site->label, NULL);
        put_site(p, site);
    }
    if (entry->count > 1) {
        put(p, PLAIN, "  seen %s times in all; this is the first", GROUPED(entry->count));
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

static void put_gaps(struct printer *p, const struct report *report) {
    size_t gaps = 0;
    EACH(kernel, &report->kernels) {
        if (!incomplete_checks(report, *kernel) || ++gaps > MAX_KERNELS_NAMED)
            continue;
        put(p, PLAIN, "  ");
        put_function(p, (*kernel)->kernel);
        put(p, PLAIN, " was not fully checked");
        put_checks(p, " for ", incomplete_checks(report, *kernel));
        end_line(p);
    }
    if (gaps > MAX_KERNELS_NAMED) {
        put(p, PLAIN, "  nor were %zu more; --json lists them", gaps - MAX_KERNELS_NAMED);
        end_line(p);
    }
}

static void put_summary(struct printer *p, const struct report *report) {
    size_t errors = report_count(report, true), warnings = report_count(report, false);
    uint64_t launches = 0;
    EACH(kernel, &report->kernels)
        launches += (*kernel)->launches;
    put(p, BOLD, "warpcheck: ");
    if (report->refusals.count)
        put(p, ERROR, "the check is incomplete; ");
    put(p, errors ? ERROR : BOLD, "%s error%s", errors ? GROUPED(errors) : "no", PLURAL(errors));
    if (warnings)
        put(p, WARNING, " and %s warning%s", GROUPED(warnings), PLURAL(warnings));
    put(p, PLAIN, " in %s launch%s of %s kernel%s on the CPU engine (", GROUPED(launches),
        launches == 1 ? "" : "es", GROUPED(report->kernels.count), PLURAL(report->kernels.count));
    put_checks(p, "checks: ", report->checks);
    put_checks(p,
               report->checks ? "; not checked: " : "not checked: ", ALL_CHECKS & ~report->checks);
    put(p, PLAIN, ")");
    end_line(p);
    put_gaps(p, report);
}

static void finish(struct printer *p, FILE *out) {
    fwrite(text_string(&p->out), 1, p->out.length, out);
    text_deinit(&p->out);
    free(p->directory);
}

void report_print_entry(const struct report_entry *entry, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour, .directory = getcwd(NULL, 0)};
    put_entry(&p, entry);
    finish(&p, out);
}

void report_print(const struct report *report, FILE *out, bool in_colour) {
    struct printer p = {.in_colour = in_colour, .directory = getcwd(NULL, 0)};
    EACH(entry, &report->findings)
        put_entry(&p, *entry);
    EACH(entry, &report->refusals)
        put_entry(&p, *entry);
    EACH(entry, &report->notes)
        put_entry(&p, *entry);
    put_hint(&p);
    put_summary(&p, report);
    finish(&p, out);
}

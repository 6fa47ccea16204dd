#include "cli/output/outputs.h"

#include "report/sanitizer/output.h"
#include "report/saved.h"
#include "report/suppressions.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#define UNFINISHED "the run was killed or is still going"

// %p is our process number, %r the rank and %q{NAME} a variable. Any other % stands for itself.
static struct err *expand(const char *pattern, const struct report *report, struct text *path) {
    for (const char *c = pattern; *c; c++) {
        const char *end = starts_with(c, "%q{") ? strchr(c, '}') : NULL;
        if (end) {
            char *name = xstrdup(c + strlen("%q{"));
            *strchr(name, '}') = '\0';
            const char *value = getenv(name);
            struct err *err =
                value ? NULL
                      : err_create(ERR_MALFORMED, "cannot name the file %s: %s is not set", pattern,
                                   name);
            free(name);
            if (err)
                return err;
            text_add(path, value);
            c = end;
        } else if (starts_with(c, "%p") || starts_with(c, "%r")) {
            uint32_t rank = report->ranks.count ? report->ranks.items[0] : 0;
            text_printf(path, "%u", *++c == 'p' ? (unsigned)getpid() : rank);
        } else {
            c += starts_with(c, "%%");
            text_append(path, c, 1);
        }
    }
    return NULL;
}

// The lock is held until we exit. Some cluster file systems have no locks, and ranks need not run
// at the same time, so the content counts too.
static bool is_another_ranks(const struct output_file *file, const struct report *report) {
    return (flock(file->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
           !output_file_is(file, file->path) ||
           saved_by_another_rank(file->descriptor, report->ranks.items[0], report->rank_count);
}

static const char *with_rank(struct arena *arena, const char *path, uint32_t rank) {
    const char *extension = strrchr(path_basename(path), '.') ?: path + strlen(path);
    return arena_printf(arena, "%.*s.rank%u%s", (int)(extension - path), path, rank, extension);
}

static struct err *refuse_overwriting(const struct outputs *outputs, enum output_kind kind,
                                      const struct options *options) {
    const struct output_file *file = &outputs->files[kind].target;
    char magic[4] = {0};
    bool is_needed = !file->is_stream && pread(file->descriptor, magic, sizeof magic, 0) > 0 &&
                     !memcmp(magic, "\177ELF", sizeof magic);
    for (enum output_kind other = 0; other < kind; other++)
        is_needed |= output_file_is(file, outputs->files[other].target.path);
    EACH(path, &options->suppression_paths)
        is_needed |= kind != OUTPUT_SUPPRESSIONS && output_file_is(file, *path);
    if (is_needed)
        return err_create(ERR_MALFORMED,
                          "will not write over %s, which is a program or has another use in this "
                          "run; give a different path",
                          file->path);
    return NULL;
}

// Rules are appended, which would spoil a file of any other kind.
static struct err *require_rules(const struct output_file *file) {
    struct text text = {0};
    struct report scratch = {0};
    struct err *err = NULL, *cause = NULL;
    if (!file->is_stream && text_read_file(&text, file->path) && text.length)
        cause = suppressions_are_xml(text.bytes)
                    ? err_create(ERR_UNSUPPORTED, "it is XML")
                    : suppressions_parse(&scratch, file->path, text.bytes, text.length);
    if (cause)
        err = err_create(cause->code,
                         "will not add rules to %s (%s); give --gen-suppressions another "
                         "file, and pass both with --suppressions",
                         file->path, cause->text);
    err_destroy(cause);
    report_deinit(&scratch);
    text_deinit(&text);
    return err;
}

static struct err *open_target(struct outputs *outputs, enum output_kind kind,
                               const struct options *options, const struct report *report) {
    struct output_file *file = &outputs->files[kind].target;
    struct text expanded = {0};
    struct err *err = expand(options->output_paths[kind], report, &expanded);
    const char *path = arena_strdup(&outputs->arena, text_string(&expanded));
    text_deinit(&expanded);
    err = err ?: output_file_open(file, path) ?: refuse_overwriting(outputs, kind, options);
    if (!err && kind == OUTPUT_SUPPRESSIONS)
        err = require_rules(file);
    if (err || !report->ranks.count || file->is_stream || kind == OUTPUT_SUPPRESSIONS ||
        !is_another_ranks(file, report))
        return err;
    file->is_unused = false;
    output_file_close(file);
    return output_file_open(file, with_rank(&outputs->arena, path, report->ranks.items[0]));
}

// Arguments may hold secrets, and a page is made to be passed around.
static const char *title_of(struct arena *arena, char *const *command) {
    if (!command || !*command)
        return "";
    const char *name = path_basename(command[0]);
    return command[1] && starts_with(name, "python") && strstr(command[1], ".py")
               ? arena_strdup(arena, path_basename(command[1]))
           : command[1] && strstr(name, ".json") ? "merged reports"
                                                 : arena_strdup(arena, name);
}

struct err *outputs_open(struct outputs *outputs, const struct options *options,
                         const struct report *report) {
    *outputs = (struct outputs){0};
    outputs->title = title_of(&outputs->arena, options->command);
    for (enum output_kind kind = 0; kind < OUTPUT_COUNT; kind++) {
        struct output *output = &outputs->files[kind];
        if (!options->output_paths[kind])
            continue;
        struct err *err = open_target(outputs, kind, options, report);
        if (err)
            return err;
        if (!(output->file = open_memstream(&output->draft, &output->length)))
            return err_create(ERR_OS, "out of memory");
    }
    return NULL;
}

// Saves the draft and starts a new one.
static struct err *commit(struct output *output, enum output_kind kind, bool is_last) {
    struct output_file *file = &output->target;
    struct err *err = NULL;
    if (fflush(output->file) || ferror(output->file))
        err = err_create(ERR_OS, "cannot write %s: out of memory", file->path);
    else if (kind == OUTPUT_SUPPRESSIONS)
        err = output_file_append(file, output->draft, output->length);
    else
        err = output_file_save(file, output->draft, output->length, is_last);
    if (err && is_last && kind == OUTPUT_LOG)
        write_whole(STDERR_FILENO, output->draft, output->length);
    rewind(output->file);
    return err;
}

static void draft_suppressions(struct output *output, const struct report *report) {
    struct text known = {0};
    flock(output->target.descriptor, LOCK_EX); // ranks share this file
    if (!output->target.is_stream)
        text_read_file(&known, output->target.path);
    suppressions_generate(report, text_string(&known), output->file);
    text_deinit(&known);
}

static struct err *write_report(struct outputs *outputs, enum output_kind kind,
                                const struct report *report, bool is_last) {
    struct output *output = &outputs->files[kind];
    if (!output->file || (output->target.is_stream && !is_last))
        return NULL;
    if (kind == OUTPUT_JSON)
        report_write_json(report, output->file);
    else if (kind == OUTPUT_SARIF)
        report_write_sarif(report, WARPCHECK_VERSION, output->file);
    else if (kind == OUTPUT_HTML)
        report_write_html(report, outputs->title, output->file);
    else if (kind == OUTPUT_XML)
        sanitizer_write_xml(report, output->file);
    else
        draft_suppressions(output, report);
    return commit(output, kind, is_last);
}

// A failure is left for the last save to meet and report.
static void write_unfinished(struct outputs *outputs, enum output_kind kind,
                             const struct report *report) {
    struct report_entry warning = {
        {.message = UNFINISHED ", so this is only what it had found so far"}, MESSAGE_REFUSAL};
    struct report view = *report;
    view.refusals = (report_entries){0};
    EACH(entry, &report->refusals)
        vec_push(&view.refusals, *entry);
    vec_push(&view.refusals, &warning);
    err_destroy(write_report(outputs, kind, &view, false));
    vec_deinit(&view.refusals);
}

// A heading that is drafted already goes to a stream now, and stays in a file's draft.
static void begin_log(struct output *log) {
    static const char WARNING[] = "warpcheck: " UNFINISHED "\n";
    if (!log->target.is_stream)
        err_destroy(output_file_save(&log->target, WARNING, strlen(WARNING), false));
    else if (!fflush(log->file) && write_whole(log->target.descriptor, log->draft, log->length))
        rewind(log->file);
}

void outputs_begin(struct outputs *outputs, const struct report *report) {
    if (outputs->files[OUTPUT_LOG].file)
        begin_log(&outputs->files[OUTPUT_LOG]);
    write_unfinished(outputs, OUTPUT_SARIF, report);
    write_unfinished(outputs, OUTPUT_XML, report);
    write_unfinished(outputs, OUTPUT_HTML, report);
    write_unfinished(outputs, OUTPUT_JSON, report);
}

void outputs_checkpoint(struct outputs *outputs, const struct report *report) {
    write_unfinished(outputs, OUTPUT_JSON, report);
}

// The JSON comes last, so that it tells of the others' failures.
void outputs_save(struct outputs *outputs, struct report *report) {
    for (enum output_kind kind = OUTPUT_LOG + 1; kind < OUTPUT_COUNT; kind++) {
        struct err *err = write_report(outputs, kind, report, true);
        if (err)
            report_add_text(report, MESSAGE_REFUSAL, "%s", err->text);
        err_destroy(err);
    }
}

struct err *outputs_close(struct outputs *outputs) {
    struct err *first = NULL;
    for (enum output_kind kind = 0; kind < OUTPUT_COUNT; kind++) {
        struct output *output = &outputs->files[kind];
        if (output->file) {
            if (!first && ftell(output->file))
                first = commit(output, kind, true);
            fclose(output->file);
        }
        free(output->draft);
        output_file_close(&output->target);
    }
    arena_deinit(&outputs->arena);
    return first;
}

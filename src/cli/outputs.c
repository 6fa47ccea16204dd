#include "cli/outputs.h"

#include "report/sanitizer/output.h"
#include "report/saved.h"
#include "report/suppressions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static struct err *cannot_write(const char *path) {
    return err_create(ERR_OS, "cannot write %s: %s; give a path that can be written", path,
                      strerror(errno));
}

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

static struct err *open_path(struct output *output, const char *path) {
    struct stat status;
    bool is_stream = starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") ||
                     starts_with(path, "/proc/") ||
                     (!stat(path, &status) && !S_ISREG(status.st_mode));
    int flags = O_CREAT | O_APPEND | O_CLOEXEC;
    int descriptor = is_stream ? -1 : open(path, O_RDWR | flags, 0666);
    if (descriptor < 0)
        descriptor = open(path, O_WRONLY | flags, 0666);
    *output = (struct output){path, descriptor < 0 ? NULL : fdopen(descriptor, "a"), is_stream};
    return output->file ? NULL : cannot_write(path);
}

// The lock is held until we exit. Some cluster file systems have no locks, and ranks need not run
// at the same time, so the content counts too.
static bool is_another_ranks(const struct output *output, const struct report *report) {
    int descriptor = fileno(output->file);
    return (flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
           saved_by_another_rank(descriptor, report->ranks.items[0], report->rank_count);
}

static const char *with_rank(struct arena *arena, const char *path, uint32_t rank) {
    const char *extension = strrchr(path_basename(path), '.') ?: path + strlen(path);
    return arena_printf(arena, "%.*s.rank%u%s", (int)(extension - path), path, rank, extension);
}

static bool is_same_file(const struct output *output, const char *path) {
    struct stat ours, other;
    return path && !output->is_stream && !fstat(fileno(output->file), &ours) &&
           !stat(path, &other) && ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

static struct err *refuse_overwriting(const struct outputs *outputs, enum output_kind kind,
                                      const struct options *options) {
    const struct output *output = &outputs->files[kind];
    char magic[4] = {0};
    bool is_needed = pread(fileno(output->file), magic, sizeof magic, 0) > 0 &&
                     !memcmp(magic, "\177ELF", sizeof magic);
    for (enum output_kind other = 0; other < kind; other++)
        is_needed |= is_same_file(output, outputs->files[other].path);
    EACH(path, &options->suppression_paths)
        is_needed |= kind != OUTPUT_SUPPRESSIONS && is_same_file(output, *path);
    if (is_needed)
        return err_create(ERR_MALFORMED,
                          "will not write over %s, which is a program or has another use in this "
                          "run; give a different path",
                          output->path);
    return NULL;
}

static struct err *open_output(struct outputs *outputs, enum output_kind kind,
                               const struct options *options, const struct report *report) {
    struct output *output = &outputs->files[kind];
    struct text path = {0};
    struct err *err = expand(options->output_paths[kind], report, &path)
                          ?: open_path(output, arena_strdup(&outputs->arena, text_string(&path)))
                          ?: refuse_overwriting(outputs, kind, options);
    text_deinit(&path);
    if (err || !report->ranks.count || output->is_stream || kind == OUTPUT_SUPPRESSIONS ||
        !is_another_ranks(output, report))
        return err;
    fclose(output->file);
    return open_path(output, with_rank(&outputs->arena, output->path, report->ranks.items[0]));
}

bool output_make_empty(const struct output *output) {
    return output->is_stream || !ftruncate(fileno(output->file), 0);
}

struct err *outputs_open(struct outputs *outputs, const struct options *options,
                         const struct report *report) {
    *outputs = (struct outputs){0};
    struct err *err = NULL;
    for (enum output_kind kind = 0; !err && kind < OUTPUT_COUNT; kind++)
        if (options->output_paths[kind])
            err = open_output(outputs, kind, options, report);
    // What an earlier run left must not pass for this one's, should this one be killed.
    for (enum output_kind kind = 0; !err && kind < OUTPUT_COUNT; kind++)
        if (outputs->files[kind].file && kind != OUTPUT_JSON && kind != OUTPUT_SUPPRESSIONS &&
            !output_make_empty(&outputs->files[kind]))
            err = cannot_write(outputs->files[kind].path);
    return err;
}

static bool is_flushed(FILE *file) {
    return !fflush(file) && !ferror(file);
}

static bool replace_json(struct output *output, const struct report *report) {
    struct stat status;
    struct text temporary = {0};
    char *target = realpath(output->path, NULL) ?: xstrdup(output->path);
    const char *name = path_basename(target);
    text_printf(&temporary, "%.*s.warpcheck-XXXXXX", (int)(name - target), target);
    int descriptor =
        fstat(fileno(output->file), &status) ? -1 : mkostemp(temporary.bytes, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool is_done = false;
    if (file) {
        report_write_json(report, file);
        is_done = is_flushed(file) && !fchmod(descriptor, status.st_mode & ACCESSPERMS);
        is_done = !fclose(file) && is_done && !rename(temporary.bytes, target);
    }
    int failure = errno;
    if (descriptor >= 0 && !is_done)
        unlink(temporary.bytes);
    output->is_replaced |= is_done;
    text_deinit(&temporary);
    free(target);
    errno = failure;
    return is_done;
}

static bool write_in_place(struct output *output, enum output_kind kind,
                           const struct report *report) {
    struct text known = {0};
    clearerr(output->file);
    if (kind != OUTPUT_SUPPRESSIONS && !output_make_empty(output))
        return false;
    if (kind == OUTPUT_JSON) {
        report_write_json(report, output->file);
    } else if (kind == OUTPUT_SARIF) {
        report_write_sarif(report, WARPCHECK_VERSION, output->file);
    } else if (kind == OUTPUT_XML) {
        sanitizer_write_xml(report, output->file);
    } else {
        flock(fileno(output->file), LOCK_EX); // ranks share this one
        if (!output->is_stream)
            text_read_file(&known, output->path);
        suppressions_generate(report, text_string(&known), output->file);
        text_deinit(&known);
    }
    return is_flushed(output->file);
}

void outputs_checkpoint(struct outputs *outputs, const struct report *report) {
    struct output *output = &outputs->files[OUTPUT_JSON];
    if (output->file && !output->is_stream && !replace_json(output, report) && !output->is_replaced)
        write_in_place(output, OUTPUT_JSON, report);
}

// The JSON comes last, so that it tells of the others' failures. It is also written to the file
// that was first opened, which the caller may hold open.
void outputs_save(struct outputs *outputs, struct report *report) {
    for (enum output_kind kind = OUTPUT_LOG + 1; kind < OUTPUT_COUNT; kind++) {
        struct output *output = &outputs->files[kind];
        bool is_saved = !output->file || write_in_place(output, kind, report);
        if (output->is_replaced)
            is_saved = replace_json(output, report);
        struct err *err = is_saved ? NULL : cannot_write(output->path);
        if (err)
            report_add_text(report, MESSAGE_REFUSAL, "%s", err->text);
        err_destroy(err);
    }
}

struct err *outputs_close(struct outputs *outputs) {
    const struct output *log = &outputs->files[OUTPUT_LOG];
    struct err *err = log->file && !is_flushed(log->file) ? cannot_write(log->path) : NULL;
    for (enum output_kind kind = 0; kind < OUTPUT_COUNT; kind++)
        if (outputs->files[kind].file)
            fclose(outputs->files[kind].file);
    arena_deinit(&outputs->arena);
    return err;
}

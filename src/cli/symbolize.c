// warpcheck symbolize: adds functions and lines to the backtraces in another tool's log.
#include "cli/commands.h"
#include "report/logs/annotator.h"
#include "report/printable.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 16, IDLE_MS = 50 };

struct symbolize {
    struct options options; // first, so that the functions of the table can get at the rest
    struct annotator annotator;
    struct text debug_folders;
};

static struct resolver *resolver_of(struct options *options) {
    return &((struct symbolize *)options)->annotator.resolver;
}

static struct err *add_program(struct options *options, const char *path) {
    vec_push(&resolver_of(options)->modules.programs, path);
    return NULL;
}

static struct err *add_folders(struct options *options, const char *list) {
    vec_push(&resolver_of(options)->modules.folders, list);
    char *rest = arena_strdup(&options->arena, list);
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *whole = realpath(*folder ? folder : ".", NULL);
        if (!whole)
            return err_create(ERR_OS, "cannot search %s: %s", folder, strerror(errno));
        text_printf(&((struct symbolize *)options)->debug_folders, "%s:", whole);
        free(whole);
    }
    return NULL;
}

static struct err *trust_binaries(struct options *options, const char *nothing) {
    (void)nothing;
    resolver_of(options)->trusts_binaries = true;
    return NULL;
}

static const struct option_row TABLE[] = {
    {"exe", "FILE", add_program, "the program or a library, if it is not where the log says"},
    {"search-path", "FOLDERS", add_folders, "where else to look for binaries and debug files"},
    {"force", NULL, trust_binaries, "use a binary even if it seems to differ from the log's"},
    {0},
};

static bool is_utf16(const char *bytes, ssize_t length) {
    return length >= 4 &&
           (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2) ||
            (!bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3]));
}

static struct err *copy_log(struct annotator *annotator, int log, const char *name) {
    static char chunk[CHUNK_BYTES];
    for (bool is_start = true;; is_start = false) {
        ssize_t got = TEMP_FAILURE_RETRY(read(log, chunk, sizeof chunk));
        if (got < 0)
            return err_create(ERR_OS, "cannot read %s: %s", name, strerror(errno));
        if (is_start && is_utf16(chunk, got))
            return err_create(ERR_MALFORMED,
                              "%s is UTF-16; pass it through iconv -f utf-16 -t utf-8", name);
        annotator_feed(annotator, chunk, (size_t)got, got ? MORE_IS_COMING : INPUT_HAS_ENDED,
                       stdout);
        fflush(stdout);
        if (got && !poll(&(struct pollfd){log, POLLIN}, 1, IDLE_MS))
            annotator_feed(annotator, "", 0, INPUT_IS_IDLE, stdout);
        if (fflush(stdout) || ferror(stdout))
            return err_create(ERR_OS, "cannot write the log: %s", strerror(errno));
        if (!got)
            return NULL;
    }
}

static struct err *symbolize_log(struct symbolize *s, const char *path) {
    struct log_modules *modules = &s->annotator.resolver.modules;
    modules->symbolizer.debug_folders = s->debug_folders.bytes;
    EACH(program, &modules->programs)
        if (!symbolizer_open(&modules->symbolizer, *program))
            return err_create(ERR_OS, "cannot use --exe %s: %s", *program,
                              access(*program, R_OK) ? strerror(errno) : "it is not an ELF file");
    bool is_input = !path || !strcmp(path, "-");
    int log = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    if (!is_input)
        modules->log_folder =
            arena_strndup(&s->options.arena, path, (size_t)(path_basename(path) - path));
    struct err *err = copy_log(&s->annotator, log, is_input ? "the log" : path);
    if (!err && !s->annotator.frame_count)
        complain("the log has no frame that lacks its function or line");
    close(log);
    return err;
}

static int symbolize_one_log(struct options *options) {
    if (options->command[0] && options->command[1])
        return give_up(
            err_create(ERR_MALFORMED, "symbolize reads one log; name the program with --exe"));
    struct err *err = symbolize_log((struct symbolize *)options, options->command[0]);
    return err ? give_up(err) : 0;
}

int symbolize_command(int argc, char **argv) {
    struct symbolize s = {0};
    int status = run_subcommand("symbolize", TABLE, &s.options, argc, argv, symbolize_one_log);
    annotator_deinit(&s.annotator);
    text_deinit(&s.debug_folders);
    return status;
}

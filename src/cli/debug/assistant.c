#include "cli/debug/assistant.h"

#include "cli/commands.h"
#include "cli/run/collector.h"
#include "cli/run/environment.h"
#include "cli/run/run.h"
#include "finding/settings.h"
#include "image/originals.h"
#include "report/printer.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

// Processes that gdb does not follow send findings too, and must not be kept waiting.
enum { RECEIVE_INTERVAL_MS = 200, OPEN_FOLDERS = 4 };

struct assistant {
    struct options options;
    struct run run;
    struct collector collector;
    VEC(const struct report_entry *) news;
    char *folder;
};

static void on_message(void *context, const struct message *message, struct report_entry *entry,
                       bool is_new) {
    (void)message;
    struct assistant *a = context;
    if (entry && is_new && !entry->is_suppressed)
        vec_push(&a->news, entry);
}

static struct err *begin_run(struct assistant *a) {
    struct err *err =
        run_init(&a->run, &a->options) ?: collector_init(&a->collector, &a->run.report);
    a->run.report.on_gpu = a->options.engine.kind == ENGINE_GPU;
    a->collector.on_message = on_message;
    a->collector.context = a;
    return err;
}

// Returns whether any of it is worth stopping for.
static bool print_news(struct assistant *a) {
    bool is_grave = false;
    collector_receive(&a->collector);
    EACH(each, &a->news) {
        const struct report_entry *entry = *each;
        report_print_entry(entry, stdout, false);
        is_grave |= entry->type == MESSAGE_REFUSAL ||
                    (entry->type == MESSAGE_FINDING && finding_is_error(&entry->finding));
    }
    a->news.count = 0;
    return is_grave;
}

static void print_error(struct err *err) {
    if (err)
        printf("warpcheck: %s\n", err->text);
    err_destroy(err);
}

static void end_run(struct assistant *a) {
    print_news(a);
    bool saw_cuda = a->collector.clients.count;
    collector_finish(&a->collector, false);
    print_news(a);
    if (saw_cuda) {
        struct printer printer = {0};
        report_sort(&a->run.report);
        put_summary(&printer, &a->run.report);
        printer_finish(&printer, stdout);
        outputs_save(&a->run.outputs, &a->run.report);
        if (a->options.output_paths[OUTPUT_LOG])
            print_report(&a->run.report, &a->run.outputs, stdout);
    }
    print_error(run_deinit(&a->run));
}

static void print_environment(const struct assistant *a) {
    struct environment environment;
    err_destroy(environment_init(&environment, &a->options, a->collector.name));
    environment_set(&environment, ENV_DEBUG_FOLDER, a->folder);
    environment_set(&environment, ENV_ORIGINALS, a->folder);
    EACH(setting, &environment.settings)
        puts(*setting);
    environment_deinit(&environment);
}

static void answer(struct assistant *a, char *request) {
    char *path = NULL, *arguments = strchrnul(request, ' ');
    uint64_t address = strtoull(arguments, &path, 10);
    const char *status = "";
    if (starts_with(request, "host ")) {
        debug_write_host_twin(a->folder, address);
        return;
    }
    if (starts_with(request, "sources ")) {
        debug_write_sources(a->folder, arguments + 1);
        return;
    }
    if (*arguments) {
        debug_write_twins(a->folder, address, path + 1, starts_with(request, "program "));
        return;
    }
    if (!strcmp(request, "folder")) {
        status = a->folder;
    } else if (!strcmp(request, "environment")) {
        print_environment(a);
    } else if (!strcmp(request, "news")) {
        status = print_news(a) ? "stop" : "";
    } else {
        collector_receive(&a->collector);
        if (!a->collector.clients.count)
            puts("warpcheck: no CUDA call was seen, so nothing was checked");
        end_run(a);
        print_error(begin_run(a));
    }
    printf("%c%s\n", 0, status);
}

// gdb waits for each answer, so no request lies unseen in the stream's buffer.
static void serve(struct assistant *a) {
    char *line = NULL;
    size_t capacity = 0;
    for (;;) {
        while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, RECEIVE_INTERVAL_MS))
            collector_receive(&a->collector);
        ssize_t length = getline(&line, &capacity, stdin);
        if (length <= 0)
            break;
        line[length - 1] = 0;
        answer(a, line);
        fflush(stdout);
    }
    free(line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where) {
    (void)status, (void)type, (void)where;
    return remove(path);
}

// Twins take far more at times, but a disk that is full already is best named before gdb starts.
static bool has_room(struct arena *arena, const char *folder) {
    enum { LEAST_BYTES = 1 << 20 };
    char *path = arena_printf(arena, "%s/XXXXXX", folder);
    int file = mkstemp(path);
    int failure = file < 0 ? errno : posix_fallocate(file, 0, LEAST_BYTES);
    close(file);
    unlink(path);
    errno = failure;
    return !failure;
}

static struct err *make_folder(struct assistant *a) {
    const char *chosen = *(getenv("TMPDIR") ?: "") ? getenv("TMPDIR") : "/tmp";
    char parent[PATH_MAX];
    // gdb changes directory, knows a file by its real path, and reads our answers by the line.
    if (realpath(chosen, parent))
        a->folder = mkdtemp(arena_printf(&a->options.arena, "%s/warpcheck-XXXXXX",
                                         strchr(parent, '\n') ? "/tmp" : parent));
    if (!a->folder || chmod(a->folder, S_IRWXU) || !has_room(&a->options.arena, a->folder))
        return err_create(ERR_OS, "cannot write in %s: %s; set TMPDIR to a folder with room",
                          chosen, strerror(errno));
    return NULL;
}

static struct err *prepare(struct assistant *a, int argc, char **argv) {
    options_init(&a->options);
    struct err *err = options_parse(&a->options, RUN_OPTIONS, argc, argv);
    a->options.jobs = 1;
    return err ?: engine_choose(&a->options.engine) ?: make_folder(a);
}

struct err *debug_check_options(int argc, char **argv) {
    struct assistant a = {0};
    struct err *err = prepare(&a, argc, argv);
    if (a.folder)
        rmdir(a.folder);
    err = err ?: load_suppressions(&a.run.report, &a.options);
    report_deinit(&a.run.report);
    options_deinit(&a.options);
    return err;
}

int debug_assist(int argc, char **argv) {
    struct assistant a = {0};
    // A signal to the whole job ends gdb, after which the report and the tidying are still due.
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    struct err *err = prepare(&a, argc, argv) ?: begin_run(&a);
    if (!err) {
        serve(&a);
        end_run(&a);
    }
    if (a.folder)
        nftw(a.folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    vec_deinit(&a.news);
    options_deinit(&a.options);
    return err ? give_up(err) : 0;
}

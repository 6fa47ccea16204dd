// warpcheck run: checks a program.
#include "cli/commands.h"
#include "cli/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct err *cannot_save(const char *path) {
    return err_create(ERR_OS, "cannot write %s: %s; give --json a path that can be written", path,
                      strerror(errno));
}

// Opened before the run, so that a bad path costs no time, and emptied only after it.
static struct err *open_json(const char *path, FILE **file) {
    int descriptor = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    *file = descriptor < 0 ? NULL : fdopen(descriptor, "a");
    return path && !*file ? cannot_save(path) : NULL;
}

static struct err *save_json(const struct report *report, const char *path, FILE *file) {
    struct stat status;
    bool is_own_file =
        fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) && !starts_with(path, "/dev/");
    bool saved = !(is_own_file && ftruncate(fileno(file), 0)) && report_write_json(report, file);
    struct err *err = saved ? NULL : cannot_save(path);
    if (fclose(file) && !err)
        err = cannot_save(path);
    return err;
}

// Ends the same way as the program, so that a shell's loop stops on Ctrl-C. The core file, if
// any, is the program's.
static int die_of(int signal_number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + signal_number;
}

static int check_program(const struct options *options) {
    if (!options->command[0])
        return give_up(err_create(ERR_MALFORMED,
                                  "no program given; try warpcheck ./app, or warpcheck --help"));
    FILE *json = NULL;
    struct err *err = open_json(options->json_path, &json);
    if (err)
        return give_up(err);
    struct report report = {.checks = options->checks};
    int ending = 0;
    if ((err = supervise(options, &report, &ending)))
        report_add_text(&report, MESSAGE_REFUSAL, "%s", err->text);
    err_destroy(err);
    if (WIFSIGNALED(ending))
        report_add_text(&report, MESSAGE_NOTE, "the program was ended by signal %d (%s)",
                        WTERMSIG(ending), strsignal(WTERMSIG(ending)));
    report_sort(&report);
    err = json ? save_json(&report, options->json_path, json) : NULL;
    report_print(&report, stderr, stderr_has_colour());
    bool has_errors = report_count(&report, true), was_refused = report.refusals.count;
    report_deinit(&report);
    if (err || was_refused)
        return err ? give_up(err) : STATUS_CANNOT_CHECK;
    if (WIFSIGNALED(ending))
        return die_of(WTERMSIG(ending));
    return WEXITSTATUS(ending) ?: has_errors ? STATUS_FINDINGS : 0;
}

int run_command(int argc, char **argv) {
    struct options options;
    options_init(&options);
    struct err *err = options_parse(&options, RUN_OPTIONS, argc, argv);
    int status = 0;
    if (err)
        status = give_up(err);
    else if (options.wants_help)
        print_help();
    else if (options.wants_version)
        puts("warpcheck " WARPCHECK_VERSION);
    else
        status = check_program(&options);
    options_deinit(&options);
    return status;
}

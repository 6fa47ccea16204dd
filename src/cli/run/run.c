// warpcheck run: checks a program.
#include "cli/run/run.h"

#include "cli/commands.h"
#include "cli/run/memory_shortage.h"
#include "cli/run/nesting.h"
#include "cli/run/spawn.h"
#include "cli/run/supervisor.h"
#include "cli/sources.h"
#include "report/printer.h"
#include "report/suppressions.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct err *load_suppressions(struct report *report, const struct options *options) {
    struct err *err = NULL;
    EACH(path, &options->suppression_paths)
        err = err ?: suppressions_load(report, *path);
    return err;
}

void print_report(const struct report *report, const struct outputs *outputs, FILE *otherwise) {
    FILE *log = outputs->files[OUTPUT_LOG].file;
    report_print(report, log ?: otherwise, !log && stream_has_colour(otherwise));
}

// A caller that has closed stderr, or stopped reading it, does not want the text, and the status
// still gives the verdict. Any other failure loses a report that was wanted.
static struct err *print_on_stderr(const struct report *report) {
    char *text = NULL;
    size_t length = 0;
    FILE *draft = open_memstream(&text, &length);
    if (draft)
        report_print(report, draft, stream_has_colour(stderr));
    bool is_done = draft && !fclose(draft) &&
                   (write_whole(STDERR_FILENO, text, length) || errno == EPIPE || errno == EBADF);
    free(text);
    return is_done ? NULL : err_create(ERR_OS, "cannot write the report: %s", strerror(errno));
}

struct err *run_init(struct run *run, struct options *options) {
    *run = (struct run){options, {.checks = options->checks}};
    survive_signal(SIGPIPE);
    uint32_t rank = 0;
    if (ranks_detect(&rank, &run->report.rank_count))
        ranks_add(&run->report.ranks, rank);
    EACH(name, &options->ignored)
        report_add_text(&run->report, MESSAGE_NOTE, "--%s has no effect in warpcheck", *name);
    return load_suppressions(&run->report, options)
               ?: outputs_open(&run->outputs, options, &run->report);
}

static void judge(struct run *run) {
    struct report *report = &run->report;
    if (run->has_started && !run->saw_cuda)
        report_add_text(report, run->options->allows_no_cuda ? MESSAGE_NOTE : MESSAGE_REFUSAL,
                        "no CUDA call was seen in any process of %s. Make sure that this input "
                        "reaches the GPU code, and that the program is not linked with -static, "
                        "set-user-ID, or started with LD_AUDIT and LD_PRELOAD cleared",
                        run->options->command[0]);
    report->exit_status = WIFEXITED(run->wait_status) ? WEXITSTATUS(run->wait_status) : 0;
    report->signal = WIFSIGNALED(run->wait_status) ? WTERMSIG(run->wait_status) : 0;
    report_require_some_kernel(report);
    EACH(pattern, &run->options->required_kernels)
        report_require_kernel(report, *pattern);
    if (WIFSIGNALED(run->wait_status))
        report_add_text(report, MESSAGE_NOTE, "the program was ended by signal %d (%s)",
                        WTERMSIG(run->wait_status), strsignal(WTERMSIG(run->wait_status)));
}

void run_program(struct run *run) {
    struct err *err = require_room_for_engine()
                          ?: engine_choose(&run->options->engine) ?: sources_prepare(run->options);
    run->report.on_gpu = run->options->engine.kind == ENGINE_GPU;
    nesting_tell_outer(run->options->command[0]);
    uint64_t memory_kills = count_memory_kills();
    if ((err = err ?: supervise(run)))
        report_add_text(&run->report, MESSAGE_REFUSAL, "%s", err->text);
    err_destroy(err);
    judge(run);
    explain_kill(&run->report, memory_kills);
    report_sort(&run->report);
    if (!run->options->is_drop_in)
        report_fold(&run->report);
    outputs_save(&run->outputs, &run->report);
}

bool run_was_refused(const struct run *run) {
    return run->report.refusals.count > (run->wait_status ? run->report.stops : 0);
}

struct err *run_deinit(struct run *run) {
    report_deinit(&run->report);
    sources_clean_up(run->options);
    return outputs_close(&run->outputs);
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

int run_and_report(struct options *options) {
    if (!options->command[0])
        return give_up(err_create(ERR_MALFORMED,
                                  "no program given; try warpcheck ./app, or warpcheck --help"));
    struct run run;
    struct err *err = run_init(&run, options);
    if (err) {
        err_destroy(run_deinit(&run));
        return give_up(err);
    }
    run_program(&run);
    if (run.outputs.files[OUTPUT_LOG].file)
        print_report(&run.report, &run.outputs, stderr);
    else
        err = print_on_stderr(&run.report);
    bool has_errors = report_count(&run.report, true), was_refused = run_was_refused(&run);
    err = run_deinit(&run) ?: err;
    if (err || was_refused)
        return err ? give_up(err) : STATUS_CANNOT_CHECK;
    if (WIFSIGNALED(run.wait_status))
        return die_of(WTERMSIG(run.wait_status));
    return WEXITSTATUS(run.wait_status) ?: has_errors ? STATUS_FINDINGS : 0;
}

int run_command(int argc, char **argv) {
    if (asks_for_drop_in(argc, argv))
        return drop_in_command(argc, argv);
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
        status = run_and_report(&options);
    options_deinit(&options);
    return status;
}

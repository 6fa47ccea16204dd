// Drop-in mode: a run with compute-sanitizer's headlines, summaries and exit statuses.
#include "cli/drop_in/drop_in.h"
#include "cli/output/merge.h"

#include "cli/commands.h"
#include "cli/run/run.h"

#include <sys/wait.h>

enum { STATUS_NO_PROGRAM = 1, STATUS_FAILURE = 255 };

static int exit_status(const struct drop_in *drop_in, const struct run *run) {
    if (!run->has_started)
        return STATUS_NO_PROGRAM;
    if (run_was_refused(run))
        return run->saw_cuda || drop_in->options.allows_no_cuda ? STATUS_CANNOT_CHECK
                                                                : STATUS_FAILURE;
    if (WIFSIGNALED(run->wait_status))
        return WTERMSIG(run->wait_status);
    return WEXITSTATUS(run->wait_status)
               ?: run->report.findings.count ? (int)drop_in->error_status
                                             : 0;
}

static void print_ending(const struct drop_in *drop_in, const struct run *run, FILE *out) {
    const struct sanitizer_style *style = &drop_in->style;
    sanitizer_print_entries(&run->report, style, out);
    if (run->has_started && !run->saw_cuda && !drop_in->options.allows_no_cuda)
        sanitizer_say(style, out,
                      "Error: Target application terminated before first instrumented API call");
    if (WIFSIGNALED(run->wait_status))
        sanitizer_say(style, out, "Error: process didn't terminate successfully");
    if (run->wait_status && !drop_in->ignores_exit_code)
        sanitizer_say(style, out, "Target application returned an error");
    sanitizer_print_summary(&run->report, style, out);
}

static struct err *read_saved(const struct drop_in *drop_in, struct run *run) {
    run->has_started = run->saw_cuda = true;
    run->report.checks = 0;
    struct err *err =
        merge_saved_reports(&run->report, (char *[]){(char *)drop_in->read_path, NULL});
    if (!err)
        outputs_save(&run->outputs, &run->report);
    return err;
}

static struct err *check_program(struct drop_in *drop_in, const char *banner, int *status) {
    struct run run;
    struct err *err = run_init(&run, &drop_in->options);
    FILE *out = run.outputs.files[OUTPUT_LOG].file ?: stdout;
    if (!err && !drop_in->style.is_quiet)
        sanitizer_say(&drop_in->style, out, "%s", banner);
    fflush(out);
    if (!err && drop_in->read_path)
        err = read_saved(drop_in, &run);
    else if (!err)
        run_program(&run);
    if (!err)
        print_ending(drop_in, &run, out);
    *status = exit_status(drop_in, &run);
    struct err *closing = run_deinit(&run);
    err_destroy(err ? closing : NULL);
    return err ?: closing;
}

int drop_in_command(int argc, char **argv) {
    bool is_old = !strcmp(path_basename(argv[0]), "cuda-memcheck");
    struct drop_in drop_in;
    struct err *err = drop_in_parse(&drop_in, argc, argv);
    int status = 0;
    if (!err && drop_in.options.wants_version)
        puts("warpcheck " WARPCHECK_VERSION ", in place of Compute Sanitizer");
    else if (!err && (drop_in.options.wants_help || argc == 1))
        drop_in_print_help();
    else if (!err && !drop_in.options.command[0] && !drop_in.read_path)
        err = err_create(ERR_MALFORMED, "no program given; see --help");
    else if (!err)
        err = check_program(&drop_in, is_old ? "CUDA-MEMCHECK" : "COMPUTE-SANITIZER", &status);
    options_deinit(&drop_in.options);
    if (err)
        give_up(err);
    return err ? STATUS_FAILURE : status;
}

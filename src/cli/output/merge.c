// warpcheck report: merges saved runs and prints them.
#include "cli/output/merge.h"

#include "cli/commands.h"
#include "cli/run/run.h"
#include "report/saved.h"

#include <errno.h>
#include <sys/stat.h>

static struct err *add_file(struct merger *merger, struct map *seen, const char *path) {
    FILE *file = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
    struct stat status;
    if (!file || fstat(fileno(file), &status))
        return err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    uint64_t identity[] = {status.st_dev, status.st_ino};
    void **was_seen = map_place(seen, identity, sizeof identity);
    struct err *err = *was_seen ? NULL : merger_add(merger, path, file);
    *was_seen = merger;
    if (file != stdin)
        fclose(file);
    return err;
}

struct err *merge_saved_reports(struct report *report, char **paths) {
    struct merger merger = {report};
    struct map seen = {0};
    struct err *first = NULL;
    for (; *paths; paths++) {
        struct err *err = add_file(&merger, &seen, *paths);
        if (err)
            report_add_text(report, MESSAGE_REFUSAL, "%s", err->text);
        err_destroy(first ? err : NULL);
        first = first ?: err;
    }
    merger_finish(&merger);
    map_deinit(&seen);
    if (!merger.files)
        return first;
    err_destroy(first);
    return NULL;
}

// In `report --json run.*.json`, the first rank's file would be taken for the output.
static struct err *spare_ranks_files(const struct report *report, const struct options *options) {
    for (enum output_kind kind = 0; kind < OUTPUT_COUNT && report->ranks.count; kind++) {
        const char *path = options->output_paths[kind];
        struct stat status;
        FILE *file =
            path && !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
        if (!file)
            continue;
        bool is_a_ranks =
            saved_by_another_rank(fileno(file), report->ranks.items[0], report->rank_count);
        fclose(file);
        if (is_a_ranks)
            return err_create(
                ERR_MALFORMED,
                "will not write over %s, which is one rank's report; give a different path", path);
    }
    return NULL;
}

// Findings come before the programs' own endings, since a launcher stops every rank when one fails.
static int status_of(const struct report *report) {
    enum { SIGNAL_BASE = 128 };
    if (report->refusals.count)
        return STATUS_CANNOT_CHECK;
    if (report_count(report, true))
        return STATUS_FINDINGS;
    return report->exit_status ?: report->signal ? SIGNAL_BASE + report->signal : 0;
}

static int merge(struct options *options) {
    if (!options->command[0])
        return give_up(err_create(ERR_MALFORMED, "no file given; try warpcheck report run.*.json"));
    struct report report = {0};
    struct outputs outputs = {0};
    struct err *err =
        load_suppressions(&report, options) ?: merge_saved_reports(&report, options->command) ?: spare_ranks_files(&report, options);
    // The outputs are no rank's own, and may replace an input.
    if (!err && !(err = outputs_open(&outputs, options, &(struct report){0}))) {
        EACH(pattern, &options->required_kernels)
            report_require_kernel(&report, *pattern);
        outputs_save(&outputs, &report);
        print_report(&report, &outputs, stdout);
    }
    int status = status_of(&report);
    struct err *closing = outputs_close(&outputs);
    report_deinit(&report);
    err_destroy(err ? closing : NULL);
    return err || closing ? give_up(err ?: closing) : status;
}

int report_command(int argc, char **argv) {
    static const char *const SHARED[] = {
        "json", "sarif", "html", "log-file", "suppressions", "gen-suppressions", "require-checked"};
    struct option_row table[COUNT_OF(SHARED) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(SHARED); i++)
        table[i] = *options_find(RUN_OPTIONS, SHARED[i]);
    return run_subcommand("report", table, &(struct options){0}, argc, argv, merge);
}

// outputs.h: the files that a report goes to. They are opened before the run, so that a bad path
// costs no time.
#pragma once

#include "cli/options.h"
#include "cli/output/output_file.h"
#include "report/report.h"

struct output {
    FILE *file; // a draft in memory; NULL if the output was not asked for
    char *draft;
    size_t length;
    struct output_file target;
};

// It must not move while it is open.
struct outputs {
    struct output files[OUTPUT_COUNT];
    const char *title; // of a page
    struct arena arena;
};

// Changes no file's content. Call outputs_close even if it fails.
struct err *outputs_open(struct outputs *outputs, const struct options *options,
                         const struct report *report);
// Says in each file that the run is unfinished, so that an earlier run's report cannot pass for
// that of one which is killed.
void outputs_begin(struct outputs *outputs, const struct report *report);
// Brings the unfinished JSON up to date.
void outputs_checkpoint(struct outputs *outputs, const struct report *report);
// Writes every file but the log. A failure is added to the report, and the rest are still written.
void outputs_save(struct outputs *outputs, struct report *report);
// Saves what others have drafted, such as the log. A log that cannot be saved goes to stderr.
struct err *outputs_close(struct outputs *outputs);

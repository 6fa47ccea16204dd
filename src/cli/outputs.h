// outputs.h: the files that a report goes to. They are opened before the run, so that a bad path
// costs no time.
#pragma once

#include "cli/options.h"
#include "report/report.h"

struct output {
    const char *path;
    FILE *file;       // NULL if it was not asked for
    bool is_stream;   // a pipe or terminal, which can only be added to
    bool is_replaced; // `path` no longer leads to `file`
};

struct outputs {
    struct output files[OUTPUT_COUNT];
    struct arena arena;
};

// Call outputs_close even if it fails.
struct err *outputs_open(struct outputs *outputs, const struct options *options,
                         const struct report *report);
// Replaces the JSON in one step, so that a job that is killed leaves a whole file.
void outputs_checkpoint(struct outputs *outputs, const struct report *report);
// Writes every file but the log. A failure is added to the report, and the rest are still written.
void outputs_save(struct outputs *outputs, struct report *report);
bool output_make_empty(const struct output *output);
// Fails if the log could not be written.
struct err *outputs_close(struct outputs *outputs);

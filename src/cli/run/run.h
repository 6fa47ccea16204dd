// run.h: one checked run of a program, from opening its files to saving its report.
#pragma once

#include "cli/output/outputs.h"

struct run {
    struct options *options;
    struct report report;
    struct outputs outputs;
    bool has_started, saw_cuda;
    int wait_status; // as from waitpid
};

// Call run_deinit even if it fails.
struct err *run_init(struct run *run, struct options *options);
// What goes wrong from here on is a refusal in the report.
void run_program(struct run *run);
// A program that fails inside a kernel keeps its own status, so that Ctrl-C stops a shell's loop.
bool run_was_refused(const struct run *run);
struct err *run_deinit(struct run *run);

// All of the above for options->command, with the report printed. Returns the exit status.
int run_and_report(struct options *options);

// Loads the suppressions that the options name.
struct err *load_suppressions(struct report *report, const struct options *options);
// To the log, or if there is none to `otherwise`.
void print_report(const struct report *report, const struct outputs *outputs, FILE *otherwise);

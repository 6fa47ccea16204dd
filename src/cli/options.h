// options.h: the command line. An option is a row in a table and a function that applies it.
#pragma once

#include "base/text.h"
#include "cli/run/engine.h"

#include <stdio.h>

typedef VEC(const char *) string_list;

enum output_kind {
    OUTPUT_LOG,
    OUTPUT_SARIF,
    OUTPUT_XML,
    OUTPUT_HTML,
    OUTPUT_SUPPRESSIONS,
    OUTPUT_JSON,
    OUTPUT_COUNT
};

struct options {
    bool wants_help, wants_version, is_strict;
    unsigned checks, jobs;
    struct engine engine;
    const char *output_paths[OUTPUT_COUNT];
    string_list suppression_paths, required_kernels;
    struct text filter; // see finding/filter.h
    bool is_drop_in, allows_no_cuda, ignores_children;
    const char *process_filter;
    string_list ignored;      // the options given that have no function
    string_list settings;     // NAME=VALUE, for the checked program's environment
    char **command;           // what follows the options, ending in NULL
    const char *build_folder; // if the command was built from its source

    bool may_follow_arguments;    // set before parsing, if the arguments are not a command
    const struct option_row *row; // that is being applied
    struct arena arena;
};

// A table of these ends with an empty row.
struct option_row {
    const char *name;
    const char *argument; // as the help shows it; NULL for none; [yes|no] may be left out
    struct err *(*apply)(struct options *options, const char *value);
    const char *help; // NULL keeps it out of the help
    char letter;
};

extern const struct option_row RUN_OPTIONS[];

void options_init(struct options *options);
void options_deinit(struct options *options);
// Applies the options in argv, up to the first argument that is not one.
struct err *options_parse(struct options *options, const struct option_row *table, int argc,
                          char **argv);
// Whether argv has that option before the first argument that is not one.
bool options_mention(const struct option_row *table, const char *name, int argc, char **argv);
const struct option_row *options_find(const struct option_row *table, const char *name);
void options_print(const struct option_row *table);

// For the functions that apply options.
void options_export(struct options *options, const char *name, const char *value);
struct err *options_number(const char *option, const char *text, uint64_t lowest, uint64_t highest,
                           uint64_t *number);

// options.h: the command line. An option is a row in a table and a function that applies it.
#pragma once

#include "base/arena.h"
#include "base/err.h"
#include "base/vec.h"

#include <stdio.h>

typedef VEC(const char *) string_list;

struct options {
    bool wants_help, wants_version, is_strict;
    unsigned checks, jobs;
    const char *json_path;
    string_list settings; // NAME=VALUE, for the checked program's environment
    char **command;       // what follows the options, ending in NULL
    struct arena arena;
};

// A table of these ends with an empty row.
struct option_row {
    const char *name;
    const char *argument; // as the help shows it, or NULL if the option takes none
    struct err *(*apply)(struct options *options, const char *value);
    const char *help;
};

extern const struct option_row RUN_OPTIONS[];

void options_init(struct options *options);
void options_deinit(struct options *options);
// Applies the options in argv, up to the first argument that is not one.
struct err *options_parse(struct options *options, const struct option_row *table, int argc,
                          char **argv);
const struct option_row *options_find(const struct option_row *table, const char *name);
void options_print(const struct option_row *table);

// For the functions that apply options.
void options_export(struct options *options, const char *name, const char *value);
struct err *options_number(const char *option, const char *text, uint64_t lowest, uint64_t highest,
                           uint64_t *number);

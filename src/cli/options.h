// options.h: the command line.
#pragma once

#include "base/err.h"

#include <stdio.h>

enum { STATUS_FINDINGS = 1, STATUS_CANNOT_CHECK = 125 };

struct options {
    bool wants_help, wants_version, is_strict;
    unsigned checks, jobs;
    const char *json_path;
    char **command; // the program and its arguments, ending in NULL
};

struct err *options_parse(int argc, char **argv, struct options *options);
void options_print_help(FILE *out);

// commands.h: the subcommands. Each takes the arguments after its name, with argv[0] in front as
// usual, and returns the exit status. main.c has the table.
#pragma once

#include "base/err.h"

enum { STATUS_FINDINGS = 1, STATUS_CANNOT_CHECK = 125 };

int run_command(int argc, char **argv);

// Prints and destroys the error, and returns STATUS_CANNOT_CHECK.
int give_up(struct err *err);
void print_help(void);

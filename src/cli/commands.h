// commands.h: the subcommands. Each takes the arguments after its name, with argv[0] in front as
// usual, and returns the exit status. main.c has the table.
#pragma once

#include "cli/options.h"

enum { STATUS_FINDINGS = 1, STATUS_CANNOT_CHECK = 125 };

int run_command(int argc, char **argv);
int debug_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int symbolize_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int report_command(int argc, char **argv);
int explain_command(int argc, char **argv);
int drop_in_command(int argc, char **argv);
bool asks_for_drop_in(int argc, char **argv);

// Prints and destroys the error, and returns STATUS_CANNOT_CHECK.
int give_up(struct err *err);
void print_help(void);
// For a subcommand whose arguments are files, so that options may follow them: fills in `options`,
// and unless they are wrong or ask for help, returns the status of `body`.
int run_subcommand(const char *name, const struct option_row *table, struct options *options,
                   int argc, char **argv, int (*body)(struct options *options));

// assistant.h: the process that does for our gdb commands what is already written in C.
//
// It reads a request from each line of stdin. An answer is some lines of text, then a line that
// starts with a NUL and holds a status.
//
//   folder                 where twins are kept, as the status
//   environment            NAME=VALUE lines for the next run
//   host ADDRESS           writes twins from that address on; the text says what failed, and the
//   program ADDRESS PATH   status lists their keys
//   library ADDRESS PATH
//   sources PATH           writes out a saved launch's, and gives two lines for each: its old path
//                          and its new one
//   news                   the reports since the last time; the status may be "stop"
//   summary                ends the run
#pragma once

#include "base/err.h"

#define DEBUG_ASSISTANT_FLAG "--assistant"

// These take the options of `warpcheck run`.
int debug_assist(int argc, char **argv);
struct err *debug_check_options(int argc, char **argv);

// twins.c. These print the rest of their answer.
void debug_write_host_twin(const char *folder, uint64_t address);
void debug_write_twins(const char *folder, uint64_t address, const char *path, bool is_program);
void debug_write_sources(const char *folder, const char *path);

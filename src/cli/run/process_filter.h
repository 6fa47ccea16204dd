// process_filter.h: which of the program's processes the user wants checked.
#pragma once

#include "base/err.h"

#include <sys/types.h>

// The filter is a list of executables' names or regex:EXPRESSION, with commas.
struct err *process_filter_validate(const char *filter);
// A process that has already gone cannot be named, and passes.
bool process_filter_admits(const char *filter, pid_t process);

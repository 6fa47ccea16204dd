// run_options.h: the functions of RUN_OPTIONS that drop-in mode has under other names.
#pragma once

#include "cli/options.h"

struct err *include_kernels(struct options *options, const char *terms);
struct err *exclude_kernels(struct options *options, const char *terms);
struct err *set_launch_skip(struct options *options, const char *text);
struct err *set_launch_count(struct options *options, const char *text);
struct err *ask_for_version(struct options *options, const char *nothing);

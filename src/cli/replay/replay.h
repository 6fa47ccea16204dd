// replay.h: what `warpcheck replay` and `warpcheck debug FILE` share.
#pragma once

#include "cli/options.h"

#define REPLAYER "warpcheck-replay" // among warpcheck's own files

// Applies --save-launch.
struct err *set_launch_folder(struct options *options, const char *path);
// Says what is wrong with a saved launch, if anything, before a process is started for it.
struct err *check_launch_file(const char *path);

// paths.h: where the user's program is, and where warpcheck's own files are. Results live in the
// arena.
#pragma once

#include "base/arena.h"
#include "base/err.h"

// As a shell would, and failing that in the current directory.
const char *path_of_program(struct arena *arena, const char *name);
// The running executable; NULL, with errno set, if it cannot be found.
const char *path_of_self(struct arena *arena);
// A file that is installed in lib/warpcheck.
struct err *path_of_own_file(struct arena *arena, const char *name, const char **path);

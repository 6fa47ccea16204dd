// spawn.h: starts the program with our libraries in it.
#pragma once

#include "cli/options.h"

#include <signal.h>

// What a checked program's environment needs on top of ours.
struct environment {
    string_list settings; // NAME=VALUE; of two with one name, the later wins
    struct arena arena;
};

// Applies nothing. Call environment_deinit even if it fails.
struct err *environment_init(struct environment *environment, const struct options *options,
                             const char *socket_name);
void environment_set(struct environment *environment, const char *name, const char *value);
// Adds to a list with colons, after the user's entries, which may have to come first.
void environment_append(struct environment *environment, const char *name, const char *value);
void environment_deinit(struct environment *environment);

// As a shell would, and failing that in the current directory.
const char *spawn_find_program(struct arena *arena, const char *name);
// A file that is installed in lib/warpcheck.
struct err *spawn_find_own_file(struct arena *arena, const char *name, const char **path);

// What the program would have inherited had it been started directly.
struct inheritance {
    sigset_t blocked;
    struct sigaction on_child;
};

struct err *spawn_program(const struct options *options, const char *socket_name,
                          const struct inheritance *inheritance, pid_t *child);

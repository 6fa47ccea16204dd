// environment.h: the variables that put our libraries into a program and tell them what to do.
#pragma once

#include "cli/options.h"

// What a checked program's environment needs on top of ours.
struct environment {
    string_list settings; // NAME=VALUE; of two with one name, the later wins
    string_list entries;  // NAME=ENTRY, for each list that must hold an entry of ours
    struct arena arena;
};

// Applies nothing. Call environment_deinit even if it fails.
struct err *environment_init(struct environment *environment, const struct options *options,
                             const char *socket_name);
void environment_set(struct environment *environment, const char *name, const char *value);
// Makes the settings reach children that are given another environment; see
// finding/child_environment.h.
void environment_provide_for_children(struct environment *environment);
void environment_deinit(struct environment *environment);

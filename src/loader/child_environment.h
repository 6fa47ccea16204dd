// child_environment.h: keeps a program's children checked when it gives them an environment of
// their own, as `env -i` and many test runners do. The C library's functions that start programs
// get stand-ins that put our settings back.
#pragma once

#include "loader/symbols.h"

void child_environment_init(struct link_map *program);

// Call for each of the C library's definitions.
void child_environment_take(const struct symbol *symbol);

// Call once the program has been relocated.
void child_environment_prepare(void);

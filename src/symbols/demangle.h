// demangle.h: readable names. Results live in the arena.
#pragma once

#include "base/arena.h"

const char *demangle_function(struct arena *arena, const char *name); // NULL stays NULL
// Without the function that a static local belongs to.
const char *demangle_variable(struct arena *arena, const char *name);

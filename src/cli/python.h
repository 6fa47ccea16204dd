// python.h: the settings with which CuPy and Numba give the CPU engine what it needs.
#pragma once

#include "cli/spawn.h"

struct err *python_add_settings(struct environment *environment);

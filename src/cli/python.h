// python.h: the settings with which CuPy and Numba give warpcheck what it needs.
#pragma once

#include "cli/spawn.h"

struct err *python_add_settings(struct environment *environment);
// For the CPU engine only: a real driver may be too old for the PTX that NVRTC writes.
void python_ask_for_ptx(struct environment *environment);

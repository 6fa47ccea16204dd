// compilers.h: makes NVRTC and nvJitLink add line information, so that a program that asks them for
// machine code gets a cubin with its PTX inside. A build that fails with it is tried without.
#pragma once

#include "loader/symbols.h"

bool is_run_time_compiler(const char *path);

// Call for each of their symbols.
symbol_visitor compiler_take;

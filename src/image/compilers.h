// compilers.h: makes NVRTC and nvJitLink add line information, so that a program that asks them for
// machine code gets a cubin with its PTX inside. For an audit module's la_objopen and la_symbind64.
#pragma once

#include "base/alloc.h"

bool is_run_time_compiler(const char *path);
// What a reference to one of their symbols should be bound to: `address`, or a stand-in for it.
uintptr_t compiler_binding(const char *name, uintptr_t address);

// python.h: the stack of a Python thread, which says more than the interpreter's own frames.
#pragma once

#include "check/host_stack.h"

bool is_python(void);
bool python_is_running(void);
// NULL if this thread is not running Python code. It may wait for Python's lock.
const struct host_stack *python_stack(void);
const struct host_stack *program_stack(void); // that, or else the native one

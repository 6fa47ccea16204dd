// host_function.h: the program's own functions, run in a stream's or graph's order.
//
// As on hardware they run one at a time on a thread of ours, so one may wait for the thread that
// enqueued it. One starts as late as the program allows, and is given a moment to finish, so that
// runs repeat.
#pragma once

#include "api/stream/task.h"

status host_function_command(const CUDA_HOST_NODE_PARAMS *parameters, struct command **command);
CUDA_HOST_NODE_PARAMS host_function_of(const struct command *command);

status host_function_launch(CUstream stream, CUhostFn function, void *data);
status host_function_add_callback(CUstream stream, CUstreamCallback function, void *data,
                                  unsigned flags);
// Runs a function in no stream, soon.
void host_function_run_later(CUhostFn function, void *data);
// At exit: ends the thread, unless it is busy.
void host_function_finish(void);

// Whether any could start, and has not.
bool host_function_is_held_back(void);

// Whether this thread is running one.
bool host_function_is_running(void);

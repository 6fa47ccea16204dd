// debug.h: lets gdb stop and step the CPU engine's launches. docs/architecture.md has the plan.
// Callers hold whatever lock makes launches run one at a time.
#pragma once

#include "cpu/machine.h"

// Call once, before any device memory is allocated or any function decoded. Returns whether this
// process runs under `warpcheck debug`.
bool debug_start(void);
// A forked child is not the process that gdb is attached to.
void debug_forget(void);

// Whether the user may want to stop in a launch of this kernel, findings aside.
bool debug_wants_launch(const struct kernel *kernel);

// Starts or resumes a launch with `run`, under gdb if that is there.
enum launch_result debug_run_launch(struct launch *launch,
                                    enum launch_result (*run)(struct launch *));

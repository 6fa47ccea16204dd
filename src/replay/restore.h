// restore.h: sets up the CPU engine as a saved launch found it, with everything at its old address.
// A process restores one launch, before it allocates anything, and keeps the file open.
#pragma once

#include "cpu/events.h"
#include "launch_file/launch_file.h"

// Fills in the launch, with one observer, which ends it if it reaches memory that was not saved.
// For a debugger, memory is shown at its own addresses, and the PTX is parsed whole.
struct err *restore_launch(const struct saved_launch *saved, bool is_for_debugger,
                           struct launch *launch);

// restore_memory.c
struct err *restore_memory(const struct saved_launch *saved, bool is_for_debugger);
const struct host_stack *restore_stack(saved_stack stack);
extern const struct observer unsaved_memory_observer;

// python_frames.h: tells one Python stack from another without the interpreter's lock or a name.
#pragma once

#include <stdint.h>

// A hash of where each of this thread's frames is; 0 if this Python's layout is not known.
uint64_t python_frames_hash(const void *thread_state);

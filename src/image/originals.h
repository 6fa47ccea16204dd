// originals.h: keeps PTX that has DWARF as it goes into a run-time linker, for the debugger. What
// comes out is machine code, whose copy of the PTX describes no variables.
#pragma once

#include "base/text.h"

// Names the folder to keep them in. Without it, these do nothing.
#define ENV_ORIGINALS "WARPCHECK_ORIGINALS"

// Accepts any of a linker's inputs. It does not use the heap.
void originals_keep(const char *input, size_t size);
// Replaces PTX that came out of a cubin with what went in, if that was kept.
void originals_restore(struct text *recovered);

// ignored.h: finds the parts of a load that its function never looks at.
//
// The optimiser widens three loads into one of four, and -G copies a whole struct for one member.
#pragma once

#include "ptx/analysis/depot.h"

// A bit for each element of a plain load whose value goes nowhere, or only into bytes of the frame
// that nothing can read. Takes time in proportion to the function.
unsigned ignored_elements(const struct source_map *map, const struct ptx_function *function,
                          const struct ptx_insn *load);

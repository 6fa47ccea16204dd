// filter.h: which launches the user wants checked. Any thread may call filter_admits.
//
// The supervisor passes the filter in the environment, one rule to a line:
//   +TERMS   check only kernels that match some such rule      >N   leave out the first N launches
//   -TERMS   leave out the kernels that match                  <N   check N launches at most
// TERMS is a pattern for the kernel's name, or KEY=VALUE tests of its mangled name; one must hold.
#pragma once

#include "base/err.h"

#define ENV_FILTER "WARPCHECK_FILTER"
#define FILTER_NOTE "left out by a kernel or launch filter"

// Call it once for each launch, in launch order. If it says no, the launch runs with no checks,
// and counts as a launch that no check covered.
bool filter_admits(const char *mangled_name);

// See pattern.h.
bool filter_pattern_matches(const char *pattern, const char *mangled_name);

// Whether TERMS is well formed.
struct err *filter_validate(const char *terms);

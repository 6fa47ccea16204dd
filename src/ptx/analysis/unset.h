// unset.h: the registers that some path reads before it has set them.
#pragma once

#include "ptx/analysis/cfg.h"

// By register, for the caller to free. An instruction under a guard counts as having run.
bool *find_unset_registers(const struct ptx_function *function, const struct cfg *cfg);

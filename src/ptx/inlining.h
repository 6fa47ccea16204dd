// inlining.h: gives inlined code back to the call that it came from.
//
// A .loc names only the place of the call just around it, and the parser takes that to be the
// latest call there. That is wrong once the optimiser has moved a little of a second call ahead of
// the first: the second then seems to make each inner call twice, and the first never.
#pragma once

#include "ptx/module.h"

void untangle_inlined_calls(struct ptx_function *function);

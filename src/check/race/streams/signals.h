// signals.h: a launch's accesses against unordered work, where one may be the other's signal.
#pragma once

#include "check/race/shadow/visit.h"

// Against the copies, fills, allocations and frees of the access's object.
void signals_check_uses(const struct visit *visit);
// A thread that waits for another launch's strong write follows all that preceded that launch. What
// the launch itself did before the write is for its fences to order. The cells must be up to date.
void signals_observe_launches(const struct visit *visit);
// Work after this launch follows those that it has waited for.
void signals_end_run(void);

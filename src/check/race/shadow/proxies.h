// proxies.h: TMA and wgmma reach memory by another way than threads do, and so does the reading of
// a tensor map. What a thread did before is ordered with them only through a fence between the two.
#pragma once

#include "check/race/shadow/visit.h"

// For an access by one of those ways, before it is added to the cells.
void judge_proxies(const struct visit *v);

// widened.h: accesses that are wider than what they mean: loads that the optimiser has widened from
// three elements to four, and the words around small atomics. They are aligned, so on hardware the
// rest is harmless even past the end of its object.
#pragma once

#include "cpu/memory/access.h"

// Whether the fault is only that the fourth element of such a load is outside its object.
bool is_only_widened(const struct warp *warp, const struct op *op, const struct fault *fault);
// Whether the access may be such a word, of which only the first byte need be in its object.
bool may_hold_small_atomic(const struct warp *warp, const struct op *op, unsigned size);

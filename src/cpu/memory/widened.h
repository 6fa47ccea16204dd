// widened.h: loads that the optimiser has widened from three elements to four.
// They are aligned, so on hardware the fourth is harmless even past the end of its object.
#pragma once

#include "cpu/memory/access.h"

// Whether the fault is only that the fourth element of such a load is outside its object.
bool is_only_widened(const struct warp *warp, const struct op *op, const struct fault *fault);

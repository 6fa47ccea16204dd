// results.h: warns when the host fetches results that no kernel has written. What it does with them
// cannot be seen, so gaps that look meant are silent.
#pragma once

#include "check/checks.h"

// Adds an observer, if the kernel may be meant to leave gaps.
void results_attach(struct launch *launch);

// For a copy of one run of bytes to the host.
void results_check_download(const struct work *work, struct span from);

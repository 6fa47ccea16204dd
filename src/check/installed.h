// installed.h: tells the calls that an installed library makes for itself from the user's own.
#pragma once

#include "check/finding_builder.h"

// The file whose code is calling CUDA on this thread, or "".
const char *native_caller(void);

bool is_installed_library(const char *path);

// Turns the report of a failed call into a note if such a library made it. Libraries try what may
// not work, and tell their caller in their own way if it matters.
void excuse_library_failure(struct finding_builder *builder, const char *call);

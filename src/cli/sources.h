// sources.h: lets a CUDA source file or a Python script stand where a program is expected.
#pragma once

#include "cli/options.h"

// Makes the options' command one that can be run, building it if need be. The engine must have been
// chosen.
struct err *sources_prepare(struct options *options);
// Removes what was built. Reports read it, so this comes last.
void sources_clean_up(struct options *options);

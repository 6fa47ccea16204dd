// resources.h: gives a module the registers, stack and shared layout of its machine code, so that a
// launch fails where it would on hardware.
#pragma once

#include "cpu/module.h"
#include "image/machine_code.h"

// Call before any of the module's kernels is used.
void resources_apply(const struct machine_code *code, struct module *module);

// calls.h: the CUDA calls that device code can make. They take the place of libcudadevrt.
#pragma once

#include "cpu/program.h"

// The handler for a call of this name and shape, or NULL.
op_handler *device_runtime_find(const char *name, const struct call *call);

// registry.h: the kernels and variables that nvcc's start-up code registers, by host address.
#pragma once

#include "api/kernel/library.h"

// Accepts a kernel's host stub or its handle.
status registry_function(const void *stub, struct function **function);
status registry_variable(const void *shadow, struct object **object);

// builtin.h: the functions that a GPU's driver supplies to kernels: printf, assert, malloc, free.
#pragma once

#include "cpu/warp.h"

// The handler for a call of this name and shape, or NULL.
op_handler *builtin_find(const char *name, const struct call *call);

// Formats as device printf does, and returns what it returns: the number of arguments used.
int device_printf(struct warp *warp, const struct op *op, unsigned lane, uint64_t format,
                  uint64_t arguments, struct text *out);
// Appends a string from device memory, up to `limit` bytes or the first fault.
void device_read_string(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                        size_t limit, struct text *out);

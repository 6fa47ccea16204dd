// builtin.h: the functions that a GPU's driver supplies to kernels: printf, assert, malloc, free.
#pragma once

#include "cpu/exec/warp.h"

// The handler for a call of this name and shape, or NULL.
op_handler *builtin_find(const char *name, const struct call *call);
// Asked about other names, if it is set.
extern op_handler *(*builtin_find_more)(const char *name, const struct call *call);

// For handlers. An argument or result has at most 64 bits.
uint64_t builtin_argument(const struct op *op, const struct warp *warp, unsigned index,
                          unsigned lane);
void builtin_give_result(const struct op *op, struct warp *warp, unsigned lane, uint64_t value);
// The device heap. The first returns 0 if it is full; the second reports a bad address.
uint64_t builtin_allocate(struct warp *warp, const struct op *op, uint64_t size);
bool builtin_free(struct warp *warp, const struct op *op, unsigned lane, uint64_t address);

// Formats as device printf does, and returns what it returns: the number of arguments used.
int device_printf(struct warp *warp, const struct op *op, unsigned lane, uint64_t format,
                  uint64_t arguments, struct text *out);
// Appends a string from device memory, up to `limit` bytes or the first fault.
void device_read_string(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                        size_t limit, struct text *out);

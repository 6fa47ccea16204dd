// extents.h: holds a range that the host hands to a call to the buffer or region that it starts in.
// The call goes ahead all the same. These take the engine's lock.
#pragma once

#include "check/host_stack.h"
#include "cpu/memory/memory.h"

// As region_near, in a pool that has bounds at that time.
bool extent_region_near(uint64_t address, uint64_t time, struct object *copy);
// False for memory that the engine does not know.
bool extent_is_faulty(uint64_t address, uint64_t size);
// `what` is the subject of the message, such as "the source of cuMemcpy".
void extent_report(const char *what, uint64_t address, uint64_t size);
void extent_report_in(const struct object *object, const char *what, uint64_t address,
                      uint64_t size, const struct host_stack *stack);
// For a copy, whose allocation is checked elsewhere.
void extent_check_in_pool(const char *role, const char *function, uint64_t address, uint64_t size);
// Whether a report has named the object, so that what the call's kernels do to it is no news.
bool extent_was_reported(uint64_t base);

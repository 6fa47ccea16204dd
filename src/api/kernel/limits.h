// limits.h: what a kernel can be launched with: its attributes, occupancy and limits.
#pragma once

#include "api/kernel/launch.h"

// Fails with the limit that the launch breaks. The function must be loaded.
status limits_check(const struct function *function, const struct launch_request *request);
// How many of the launch's blocks may wait for each other.
uint64_t limits_resident_blocks(const struct function *function,
                                const struct launch_request *request);
// These two as well need a function that is loaded.
struct cudaFuncAttributes function_attributes(const struct function *function);
status limits_occupancy(const struct function *function, int threads, size_t dynamic_shared_bytes,
                        int *blocks);

// These use the driver's numbering of attributes, which the runtime shares.
status function_get_attribute(struct function *function, int attribute, int *value);
status function_set_attribute(struct function *function, int attribute, int value);
status function_occupancy(struct function *function, int threads, size_t dynamic_shared_bytes,
                          int *blocks);
// The most dynamic shared memory with which so many blocks still fit on a multiprocessor.
status function_shared_room(struct function *function, int blocks, int threads, size_t *bytes);

status function_largest_cluster(struct function *function, int *size);
status function_active_clusters(struct function *function, const struct launch_request *request,
                                int *clusters);

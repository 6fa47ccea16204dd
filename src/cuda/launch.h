// launch.h: a launch as a program describes it, in any of the ways that CUDA offers.
#pragma once

#include <cuda.h>

#include "cpu/module.h"

struct launch_request {
    uint32_t grid[3], shape[3];
    size_t dynamic_shared_bytes;
    CUstream stream;
    bool is_cooperative;
    void **arguments;   // a pointer to each; or else
    const void *packed; // all of them, laid out as the kernel expects
    size_t packed_size;
    uint32_t cluster[3]; // all zero for none
    bool may_start_early;
    CUevent trigger_event;      // that it records as it releases its dependents, or else as it ends
    CUlaunchAttributeID signal; // an attribute that ties it to an event or to device code, or 0
};

struct launch_request launch_of_config(const CUlaunchConfig *config, void **arguments,
                                       void **extra);
struct launch_request launch_of_node(const CUDA_KERNEL_NODE_PARAMS *node);

// Takes the arguments from the driver's list of extra options, which may be NULL.
void launch_apply_extra(struct launch_request *request, void **extra);

// The runtime and the driver number and lay out their attributes alike.
void launch_apply_attribute(struct launch_request *request, const CUlaunchAttribute *attribute);

// Applies what the kernel itself says of clusters, and gives the grid in blocks.
void launch_shape_clusters(const struct launch_request *request,
                           const struct ptx_function *function, uint32_t grid[3],
                           uint32_t cluster[3]);

// What is wrong with those, or NULL. `most` is how many blocks a cluster may have.
const char *launch_cluster_flaw(const struct launch_request *request,
                                const struct ptx_function *function, uint32_t most);

// NULL if the request lacks it.
const void *launch_argument(const struct launch_request *request, const struct kernel *kernel,
                            size_t index);

// Copies them all to where the kernel expects them. It reads a word at a time, so leave one spare.
void launch_pack_arguments(const struct launch_request *request, const struct kernel *kernel,
                           uint8_t *packed);

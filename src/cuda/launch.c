#include "cuda/launch.h"

struct launch_request launch_of_config(const CUlaunchConfig *config, void **arguments,
                                       void **extra) {
    struct launch_request request = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                                     {config->blockDimX, config->blockDimY, config->blockDimZ},
                                     config->sharedMemBytes,
                                     config->hStream,
                                     .arguments = arguments};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        launch_apply_attribute(&request, &config->attrs[i]);
    launch_apply_extra(&request, extra);
    return request;
}

struct launch_request launch_of_node(const CUDA_KERNEL_NODE_PARAMS *node) {
    CUlaunchConfig config = {node->gridDimX,  node->gridDimY,  node->gridDimZ,      node->blockDimX,
                             node->blockDimY, node->blockDimZ, node->sharedMemBytes};
    return launch_of_config(&config, node->kernelParams, node->extra);
}

void launch_apply_extra(struct launch_request *request, void **extra) {
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            request->packed = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            request->packed_size = *(const size_t *)extra[1];
    }
    request->packed_size = request->packed ? request->packed_size : 0;
}

void launch_apply_attribute(struct launch_request *request, const CUlaunchAttribute *attribute) {
    const CUlaunchAttributeValue *value = &attribute->value;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: request->is_cooperative = value->cooperative; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        memcpy(request->cluster, &value->clusterDim, sizeof request->cluster);
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        request->may_start_early = value->programmaticStreamSerializationAllowed;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        request->trigger_event = value->programmaticEvent.event;
        break;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE: request->signal = attribute->id; break;
    default: break;
    }
}

void launch_shape_clusters(const struct launch_request *request,
                           const struct ptx_function *function, uint32_t grid[3],
                           uint32_t cluster[3]) {
    memcpy(cluster, request->cluster[0] ? request->cluster : function->required_cluster,
           sizeof request->cluster);
    for (size_t axis = 0; axis < 3; axis++)
        grid[axis] = request->grid[axis] * (function->counts_clusters ? MAX(cluster[axis], 1) : 1);
}

const char *launch_cluster_flaw(const struct launch_request *request,
                                const struct ptx_function *function, uint32_t most) {
    uint32_t grid[3], cluster[3];
    launch_shape_clusters(request, function, grid, cluster);
    if (!cluster[0])
        return function->needs_cluster ? "must be launched with a cluster's dimensions" : NULL;
    if (function->required_cluster[0] &&
        memcmp(cluster, function->required_cluster, sizeof cluster) != 0)
        return "is launched with other clusters than its __cluster_dims__";
    for (size_t axis = 0; axis < 3; axis++)
        if (!cluster[axis] || cluster[axis] > most || grid[axis] % cluster[axis])
            return cluster[axis] > most ? "has too many blocks in a cluster"
                                        : "has a grid that is not a whole number of clusters";
    uint32_t size = cluster[0] * cluster[1] * cluster[2];
    return size > MIN(most, function->max_cluster_size ?: most) ? "has too many blocks in a cluster"
                                                                : NULL;
}

const void *launch_argument(const struct launch_request *request, const struct kernel *kernel,
                            size_t index) {
    if (request->arguments)
        return request->arguments[index];
    return request->packed && request->packed_size >= kernel->parameter_bytes
               ? (const uint8_t *)request->packed + kernel->parameters[index].offset
               : NULL;
}

void launch_pack_arguments(const struct launch_request *request, const struct kernel *kernel,
                           uint8_t *packed) {
    for (size_t i = 0; i < kernel->function->parameters.count; i++)
        memcpy(packed + kernel->parameters[i].offset, launch_argument(request, kernel, i),
               kernel->parameters[i].size);
}

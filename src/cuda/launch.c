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
        request->has_clusters = value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1;
        break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE: request->signal = attribute->id; break;
    default: break;
    }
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

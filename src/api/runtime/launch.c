// The runtime's entry points for kernels.
#include "api/kernel/limits.h"
#include "api/runtime/registry.h"

enum { MAX_NESTED_CONFIGURATIONS = 16 };

struct configuration {
    dim3 grid, shape;
    size_t dynamic_shared_bytes;
    cudaStream_t stream;
};

// Arguments are evaluated between <<<>>> and the launch, and may themselves launch kernels.
static _Thread_local struct {
    struct configuration items[MAX_NESTED_CONFIGURATIONS];
    unsigned count;
} configurations;

static struct launch_request request_for(struct configuration c, void **arguments,
                                         bool is_cooperative) {
    return (struct launch_request){{c.grid.x, c.grid.y, c.grid.z},
                                   {c.shape.x, c.shape.y, c.shape.z},
                                   c.dynamic_shared_bytes,
                                   c.stream,
                                   is_cooperative,
                                   arguments};
}

static status launch(const void *stub, struct launch_request request) {
    struct function *function = NULL;
    TRY(registry_function(stub, &function));
    return launch_function(function, request);
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.
EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 shape, size_t dynamic_shared_bytes,
                                            cudaStream_t stream) {
    // An exception thrown by an argument leaves its entry behind, so old entries are overwritten.
    configurations.items[configurations.count++ % MAX_NESTED_CONFIGURATIONS] =
        (struct configuration){grid, shape, dynamic_shared_bytes, stream};
    return 0;
}

EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *shape, size_t *dynamic_shared_bytes,
                                              cudaStream_t *stream) {
    if (!configurations.count)
        return RUNTIME_CALL(call_fail(cudaErrorMissingConfiguration,
                                      "a __global__ function was called without <<<...>>>"));
    const struct configuration *top =
        &configurations.items[--configurations.count % MAX_NESTED_CONFIGURATIONS];
    *grid = top->grid;
    *shape = top->shape;
    *dynamic_shared_bytes = top->dynamic_shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}

// The stub keeps the answer for good, so it must not depend on the state of the device.
EXPORT cudaError_t __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return cudaSuccess;
}

EXPORT cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 shape, void **arguments,
                                      size_t shared, cudaStream_t stream) {
    return RUNTIME_CALL(
        launch(kernel,
               request_for((struct configuration){grid, shape, shared, stream}, arguments, false)));
}
// NOLINTEND(bugprone-reserved-identifier)

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 shape, void **arguments,
                             size_t shared, cudaStream_t stream) {
    return RUNTIME_CALL(launch(
        stub, request_for((struct configuration){grid, shape, shared, stream}, arguments, false)));
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 shape, void **arguments,
                                        size_t shared, cudaStream_t stream) {
    return RUNTIME_CALL(launch(
        stub, request_for((struct configuration){grid, shape, shared, stream}, arguments, true)));
}

static struct launch_request request_of_config(const cudaLaunchConfig_t *config, void **arguments) {
    _Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute),
                   "the two APIs share this layout");
    struct configuration c = {config->gridDim, config->blockDim, config->dynamicSmemBytes,
                              config->stream};
    struct launch_request request = request_for(c, arguments, false);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        launch_apply_attribute(&request, (const CUlaunchAttribute *)&config->attrs[i]);
    return request;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments) {
    return RUNTIME_CALL(config ? launch(stub, request_of_config(config, arguments))
                               : call_fail_null("config"));
}

// Evaluates an expression in which `function` is the stub's kernel.
#define WITH_FUNCTION(stub, expression)                     \
    RUNTIME_CALL(({                                         \
        struct function *function = NULL;                   \
        status found_ = registry_function(stub, &function); \
        found_ ? found_ : (expression);                     \
    }))

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub) {
    return WITH_FUNCTION(stub, function_load(function)
                                   ?: ANSWER(attributes, function_attributes(function)));
}

cudaError_t cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute attribute, int value) {
    return WITH_FUNCTION(stub, function_set_attribute(function, attribute, value));
}

cudaError_t cudaFuncSetCacheConfig(const void *stub, enum cudaFuncCache preference) {
    (void)preference;
    return WITH_FUNCTION(stub, cudaSuccess);
}

cudaError_t cudaFuncSetSharedMemConfig(const void *stub, enum cudaSharedMemConfig banks) {
    (void)banks;
    return WITH_FUNCTION(stub, cudaSuccess);
}

cudaError_t cudaFuncGetName(const char **name, const void *stub) {
    return WITH_FUNCTION(stub, ANSWER(name, function->name));
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    return WITH_FUNCTION(stub, ANSWER(kernel, function->handle));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *handle, const void *stub) {
    return WITH_FUNCTION(stub, ANSWER(handle, function->handle));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                          int threads, size_t shared) {
    return WITH_FUNCTION(stub, function_occupancy(function, threads, shared, blocks));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
    (void)flags;
    return WITH_FUNCTION(stub, function_occupancy(function, threads, shared, blocks));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *size, const void *stub,
                                                 const cudaLaunchConfig_t *config) {
    return WITH_FUNCTION(stub, config ? function_largest_cluster(function, size)
                                      : call_fail_null("config"));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *stub,
                                           const cudaLaunchConfig_t *config) {
    struct launch_request request =
        config ? request_of_config(config, NULL) : (struct launch_request){0};
    return WITH_FUNCTION(stub, function_active_clusters(function, &request, clusters));
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *stub, int blocks,
                                                      int threads) {
    return WITH_FUNCTION(stub, function_shared_room(function, blocks, threads, bytes));
}

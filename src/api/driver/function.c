// The driver's entry points for kernels. A CUkernel and a CUfunction are one handle here, which
// stands for the kernel on whichever device is current.
#include "api/device.h"
#include "api/handle.h"
#include "api/kernel/limits.h"

// Evaluates an expression in which `function` is what the handle stands for.
#define WITH_FUNCTION(handle, expression)                                   \
    DRIVER_CALL(({                                                          \
        struct function *function = NULL;                                   \
        handle_resolve(HANDLE_FUNCTION, handle, &function) ?: (expression); \
    }))

CUresult cuKernelGetFunction(CUfunction *handle, CUkernel kernel) {
    return WITH_FUNCTION(kernel, ANSWER(handle, function->handle));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    return WITH_FUNCTION(handle, function_get_attribute(function, attribute, value));
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    return WITH_FUNCTION(handle, function_set_attribute(function, attribute, value));
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache preference) {
    (void)preference;
    return WITH_FUNCTION(handle, cudaSuccess);
}

// PyCUDA calls this before each launch, which then gives the shape again.
CUresult cuFuncSetBlockShape(CUfunction handle, int x, int y, int z) {
    return WITH_FUNCTION(handle, MIN(x, MIN(y, z)) > 0
                                     ? cudaSuccess
                                     : call_fail(cudaErrorInvalidValue, "the block is empty"));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t shared) {
    return WITH_FUNCTION(handle, function_occupancy(function, threads, shared, blocks));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle,
                                                              int threads, size_t shared,
                                                              unsigned flags) {
    (void)flags;
    return WITH_FUNCTION(handle, function_occupancy(function, threads, shared, blocks));
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks,
                                                 int threads) {
    return WITH_FUNCTION(handle, function_shared_room(function, blocks, threads, bytes));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction handle,
                                            const CUlaunchConfig *config) {
    return WITH_FUNCTION(handle, config ? function_largest_cluster(function, size)
                                        : call_fail_null("config"));
}

CUresult cuOccupancyMaxActiveClusters(int *clusters, CUfunction handle,
                                      const CUlaunchConfig *config) {
    struct launch_request request =
        config ? launch_of_config(config, NULL, NULL) : (struct launch_request){0};
    return WITH_FUNCTION(handle, function_active_clusters(function, &request, clusters));
}

// The largest block among those that keep the most threads busy.
static status best_block_size(struct function *function, int *grid, int *threads,
                              CUoccupancyB2DSize shared_for, size_t shared, int limit) {
    int most = 0, best_blocks = 0, best_threads = 0;
    if (limit < 0)
        return call_fail(cudaErrorInvalidValue, "the limit on the block size is %d", limit);
    TRY(function_get_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &most));
    for (int size = limit ? MIN(limit, most) : most; size > 0;
         size = (size - 1) / WARP_SIZE * WARP_SIZE) {
        int blocks = 0;
        TRY(function_occupancy(function, size, shared_for ? shared_for(size) : shared, &blocks));
        if (blocks * size > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = size;
        }
    }
    TRY(ANSWER(grid, best_blocks * DEVICE_MULTIPROCESSORS));
    return ANSWER(threads, best_threads);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction handle,
                                          CUoccupancyB2DSize shared_for, size_t shared, int limit) {
    return WITH_FUNCTION(handle,
                         best_block_size(function, grid, threads, shared_for, shared, limit));
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *threads, CUfunction handle,
                                                   CUoccupancyB2DSize shared_for, size_t shared,
                                                   int limit, unsigned flags) {
    (void)flags;
    return WITH_FUNCTION(handle,
                         best_block_size(function, grid, threads, shared_for, shared, limit));
}

CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig banks) {
    (void)banks;
    return WITH_FUNCTION(handle, cudaSuccess);
}

CUresult cuFuncGetName(const char **name, CUfunction handle) {
    return WITH_FUNCTION(handle, ANSWER(name, function->name));
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction handle) {
    return WITH_FUNCTION(handle, ANSWER(module, library_handle(function->library)));
}

CUresult cuFuncLoad(CUfunction handle) {
    return WITH_FUNCTION(handle, function_load(function));
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction handle) {
    return WITH_FUNCTION(handle,
                         ANSWER(state, function->kernel ? CU_FUNCTION_LOADING_STATE_LOADED
                                                        : CU_FUNCTION_LOADING_STATE_UNLOADED));
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
    return WITH_FUNCTION(handle, function_parameter(function, index, offset, size));
}

// A library's kernels can be asked about before there is a context.
#define WITH_KERNEL(handle, expression)                                     \
    DRIVER_QUERY(({                                                         \
        struct function *function = NULL;                                   \
        handle_resolve(HANDLE_FUNCTION, handle, &function) ?: (expression); \
    }))

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    return WITH_KERNEL(kernel, ANSWER(name, function->name));
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) {
    return WITH_KERNEL(kernel, ANSWER(library, library_handle(function->library)));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    return WITH_KERNEL(kernel, function_parameter(function, index, offset, size));
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
    return WITH_KERNEL(kernel,
                       device_check(device) ?: function_get_attribute(function, attribute, value));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
    return WITH_KERNEL(kernel,
                       device_check(device) ?: function_set_attribute(function, attribute, value));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
    (void)preference;
    return WITH_KERNEL(kernel, device_check(device));
}

static status launch(struct function *function, struct launch_request request, void **extra) {
    launch_apply_extra(&request, extra);
    return launch_function(function, request);
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
    struct launch_request request = {
        {grid_x, grid_y, grid_z}, {x, y, z}, shared, stream, false, arguments};
    return WITH_FUNCTION(handle, launch(function, request, extra));
}

CUresult cuLaunchCooperativeKernel(CUfunction handle, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                   unsigned shared, CUstream stream, void **arguments) {
    struct launch_request request = {
        {grid_x, grid_y, grid_z}, {x, y, z}, shared, stream, true, arguments};
    return WITH_FUNCTION(handle, launch(function, request, NULL));
}

static status launch_extended(struct function *function, const CUlaunchConfig *c, void **arguments,
                              void **extra) {
    return c ? launch_function(function, launch_of_config(c, arguments, extra))
             : call_fail_null("config");
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction handle, void **arguments,
                          void **extra) {
    return WITH_FUNCTION(handle, launch_extended(function, config, arguments, extra));
}

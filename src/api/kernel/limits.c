#include "api/kernel/limits.h"

#include "api/device.h"

// A multiprocessor has four files of registers, and gives a thread its share in steps.
enum { REGISTER_FILES = 4, REGISTERS_IN_FILE = 16384, REGISTER_STEP = 8 };
// Assumed where there is no machine code. This many never limit a launch.
enum { NOMINAL_REGISTERS = 32 };

static uint64_t registers_of(const struct function *function) {
    const struct kernel *kernel = function->kernel;
    return kernel->module->functions[kernel->function->index].registers ?: NOMINAL_REGISTERS;
}

static uint64_t threads_with_registers(const struct function *function) {
    uint64_t for_warp = round_up(registers_of(function), REGISTER_STEP) * WARP_SIZE;
    return REGISTERS_IN_FILE / for_warp * REGISTER_FILES * WARP_SIZE;
}

static uint64_t volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static uint64_t declared_threads(const struct function *function) {
    const struct ptx_function *ptx = function->kernel->function;
    uint64_t bound = ptx->max_threads ? ptx->max_threads : volume(ptx->required_block);
    return bound ? MIN(bound, MAX_BLOCK_THREADS) : MAX_BLOCK_THREADS;
}

static uint64_t max_threads(const struct function *function) {
    return MIN(declared_threads(function), threads_with_registers(function));
}

static uint64_t max_dynamic_shared(const struct function *function) {
    if (function->dynamic_shared_limit >= 0)
        return (uint64_t)function->dynamic_shared_limit;
    return DEVICE_DEFAULT_SHARED -
           MIN(function->kernel->static_shared_bytes, DEVICE_DEFAULT_SHARED);
}

static uint64_t blocks_per_multiprocessor(const struct function *function, uint64_t threads,
                                          uint64_t dynamic_shared_bytes) {
    if (threads > max_threads(function) || dynamic_shared_bytes > max_dynamic_shared(function))
        return 0;
    uint64_t shared =
        function->kernel->static_shared_bytes + dynamic_shared_bytes + RESERVED_SHARED_BYTES;
    uint64_t by_threads = MIN(DEVICE_THREADS_PER_MULTIPROCESSOR, threads_with_registers(function)) /
                          round_up(threads, WARP_SIZE);
    uint64_t by_shared = ((uint64_t)device_max_shared() + RESERVED_SHARED_BYTES) / shared;
    return MIN(MIN(by_threads, by_shared), DEVICE_BLOCKS_PER_MULTIPROCESSOR);
}

static uint32_t largest_cluster(const struct function *function) {
    enum { PORTABLE_CLUSTER_BLOCKS = 8 };
    return function->allows_large_clusters ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS;
}

#define BROKEN_LIMIT(code, format, ...) \
    call_fail(code, FUNCTION_NAME " " format, function->name, __VA_ARGS__)

static status check_dimensions(const struct function *function, const char *what,
                               const uint32_t sizes[3], const uint32_t limits[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (!sizes[axis] || sizes[axis] > limits[axis])
            return BROKEN_LIMIT(cudaErrorInvalidValue, "has %s.%c = %s, which must be from 1 to %s",
                                what, 'x' + axis, GROUPED(sizes[axis]), GROUPED(limits[axis]));
    return cudaSuccess;
}

static status check_block(const struct function *function, const uint32_t shape[3]) {
    const uint32_t *required = function->kernel->function->required_block;
    uint64_t threads = volume(shape);
    if (threads > MAX_BLOCK_THREADS)
        return BROKEN_LIMIT(cudaErrorInvalidValue, "has %s threads in a block, and the limit is %s",
                            GROUPED(threads), GROUPED(MAX_BLOCK_THREADS));
    TRY(check_dimensions(
        function, "blockDim", shape,
        (uint32_t[]){MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, DEVICE_MAX_BLOCK_DEPTH}));
    if (required[0] && memcmp(required, shape, 3 * sizeof *shape) != 0)
        return BROKEN_LIMIT(cudaErrorInvalidValue, "requires blocks of (%u,%u,%u) threads",
                            required[0], required[1], required[2]);
    if (threads > declared_threads(function))
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "has %s threads in a block, and its __launch_bounds__ allow %s",
                            GROUPED(threads), GROUPED(declared_threads(function)));
    if (threads > max_threads(function))
        return BROKEN_LIMIT(cudaErrorLaunchOutOfResources,
                            "has %s threads in a block, and at %s registers each there is room for "
                            "%s; use smaller blocks, or __launch_bounds__",
                            GROUPED(threads), GROUPED(registers_of(function)),
                            GROUPED(max_threads(function)));
    return cudaSuccess;
}

status limits_check(const struct function *function, const struct launch_request *request) {
    const struct kernel *kernel = function->kernel;
    TRY(check_block(function, request->shape));
    TRY(check_dimensions(function, "gridDim", request->grid,
                         (uint32_t[]){INT32_MAX, DEVICE_MAX_GRID_SIDE, DEVICE_MAX_GRID_SIDE}));
    if (kernel->static_shared_bytes > (uint64_t)device_max_shared())
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "has %s bytes of __shared__ variables, and the limit is %s",
                            GROUPED(kernel->static_shared_bytes), GROUPED(device_max_shared()));
    if (request->dynamic_shared_bytes > max_dynamic_shared(function))
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "asks for %s bytes of dynamic shared memory, and its limit is %s; "
                            "cudaFuncAttributeMaxDynamicSharedMemorySize can raise that to %s",
                            GROUPED(request->dynamic_shared_bytes),
                            GROUPED(max_dynamic_shared(function)),
                            GROUPED(device_max_shared() - kernel->static_shared_bytes));
    if (kernel->parameter_bytes > DEVICE_MAX_PARAMETER_BYTES)
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "has %s bytes of parameters, and the limit is %s",
                            GROUPED(kernel->parameter_bytes), GROUPED(DEVICE_MAX_PARAMETER_BYTES));
    if (kernel->parameter_bytes && !request->arguments &&
        request->packed_size < kernel->parameter_bytes)
        return BROKEN_LIMIT(cudaErrorInvalidValue, "needs %s bytes of arguments",
                            GROUPED(kernel->parameter_bytes));
    uint64_t resident =
        blocks_per_multiprocessor(function, volume(request->shape), request->dynamic_shared_bytes) *
        DEVICE_MULTIPROCESSORS;
    if (request->is_cooperative && volume(request->grid) > resident)
        return BROKEN_LIMIT(cudaErrorCooperativeLaunchTooLarge,
                            "has %s blocks, and %s can be resident at once",
                            GROUPED(volume(request->grid)), GROUPED(resident));
    const char *flaw = launch_cluster_flaw(request, kernel->function, largest_cluster(function));
    if (flaw)
        return BROKEN_LIMIT(cudaErrorInvalidClusterSize, "%s", flaw);
    return cudaSuccess;
}

static uint64_t bytes_in_space(const struct kernel *kernel, enum ptx_space space) {
    uint64_t bytes = 0;
    EACH(variable, &kernel->module->ptx->variables)
        if ((*variable)->space == space && !(*variable)->owner)
            bytes += (*variable)->size;
    EACH(variable, &kernel->function->variables)
        if ((*variable)->space == space)
            bytes += (*variable)->size;
    return bytes;
}

static int64_t attribute_value(const struct function *function, int attribute) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return (int64_t)max_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return (int64_t)function->kernel->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return (int64_t)bytes_in_space(function->kernel, SPACE_CONST);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return (int64_t)bytes_in_space(function->kernel, SPACE_LOCAL);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return (int64_t)registers_of(function);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function->kernel->module->ptx->architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return device_architecture();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return (int64_t)max_dynamic_shared(function);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return -1;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET:
        return function->kernel->function->needs_cluster;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        attribute -= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
        return function->kernel->function->required_cluster[attribute]
                   ?: function->cluster[attribute];
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        return function->allows_large_clusters;
    default: return 0;
    }
}

struct cudaFuncAttributes function_attributes(const struct function *function) {
#define VALUE(name) attribute_value(function, CU_FUNC_ATTRIBUTE_##name)
    return (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)VALUE(SHARED_SIZE_BYTES),
        .constSizeBytes = (size_t)VALUE(CONST_SIZE_BYTES),
        .localSizeBytes = (size_t)VALUE(LOCAL_SIZE_BYTES),
        .maxThreadsPerBlock = (int)VALUE(MAX_THREADS_PER_BLOCK),
        .numRegs = (int)VALUE(NUM_REGS),
        .ptxVersion = (int)VALUE(PTX_VERSION),
        .binaryVersion = (int)VALUE(BINARY_VERSION),
        .maxDynamicSharedSizeBytes = (int)VALUE(MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .preferredShmemCarveout = (int)VALUE(PREFERRED_SHARED_MEMORY_CARVEOUT),
        .clusterDimMustBeSet = (int)VALUE(CLUSTER_SIZE_MUST_BE_SET),
        .requiredClusterWidth = (int)VALUE(REQUIRED_CLUSTER_WIDTH),
        .requiredClusterHeight = (int)VALUE(REQUIRED_CLUSTER_HEIGHT),
        .requiredClusterDepth = (int)VALUE(REQUIRED_CLUSTER_DEPTH),
        .nonPortableClusterSizeAllowed = (int)VALUE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
    };
#undef VALUE
}

static status load_for_attribute(struct function *function, int attribute) {
    if (attribute < 0 || attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", attribute);
    return function_load(function);
}

status function_get_attribute(struct function *function, int attribute, int *value) {
    TRY(load_for_attribute(function, attribute));
    return ANSWER(value, (int)attribute_value(function, attribute));
}

status function_set_attribute(struct function *function, int attribute, int value) {
    TRY(load_for_attribute(function, attribute));
    unsigned axis = (unsigned)attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    if (axis < 3)
        function->cluster[axis] = (uint32_t)value;
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
        function->allows_large_clusters = value;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return cudaSuccess;
    int64_t most = device_max_shared() - (int64_t)function->kernel->static_shared_bytes;
    if (value < 0 || value > most)
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "can have at most %s bytes of dynamic shared memory, not %d",
                            GROUPED(MAX(most, 0)), value);
    function->dynamic_shared_limit = value;
    return cudaSuccess;
}

status function_occupancy(struct function *function, int threads, size_t dynamic_shared_bytes,
                          int *blocks) {
    return function_load(function)
               ?: limits_occupancy(function, threads, dynamic_shared_bytes, blocks);
}

status limits_occupancy(const struct function *function, int threads, size_t dynamic_shared_bytes,
                        int *blocks) {
    if (threads <= 0)
        return call_fail(cudaErrorInvalidValue, "the block size is %d", threads);
    return ANSWER(
        blocks, (int)blocks_per_multiprocessor(function, (uint64_t)threads, dynamic_shared_bytes));
}

status function_shared_room(struct function *function, int blocks, int threads, size_t *bytes) {
    int most = 0;
    TRY(function_occupancy(function, threads, 0, &most));
    if (blocks <= 0 || blocks > most)
        return BROKEN_LIMIT(cudaErrorInvalidValue,
                            "can have from 1 to %d such blocks on a multiprocessor, not %d", most,
                            blocks);
    uint64_t each = ((uint64_t)device_max_shared() + RESERVED_SHARED_BYTES) / (uint64_t)blocks;
    return ANSWER(bytes, MIN(each - RESERVED_SHARED_BYTES - function->kernel->static_shared_bytes,
                             max_dynamic_shared(function)));
}

status function_largest_cluster(struct function *function, int *size) {
    TRY(function_load(function));
    const struct ptx_function *ptx = function->kernel->function;
    uint32_t most = MIN(largest_cluster(function), ptx->max_cluster_size ?: MAX_CLUSTER_BLOCKS);
    return ANSWER(size, (int)(volume(ptx->required_cluster) ?: most));
}

// A cluster always fits, though the virtual GPU has few multiprocessors.
status function_active_clusters(struct function *function, const struct launch_request *request,
                                int *clusters) {
    int blocks = 0;
    uint32_t grid[3], cluster[3];
    TRY(function_occupancy(function, (int)volume(request->shape), request->dynamic_shared_bytes,
                           &blocks));
    launch_shape_clusters(request, function->kernel->function, grid, cluster);
    if (!volume(cluster) || volume(cluster) > largest_cluster(function))
        return BROKEN_LIMIT(cudaErrorInvalidClusterSize, "cannot have clusters of %s blocks",
                            GROUPED(volume(cluster)));
    return ANSWER(clusters,
                  blocks ? MAX(blocks * DEVICE_MULTIPROCESSORS / (int)volume(cluster), 1) : 0);
}

uint64_t limits_resident_blocks(const struct function *function,
                                const struct launch_request *request) {
    return blocks_per_multiprocessor(function, volume(request->shape),
                                     request->dynamic_shared_bytes) *
           DEVICE_LARGEST_GPU_MULTIPROCESSORS;
}

// Just enough of a CUDA runtime, on the public driver API, to run the test programs stacked on the
// CPU engine's driver. NVIDIA's runtime needs the private tables of NVIDIA's driver.
#include <cuda.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned x, y, z;
} dim3;

// The GPU engine has read its settings by now. The driver beneath it has yet to be loaded, and is
// to report to the outer warpcheck.
__attribute__((constructor)) static void redirect_lower_driver(void) {
    setenv("WARPCHECK_SOCKET", getenv("OUTER_SOCKET"), 1);
    setenv("WARPCHECK_CHECKS", getenv("OUTER_CHECKS"), 1);
    setenv("WARPCHECK_ARCH", getenv("OUTER_ARCH"), 1);
    setenv("WARPCHECK_DEVICES", getenv("OUTER_DEVICES"), 1);
    unsetenv("WARPCHECK_FILTER");
    unsetenv("WARPCHECK_DEBUG_FOLDER");
}

static _Thread_local CUresult last_error;

static void start(void) {
    CUcontext context = NULL;
    cuInit(0);
    cuCtxGetCurrent(&context);
    if (!context && !cuDevicePrimaryCtxRetain(&context, 0))
        cuCtxSetCurrent(context);
}

static CUresult note(CUresult result) {
    last_error = result ?: last_error;
    return result;
}

#define CALL(call) (start(), note(call))

CUresult cudaGetLastError(void) {
    CUresult error = last_error;
    last_error = CUDA_SUCCESS;
    return error;
}

struct binary {
    const void *image;
    CUlibrary library;
};

static struct symbol {
    struct binary *binary;
    const void *host;
    const char *name;
} symbols[1024];
static size_t symbol_count;

struct binary *__cudaRegisterFatBinary(const void *image) {
    struct binary *binary = calloc(1, sizeof *binary);
    binary->image = image;
    return binary;
}

void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}

void __cudaRegisterFunction(struct binary *binary, const void *host, char *unused, char *name) {
    symbols[symbol_count++] = (struct symbol){binary, host, name};
}

void __cudaRegisterVar(struct binary *binary, const void *host, char *unused, char *name) {
    __cudaRegisterFunction(binary, host, unused, name);
}

static void **managed[16];
static size_t managed_count;

void __cudaRegisterManagedVar(struct binary *binary, void **pointer, char *unused, char *name) {
    __cudaRegisterFunction(binary, managed[managed_count++] = pointer, unused, name);
}

static const struct symbol *load(const void *host) {
    const struct symbol *symbol = symbols;
    while (symbol->host != host)
        symbol++;
    struct binary *binary = symbol->binary;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!binary->library)
        CALL(cuLibraryLoadData(&binary->library, binary->image, NULL, NULL, 0, NULL, NULL, 0));
    pthread_mutex_unlock(&lock);
    return symbol;
}

char __cudaInitModule(void) {
    for (size_t i = 0; i < managed_count; i++) {
        const struct symbol *symbol = load(managed[i]);
        CALL(cuLibraryGetManaged((CUdeviceptr *)managed[i], NULL, symbol->binary->library,
                                 symbol->name));
    }
    return 1;
}

static CUfunction kernel_for(const void *stub) {
    const struct symbol *symbol = load(stub);
    CUkernel kernel = NULL;
    CALL(cuLibraryGetKernel(&kernel, symbol->binary->library, symbol->name));
    return (CUfunction)kernel;
}

static CUdeviceptr address_of(const void *shadow) {
    const struct symbol *symbol = load(shadow);
    CUdeviceptr address = 0;
    CALL(cuLibraryGetGlobal(&address, NULL, symbol->binary->library, symbol->name));
    return address;
}

static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared;
    CUstream stream;
} pushed;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, CUstream stream) {
    pushed = (struct configuration){grid, block, shared, stream};
    return 0;
}

CUresult __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, CUstream *stream) {
    *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = pushed.stream;
    return CUDA_SUCCESS;
}

CUresult __cudaGetKernel(const void **kernel, const void *stub) {
    *kernel = stub;
    return CUDA_SUCCESS;
}

CUresult __cudaLaunchKernel(const void *stub, dim3 g, dim3 b, void **arguments, size_t shared,
                            CUstream stream) {
    return CALL(cuLaunchKernel(kernel_for(stub), g.x, g.y, g.z, b.x, b.y, b.z, shared, stream,
                               arguments, NULL));
}

CUresult cudaLaunchCooperativeKernel(const void *stub, dim3 g, dim3 b, void **arguments,
                                     size_t shared, CUstream stream) {
    return CALL(cuLaunchCooperativeKernel(kernel_for(stub), g.x, g.y, g.z, b.x, b.y, b.z, shared,
                                          stream, arguments));
}

CUresult cudaFuncSetAttribute(const void *stub, CUfunction_attribute attribute, int value) {
    return CALL(cuKernelSetAttribute(attribute, value, (CUkernel)kernel_for(stub), 0));
}

CUresult cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset) {
    return CALL(cuMemcpyHtoD(address_of(symbol) + offset, from, size));
}

CUresult cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset) {
    return CALL(cuMemcpyDtoH(to, address_of(symbol) + offset, size));
}

CUresult cudaMallocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height) {
    return CALL(cuMemAllocPitch(address, pitch, width, height, 4));
}

CUresult cudaMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, int kind, CUstream stream) {
    return CALL(cuMemcpyAsync(to, from, size, stream));
}

CUresult cudaMallocHost(void **pointer, size_t size) {
    return CALL(cuMemAllocHost(pointer, size));
}

CUresult cudaStreamCreate(CUstream *stream) {
    return CALL(cuStreamCreate(stream, 0));
}

CUresult cudaEventCreate(CUevent *event) {
    return CALL(cuEventCreate(event, 0));
}

CUresult cudaPeekAtLastError(void) {
    return last_error;
}

static CUcontext context_of(int device) {
    CUcontext context = NULL;
    CALL(cuDevicePrimaryCtxRetain(&context, device));
    return context;
}

CUresult cudaSetDevice(int device) {
    return CALL(cuCtxSetCurrent(context_of(device)));
}

CUresult cudaDeviceReset(void) {
    CUdevice device = 0;
    return CALL(cuCtxGetDevice(&device)) ?: CALL(cuDevicePrimaryCtxReset(device)) ?: cudaSetDevice(device);
}

CUresult cudaDeviceEnablePeerAccess(int device, unsigned flags) {
    return CALL(cuCtxEnablePeerAccess(context_of(device), flags));
}

CUresult cudaMemcpyPeer(CUdeviceptr to, int to_device, CUdeviceptr from, int from_device,
                        size_t size) {
    return CALL(cuMemcpyPeer(to, context_of(to_device), from, context_of(from_device), size));
}

// Only the device, which is its second member.
CUresult cudaPointerGetAttributes(int *attributes, CUdeviceptr address) {
    return CALL(
        cuPointerGetAttribute(&attributes[1], CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address));
}

CUresult cudaGetDevice(int *device) {
    return CALL(cuCtxGetDevice(device));
}

const char *cudaGetErrorName(CUresult error) {
    const char *name = "";
    cuGetErrorName(error, &name);
    return name;
}

CUresult cudaGetDriverEntryPointByVersion(const char *name, void **function, int version) {
    return CALL(cuGetProcAddress(name, function, version, 0, NULL));
}

// The start of struct cudaFuncAttributes.
struct attributes {
    size_t shared, constant, local;
    int max_threads, registers, ptx_version, binary_version;
};

CUresult cudaFuncGetAttributes(struct attributes *attributes, const void *stub) {
    CUkernel kernel = (CUkernel)kernel_for(stub);
    cuKernelGetAttribute(&attributes->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel,
                         0);
    return CALL(
        cuKernelGetAttribute(&attributes->ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel, 0));
}

CUresult cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                int threads, size_t shared) {
    return CALL(
        cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel_for(stub), threads, shared));
}

struct launch_config {
    dim3 grid, block;
    size_t shared;
    CUstream stream;
    CUlaunchAttribute *attributes;
    unsigned count;
};

CUresult cudaLaunchKernelExC(const struct launch_config *c, const void *stub, void **arguments) {
    CUlaunchConfig config = {c->grid.x,  c->grid.y, c->grid.z, c->block.x,    c->block.y,
                             c->block.z, c->shared, c->stream, c->attributes, c->count};
    return CALL(cuLaunchKernelEx(&config, kernel_for(stub), arguments, NULL));
}

CUresult cudaMemcpy2D(CUdeviceptr to, size_t to_pitch, CUdeviceptr from, size_t from_pitch,
                      size_t width, size_t height) {
    return CALL(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                            .srcDevice = from,
                                            .srcPitch = from_pitch,
                                            .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                            .dstDevice = to,
                                            .dstPitch = to_pitch,
                                            .WidthInBytes = width,
                                            .Height = height}));
}

CUresult cudaMemset2DAsync(CUdeviceptr to, size_t pitch, int value, size_t width, size_t height,
                           CUstream stream) {
    return CALL(cuMemsetD2D8Async(to, pitch, value, width, height, stream));
}

CUresult cudaMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                              CUmemcpyAttributes *attributes, size_t *starts,
                              size_t attribute_count, CUstream stream) {
    return CALL(
        cuMemcpyBatchAsync(to, from, sizes, count, attributes, starts, attribute_count, stream));
}

CUresult cudaMemPrefetchAsync(CUdeviceptr address, size_t size, CUmemLocation to, unsigned flags,
                              CUstream stream) {
    return CALL(cuMemPrefetchAsync(address, size, to, flags, stream));
}

CUresult cudaGetFuncBySymbol(CUfunction *function, const void *stub) {
    return CALL(cuKernelGetFunction(function, (CUkernel)kernel_for(stub)));
}

// The runtime's parameters of a kernel node are the start of the driver's, with a stub in them.
enum { NODE_BYTES = offsetof(CUDA_KERNEL_NODE_PARAMS, kern) };

static CUDA_KERNEL_NODE_PARAMS *node_of(const void *given) {
    static _Thread_local CUDA_KERNEL_NODE_PARAMS node;
    memcpy(&node, given, NODE_BYTES);
    cudaGetFuncBySymbol(&node.func, node.func);
    return &node;
}

CUresult cudaGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, const void *given) {
    return CALL(cuGraphAddKernelNode(node, graph, after, count, node_of(given)));
}

CUresult cudaGraphKernelNodeSetParams(CUgraphNode node, const void *given) {
    return CALL(cuGraphKernelNodeSetParams(node, node_of(given)));
}

CUresult cudaGraphExecKernelNodeSetParams(CUgraphExec graph, CUgraphNode node, const void *given) {
    return CALL(cuGraphExecKernelNodeSetParams(graph, node, node_of(given)));
}

CUresult cudaGraphKernelNodeGetParams(CUgraphNode node, void *wanted) {
    CUDA_KERNEL_NODE_PARAMS found = {0};
    const char *name = "";
    CUresult result = CALL(cuGraphKernelNodeGetParams(node, &found));
    cuFuncGetName(&name, found.func);
    for (size_t i = 0; i < symbol_count; i++)
        if (!strcmp(symbols[i].name, name))
            found.func = (CUfunction)symbols[i].host;
    memcpy(wanted, &found, NODE_BYTES);
    return result;
}

CUresult cudaStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                       const CUgraphEdgeData *edges, size_t count, int mode) {
    return CALL(cuStreamBeginCaptureToGraph(stream, graph, after, edges, count, mode));
}

CUresult cudaGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                          const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *given) {
    if (given->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        cuCtxGetCurrent(&given->conditional.ctx);
    return CALL(cuGraphAddNode(node, graph, after, edges, count, given));
}

CUresult cudaGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                          unsigned value, unsigned flags) {
    CUcontext context = NULL;
    CALL(cuCtxGetCurrent(&context));
    return CALL(cuGraphConditionalHandleCreate(handle, graph, context, value, flags));
}

// These take the driver's arguments, and perhaps more. Like NVIDIA's runtime, they find the
// driver's function by name.
#define FORWARD(name, driver_name)                                           \
    CUresult name(size_t a, size_t b, size_t c, size_t d, size_t e) {        \
        CUresult (*function)(size_t, size_t, size_t, size_t, size_t) = NULL; \
        cuGetProcAddress(#driver_name, (void **)&function, 12000, 0, NULL);  \
        return CALL(function(a, b, c, d, e));                                \
    }

FORWARD(cudaMalloc, cuMemAlloc)
FORWARD(cudaMallocAsync, cuMemAllocAsync)
FORWARD(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync)
FORWARD(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool)
FORWARD(cudaMemPoolSetAccess, cuMemPoolSetAccess)
FORWARD(cudaMemGetInfo, cuMemGetInfo)
FORWARD(cudaHostAlloc, cuMemHostAlloc)
FORWARD(cudaMallocManaged, cuMemAllocManaged)
FORWARD(cudaHostRegister, cuMemHostRegister)
FORWARD(cudaHostUnregister, cuMemHostUnregister)
FORWARD(cudaFree, cuMemFree)
FORWARD(cudaFreeAsync, cuMemFreeAsync)
FORWARD(cudaFreeHost, cuMemFreeHost)
FORWARD(cudaMemcpy, cuMemcpy)
FORWARD(cudaMemsetAsync, cuMemsetD8Async)
FORWARD(cudaDeviceGetLimit, cuCtxGetLimit)
FORWARD(cudaDeviceSetLimit, cuCtxSetLimit)
FORWARD(cudaLaunchHostFunc, cuLaunchHostFunc)
FORWARD(cudaStreamAddCallback, cuStreamAddCallback)
FORWARD(cudaMemset, cuMemsetD8)
FORWARD(cudaDeviceSynchronize, cuCtxSynchronize)
FORWARD(cudaStreamCreateWithFlags, cuStreamCreate)
FORWARD(cudaStreamSynchronize, cuStreamSynchronize)
FORWARD(cudaStreamDestroy, cuStreamDestroy)
FORWARD(cudaStreamBeginCapture, cuStreamBeginCapture)
FORWARD(cudaStreamEndCapture, cuStreamEndCapture)
FORWARD(cudaGraphInstantiate, cuGraphInstantiateWithFlags)
FORWARD(cudaGraphCreate, cuGraphCreate)
FORWARD(cudaGraphClone, cuGraphClone)
FORWARD(cudaGraphNodeFindInClone, cuGraphNodeFindInClone)
FORWARD(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled)
FORWARD(cudaGraphExecUpdate, cuGraphExecUpdate)
FORWARD(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode)
FORWARD(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode)
FORWARD(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode)
FORWARD(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute)
FORWARD(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute)
FORWARD(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes)
FORWARD(cudaGraphLaunch, cuGraphLaunch)
FORWARD(cudaGraphDestroy, cuGraphDestroy)
FORWARD(cudaGraphExecDestroy, cuGraphExecDestroy)
FORWARD(cudaMemset2D, cuMemsetD2D8)
FORWARD(cudaGetDeviceCount, cuDeviceGetCount)
FORWARD(cudaDeviceGetAttribute, cuDeviceGetAttribute)
FORWARD(cudaStreamQuery, cuStreamQuery)
FORWARD(cudaStreamWaitEvent, cuStreamWaitEvent)
FORWARD(cudaEventCreateWithFlags, cuEventCreate)
FORWARD(cudaEventRecord, cuEventRecord)
FORWARD(cudaEventSynchronize, cuEventSynchronize)
FORWARD(cudaEventDestroy, cuEventDestroy)

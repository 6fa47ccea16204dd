// What graphs, captures, unfinished streams and the device runtime return when they are misused.
#include "show.cuh"

__global__ void empty() {}
__global__ void await(volatile int *flag) {
    while (!*flag)
        continue;
}
static void nothing(void *) {}

static cudaKernelNodeParams kernel(unsigned threads = 1) {
    return {(void *)empty, dim3(1), dim3(threads)};
}

static void structure() {
    cudaGraph_t graph, other, clone, nested;
    cudaGraphNode_t a, b, c, foreign, nodes[8];
    cudaGraphExec_t exec;
    cudaGraphNodeType type;
    auto fine = kernel(), huge = kernel(2048), null = kernel();
    null.func = nullptr;
    SHOW(cudaGraphCreate(&graph, 1));
    SHOW(cudaGraphCreate(nullptr, 0));
    cudaGraphCreate(&graph, 0), cudaGraphCreate(&other, 0);
    cudaGraphAddEmptyNode(&foreign, other, nullptr, 0);
    SHOW(cudaGraphAddEmptyNode(&a, nullptr, nullptr, 0));
    SHOW(cudaGraphAddEmptyNode(nullptr, graph, nullptr, 0));
    SHOW(cudaGraphAddEmptyNode(&a, graph, nullptr, 1));
    SHOW(cudaGraphAddEmptyNode(&a, graph, &foreign, 1));
    SHOW(cudaGraphAddKernelNode(&a, graph, nullptr, 0, nullptr));
    SHOW(cudaGraphAddKernelNode(&a, graph, nullptr, 0, &huge));
    SHOW(cudaGraphAddKernelNode(&a, graph, nullptr, 0, &null));
    SHOW(cudaGraphAddKernelNode(&a, graph, nullptr, 0, &fine));
    nodes[0] = nodes[1] = a;
    SHOW(cudaGraphAddEmptyNode(&b, graph, nodes, 2));
    SHOW(cudaGraphAddEmptyNode(&b, graph, &a, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &b, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &foreign, nullptr, 1));
    SHOW(cudaGraphRemoveDependencies(graph, &b, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaGraphRemoveDependencies(graph, &b, &a, nullptr, 1));
    SHOW(cudaGraphKernelNodeGetParams(b, &fine));
    SHOW(cudaGraphKernelNodeSetParams(b, &fine));
    SHOW(cudaGraphNodeGetType(nullptr, &type));
    size_t count = 8;
    SHOW(cudaGraphGetNodes(graph, nodes, &count));
    VALUE(count), VALUE(nodes[0] == a), VALUE(nodes[2] == nullptr);
    SHOW(cudaGraphGetNodes(graph, nodes, nullptr));
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
    VALUE(count);
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphNodeFindInClone(&c, foreign, clone));
    SHOW(cudaGraphNodeFindInClone(&c, a, clone));
    SHOW(cudaGraphAddChildGraphNode(&c, graph, &b, 1, other));
    SHOW(cudaGraphChildGraphNodeGetGraph(a, &nested));
    SHOW(cudaGraphChildGraphNodeGetGraph(c, &nested));
    VALUE(nested == other);
    SHOW(cudaGraphAddEventRecordNode(&c, graph, nullptr, 0, nullptr));
    cudaHostNodeParams host = {};
    SHOW(cudaGraphAddHostNode(&c, other, nullptr, 0, &host));
    SHOW(cudaGraphDebugDotPrint(graph, "/nonexistent/graph.dot", 0));
    SHOW(cudaGraphDestroy(nullptr));
    SHOW(cudaGraphLaunch(nullptr, nullptr));
    SHOW(cudaGraphExecDestroy(nullptr));
    SHOW(cudaGraphDestroy(nested));
}

static void transfers() {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    char *device, host[64];
    cudaMalloc(&device, 64);
    cudaGraphCreate(&graph, 0);
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, host, 65,
                                  cudaMemcpyHostToDevice));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, host, 0,
                                  cudaMemcpyHostToDevice));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, host, 8, cudaMemcpyKind(9)));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, host, 8,
                                  cudaMemcpyHostToDevice));
    cudaMemcpy3DParms copy;
    SHOW(cudaGraphMemcpyNodeGetParams(node, &copy));
    VALUE(copy.kind), VALUE(copy.extent.width), VALUE(copy.extent.depth),
        VALUE(copy.dstPtr.ptr == device);
    for (cudaMemsetParams fill : {cudaMemsetParams{device, 0, 1, 3, 4, 1},
                                  {device, 0, 1, 4, 17, 1},
                                  {device + 1, 0, 1, 4, 1, 1},
                                  {device, 0, 1, 4, 0, 1},
                                  {device, 8, 1, 4, 4, 2},
                                  {host, 0, 1, 1, 4, 1},
                                  {device, 0, 1, 4, 16, 1}})
        SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
    cudaGraphExec_t exec;
    cudaGraphInstantiate(&exec, graph, 0);
    for (cudaMemsetParams fill : {cudaMemsetParams{device, 0, 1, 4, 8, 1},
                                  {device, 0, 1, 1, 8, 1},
                                  {device, 32, 1, 4, 4, 2}})
        SHOW(cudaGraphExecMemsetNodeSetParams(exec, node, &fill));
    cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, device, host, 8, cudaMemcpyHostToDevice);
    cudaGraphInstantiate(&exec, graph, 0);
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, node, device + 8, host, 32,
                                            cudaMemcpyHostToDevice));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, node, host, device, 32, cudaMemcpyDeviceToHost));
}

static void updates() {
    cudaGraph_t graph, longer, different;
    cudaGraphNode_t a, b, late;
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo info;
    unsigned is_enabled;
    auto fine = kernel(), huge = kernel(2048);
    cudaGraphCreate(&graph, 0), cudaGraphCreate(&different, 0);
    cudaGraphAddKernelNode(&a, graph, nullptr, 0, &fine);
    cudaGraphAddEmptyNode(&b, graph, &a, 1);
    SHOW(cudaGraphInstantiate(&exec, graph, 0x100));
    SHOW(cudaGraphInstantiate(nullptr, graph, 0));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    cudaGraphClone(&longer, graph);
    cudaGraphAddKernelNode(&late, longer, nullptr, 0, &fine);
    SHOW(cudaGraphExecKernelNodeSetParams(exec, late, &fine));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, b, &fine));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, a, &huge));
    SHOW(cudaGraphNodeSetEnabled(exec, b, 0));
    SHOW(cudaGraphNodeSetEnabled(exec, a, 0));
    SHOW(cudaGraphExecUpdate(exec, longer, &info));
    VALUE(info.result), VALUE(info.errorNode == nullptr);
    cudaGraphAddKernelNode(&late, different, nullptr, 0, &fine);
    cudaGraphAddKernelNode(&b, different, &late, 1, &fine);
    SHOW(cudaGraphExecUpdate(exec, different, &info));
    VALUE(info.result), VALUE(info.errorNode == b);
    SHOW(cudaGraphExecUpdate(exec, graph, &info));
    SHOW(cudaGraphNodeGetEnabled(exec, a, &is_enabled));
    VALUE(is_enabled);
}

static void memory_nodes() {
    cudaGraph_t graph, other;
    cudaGraphNode_t allocation, node;
    cudaGraphExec_t exec, second;
    void *plain;
    cudaMalloc(&plain, 16);
    cudaGraphCreate(&graph, 0), cudaGraphCreate(&other, 0);
    cudaMemAllocNodeParams p = {};
    p.bytesize = 16;
    SHOW(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &p));
    p.poolProps.allocType = cudaMemAllocationTypePinned;
    p.poolProps.location = {cudaMemLocationTypeDevice, 0};
    SHOW(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &p));
    SHOW(cudaGraphAddMemFreeNode(&node, graph, &allocation, 1, plain));
    SHOW(cudaGraphAddChildGraphNode(&node, other, nullptr, 0, graph));
    SHOW(cudaGraphClone(&other, graph));
    SHOW(cudaGraphDestroyNode(allocation));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaGraphInstantiate(&second, graph, 0));
    SHOW(cudaFree(p.dptr));
    SHOW(cudaGraphLaunch(exec, nullptr));
    SHOW(cudaGraphLaunch(exec, nullptr));
    SHOW(cudaFree(p.dptr));
    SHOW(cudaGraphLaunch(exec, nullptr));
    SHOW(cudaFreeAsync(p.dptr, nullptr));
    SHOW(cudaDeviceSynchronize());
}

static void conditionals() {
    cudaGraph_t graph, clone;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    cudaGraphNodeParams p = {cudaGraphNodeTypeConditional};
    cudaGraphCreate(&graph, 0);
    SHOW(cudaGraphConditionalHandleCreate(&p.conditional.handle, graph, 0, 2));
    SHOW(cudaGraphConditionalHandleCreate(&p.conditional.handle, graph));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p));
    p.conditional.type = cudaGraphCondTypeWhile, p.conditional.size = 2;
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p));
    p.conditional.type = cudaGraphCondTypeIf;
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p));
    cudaGraph_t body = p.conditional.phGraph_out[0];
    p.conditional.phGraph_out = nullptr;
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &p));
    SHOW(cudaGraphClone(&clone, graph));
    cudaHostNodeParams host = {nothing};
    SHOW(cudaGraphAddHostNode(&node, body, nullptr, 0, &host));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
}

static cudaStream_t stream, side;
static cudaEvent_t event, spare;

// Shows a call made during a capture, and whether the capture survives it.
#define CAPTURING(mode, ...)                                         \
    do {                                                             \
        cudaGraph_t graph;                                           \
        cudaStreamBeginCapture(stream, cudaStreamCaptureMode##mode); \
        empty<<<1, 1, 0, stream>>>();                                \
        show(#mode " " #__VA_ARGS__, (__VA_ARGS__));                 \
        show("  end", cudaStreamEndCapture(stream, &graph));         \
    } while (0)

static cudaError_t fork_to(cudaStream_t other) {
    cudaEventRecord(event, stream);
    return cudaStreamWaitEvent(other, event);
}

static cudaError_t launch_in(cudaStream_t where) {
    cudaGetLastError();
    empty<<<1, 1, 0, where>>>();
    return cudaGetLastError();
}

static void captures() {
    cudaGraph_t graph, unused;
    cudaGraphExec_t exec;
    cudaEvent_t outside, fresh;
    cudaStreamCaptureStatus state;
    void *device, *more;
    char host[8];
    float time;
    cudaMalloc(&device, 8);
    cudaStreamCreate(&stream), cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreate(&event), cudaEventCreate(&outside), cudaEventCreate(&fresh);
    cudaEventRecord(outside, side);
    cudaGraphCreate(&graph, 0), cudaGraphInstantiate(&exec, graph, 0);
    launch_in(stream), cudaDeviceSynchronize();
    SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(7)));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0));
    SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    SHOW(cudaStreamWaitEvent(stream, outside, cudaEventWaitExternal));
    CAPTURING(Global, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CAPTURING(Global, cudaMalloc(&more, 8));
    CAPTURING(ThreadLocal, cudaMallocHost(&more, 8));
    CAPTURING(Relaxed, cudaMalloc(&more, 8));
    CAPTURING(Global, cudaFree(nullptr));
    CAPTURING(Global, cudaFree(more));
    CAPTURING(Global, cudaFreeAsync(device, stream));
    CAPTURING(Global, cudaMallocAsync(&more, 8, side));
    CAPTURING(Relaxed, cudaStreamSynchronize(stream));
    CAPTURING(Relaxed, cudaStreamQuery(stream));
    CAPTURING(Relaxed, cudaDeviceSynchronize());
    CAPTURING(Global, cudaStreamSynchronize(side));
    CAPTURING(Global, cudaStreamQuery(side));
    CAPTURING(Relaxed, cudaStreamSynchronize(side));
    CAPTURING(Global, cudaEventQuery(outside));
    CAPTURING(Global, cudaEventSynchronize(outside));
    CAPTURING(Global, cudaEventQuery(fresh));
    CAPTURING(Global, launch_in(nullptr));
    CAPTURING(Global, launch_in(side));
    CAPTURING(Global, cudaMemcpy(device, host, 8, cudaMemcpyHostToDevice));
    CAPTURING(Global, cudaMemcpyAsync(host, device, 8, cudaMemcpyDeviceToHost, stream));
    CAPTURING(Global, cudaMemcpyAsync(device, host, 9, cudaMemcpyHostToDevice, stream));
    CAPTURING(Global, cudaStreamIsCapturing(nullptr, &state));
    // clang-format off
    CAPTURING(Global, cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
    // clang-format on
    CAPTURING(Global, cudaGraphLaunch(exec, stream));
    CAPTURING(Global, cudaStreamWaitEvent(stream, outside));
    CAPTURING(Global, cudaStreamWaitEvent(stream, fresh));
    CAPTURING(Global, cudaStreamWaitEvent(stream, outside, cudaEventWaitExternal));
    CAPTURING(Global, fork_to(side));
    CAPTURING(Global, fork_to(side), launch_in(side));
    CAPTURING(Global, fork_to(side), cudaStreamEndCapture(side, &unused));
    CAPTURING(Global, fork_to(cudaStreamLegacy));
    CAPTURING(Relaxed, fork_to(side), cudaEventQuery(event));
    CAPTURING(Relaxed, fork_to(side), cudaEventSynchronize(event));
    CAPTURING(Global, cudaStreamSynchronize(stream), launch_in(stream));
    CAPTURING(Global, cudaStreamSynchronize(stream), cudaEventRecord(event, stream));
    CAPTURING(Global, cudaEventRecord(event, stream));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventElapsedTime(&time, event, outside));
    SHOW(cudaStreamWaitEvent(side, event));
    CAPTURING(Global, cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal), fork_to(side));
    SHOW(cudaStreamEndCapture(side, &graph));
    stream = side;
    CAPTURING(Global, cudaMemcpy(device, host, 8, cudaMemcpyHostToDevice));
    CAPTURING(Global, cudaMemset(device, 0, 8));
    CAPTURING(Global, launch_in(nullptr));
    CAPTURING(Global, cudaHostRegister(host, 8, 0));
    CAPTURING(Global, cudaMallocManaged(&more, 8));
    CAPTURING(Global, cudaEventCreate(&fresh));
    CAPTURING(Global, cudaEventElapsedTime(&time, outside, outside));
    cudaGraphCreate(&unused, 0);
    CAPTURING(Global, cudaGraphInstantiate(&exec, unused, 0));
    CAPTURING(Global, cudaGraphLaunch(exec, nullptr));
    CAPTURING(Global, cudaGraphUpload(exec, stream));
    CAPTURING(Global, cudaFreeAsync(device, nullptr));
    cudaMallocManaged(&more, 8);
    CAPTURING(Global, cudaMemPrefetchAsync(more, 8, {cudaMemLocationTypeDevice, 0}, 0, stream));
    CAPTURING(Global, cudaStreamAttachMemAsync(stream, more));
}

static void unfinished() {
    int *flag;
    float time;
    cudaEvent_t before;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    cudaStreamCreate(&stream), cudaStreamCreate(&side);
    cudaEventCreate(&before), cudaEventCreate(&event), cudaEventCreate(&spare);
    cudaEventRecord(before, stream);
    await<<<1, 1, 0, stream>>>(flag);
    cudaEventRecord(event, stream);
    VALUE(cudaStreamQuery(stream));
    VALUE(cudaGetLastError());
    SHOW(cudaStreamQuery(side));
    SHOW(cudaStreamQuery(nullptr));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventElapsedTime(&time, before, event));
    SHOW(cudaStreamDestroy(stream));
    *flag = 1;
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaLaunchHostFunc(side, nullptr, nullptr));
    SHOW(cudaStreamAddCallback(side, nullptr, nullptr, 0));
    // clang-format off
    SHOW(cudaStreamAddCallback(side, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 1));
    // clang-format on
    SHOW(cudaStreamWaitEvent(side, event, 8));
    SHOW(cudaEventRecordWithFlags(event, side, 8));
    auto misbehave = [](void *pinned) {
        void *more;
        int device;
        unsigned flags;
        cudaEvent_t made;
        SHOW(cudaGetDevice(&device));
        SHOW(cudaSetDevice(0));
        SHOW(cudaStreamGetFlags(side, &flags));
        SHOW(cudaEventCreate(&made));
        SHOW(cudaEventDestroy(spare));
        SHOW(cudaEventQuery(event));
        SHOW(cudaMalloc(&more, 8));
        SHOW(cudaFreeHost(pinned));
        SHOW(launch_in(side));
    };
    cudaLaunchHostFunc(side, misbehave, flag);
    SHOW(cudaDeviceSynchronize());
}

__global__ void await_and_trap(volatile int *flag) {
    while (!*flag)
        continue;
    __trap();
}

static void late_failure() {
    int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    cudaStreamCreate(&stream), cudaEventCreate(&event);
    await_and_trap<<<1, 1, 0, stream>>>(flag);
    cudaLaunchHostFunc(
        stream, [](void *) { puts("the host function ran"); }, nullptr);
    cudaEventRecord(event, stream);
    *flag = 1;
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaDeviceReset());
}

#define SHOW_ON_DEVICE(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName((__VA_ARGS__)))

__global__ void descend(int depth) {
    if (depth < 200)
        descend<<<1, 1>>>(depth + 1);
    if (cudaError_t status = cudaGetLastError(); status || depth == 200)
        printf("at depth %d: %s\n", depth, cudaGetErrorName(status));
}

__global__ void misuse(char *cells) {
    cudaStream_t made;
    cudaEvent_t mark;
    void *heap;
    int value;
    SHOW_ON_DEVICE(empty<<<1, 2048>>>(), cudaPeekAtLastError());
    SHOW_ON_DEVICE(cudaGetLastError());
    SHOW_ON_DEVICE(cudaGetLastError());
    SHOW_ON_DEVICE(empty<<<0, 1>>>(), cudaGetLastError());
    SHOW_ON_DEVICE(empty<<<1, 1, 1 << 20>>>(), cudaGetLastError());
    SHOW_ON_DEVICE(cudaStreamCreateWithFlags(&made, cudaStreamDefault));
    SHOW_ON_DEVICE(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    SHOW_ON_DEVICE(cudaEventCreateWithFlags(&mark, cudaEventDefault));
    SHOW_ON_DEVICE(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
    SHOW_ON_DEVICE(cudaEventRecord(mark, cudaStreamTailLaunch));
    SHOW_ON_DEVICE(cudaEventRecord(mark, cudaStreamFireAndForget));
    SHOW_ON_DEVICE(cudaMemsetAsync(cells, 0, 8, made));
    SHOW_ON_DEVICE(cudaStreamDestroy(made));
    SHOW_ON_DEVICE(cudaMalloc(&heap, size_t(1) << 30));
    SHOW_ON_DEVICE(cudaMalloc(&heap, 0));
    SHOW_ON_DEVICE(cudaFree(heap));
    SHOW_ON_DEVICE(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 5));
    SHOW_ON_DEVICE(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    printf("%d\n", value);
}

static void device_runtime() {
    char *cells;
    cudaMalloc(&cells, 8);
    misuse<<<1, 1>>>(cells);
    SHOW(cudaDeviceSynchronize());
    descend<<<1, 1>>>(1);
    SHOW(cudaDeviceSynchronize());
}

int main(int, char **argv) {
    return run_part(argv[1], {PART(structure), PART(transfers), PART(updates), PART(memory_nodes),
                              PART(conditionals), PART(captures), PART(unfinished),
                              PART(late_failure), PART(device_runtime)});
}

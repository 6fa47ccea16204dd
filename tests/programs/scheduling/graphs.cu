#include "common.cuh"

#include <cuda.h>
#include <unistd.h>

__global__ void add(int *cells, int amount) {
    cells[threadIdx.x] += amount;
}

struct Graph {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t exec = nullptr;
    Graph() {
        cudaGraphCreate(&graph, 0);
    }
    ~Graph() {
        if (exec)
            cudaGraphExecDestroy(exec);
        cudaGraphDestroy(graph);
    }
    void capture(cudaStream_t stream) {
        cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal);
    }
    void launch(cudaStream_t stream = nullptr) {
        if (!exec)
            cudaGraphInstantiate(&exec, graph);
        cudaGraphLaunch(exec, stream);
    }
};

template <class... T>
cudaGraphNode_t kernel_node(cudaGraph_t graph, std::vector<cudaGraphNode_t> after,
                            void (*kernel)(T...), T... values) {
    void *arguments[] = {&values...};
    cudaKernelNodeParams p = {(void *)kernel, dim3(1), dim3(1), 0, arguments};
    cudaGraphNode_t node;
    cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &p);
    return node;
}

namespace missing_edge {
__global__ void write(int *cell) {
    *cell = 3; // expect: race
}
__global__ void twice(int *from, int *to) {
    *to = 2 * *from; // expect: race
}
bool run() {
    Buffer<int> cells(3, 0);
    Graph g;
    auto first = kernel_node(g.graph, {}, write, cells.data);
    auto apart = kernel_node(g.graph, {}, add, cells + 2, 1);
    kernel_node(g.graph, {fixed ? first : apart}, twice, cells.data, cells + 1);
    for (int i = 0; i < 3000; i++)
        g.launch();
    return cells.at(1) == 6 && cells.at(2) == 3000;
}
} // namespace missing_edge
CASE(missing_edge)

namespace captured_fork_and_join {
__global__ void scale(int *cells) {
    cells[threadIdx.x] *= 5; // expect: race
}
bool run() {
    Buffer<int> cells(64, 0);
    Pinned result(2);
    Stream stream, side;
    Graph g;
    cudaEvent_t fork, join;
    cudaEventCreate(&fork), cudaEventCreate(&join);
    g.capture(stream);
    add<<<1, 64, 0, stream>>>(cells, 1);
    cudaEventRecord(fork, stream);
    cudaStreamWaitEvent(side, fork);
    scale<<<1, 32, 0, stream>>>(cells);
    cudaMemsetAsync(cells + (fixed ? 32 : 31), 1, 128, side); // expect: race
    cudaEventRecord(join, side);
    cudaStreamWaitEvent(stream, join);
    cudaMemcpyAsync((int *)result.data, cells + 31, 8, cudaMemcpyDeviceToHost, stream);
    cudaLaunchHostFunc(
        stream, [](void *data) { ((int *)data)[1] &= 0xff; }, (int *)result.data);
    cudaStreamEndCapture(stream, &g.graph);
    bool has_waited = cells.at(0) == 0;
    g.launch(stream), g.launch(side);
    cudaStreamSynchronize(side);
    return has_waited && result[0] == 30 && result[1] == 1;
}
} // namespace captured_fork_and_join
CASE(captured_fork_and_join)

namespace updates_and_children {
__global__ void gate(volatile int *flag) {
    while (!*flag)
        continue;
}
bool run() {
    Buffer<int> cell(1, 0);
    Pinned flag(1);
    Graph inner, outer;
    cudaGraphNode_t child, in_clone;
    cudaGraph_t clone;
    kernel_node(inner.graph, {}, add, cell.data, 1);
    auto own = kernel_node(outer.graph, {}, add, cell.data, 10);
    cudaGraphAddChildGraphNode(&child, outer.graph, &own, 1, inner.graph);
    cudaGraphInstantiate(&outer.exec, outer.graph);
    // Launches that are held up must keep the parameters that they were made with.
    gate<<<1, 1>>>(flag);
    outer.launch();
    cudaKernelNodeParams p;
    cudaGraphKernelNodeGetParams(own, &p);
    int amount = *(int *)p.kernelParams[1] * 10;
    void *arguments[] = {&cell.data, &amount};
    p.kernelParams = arguments;
    cudaGraphExecKernelNodeSetParams(outer.exec, own, &p);
    outer.launch();
    flag[0] = 1;
    bool is_right = cell.at(0) == 112;
    amount = 1000;
    cudaGraphClone(&clone, outer.graph);
    cudaGraphNodeFindInClone(&in_clone, own, clone);
    cudaGraphKernelNodeSetParams(in_clone, &p);
    cudaGraphExecUpdateResultInfo info;
    cudaGraphExecUpdate(outer.exec, clone, &info);
    cudaGraphDestroy(clone);
    outer.launch();
    cudaGraphNodeSetEnabled(outer.exec, own, 0);
    outer.launch();
    return is_right && cell.at(0) == 1114;
}
} // namespace updates_and_children
CASE(updates_and_children)

namespace scratch_is_fresh_at_each_launch {
__global__ void fill(int *scratch, const int *total) {
    if (fixed || !*total)
        *scratch = 4;
}
__global__ void gather(const int *scratch, int *total) {
    *total += *scratch; // expect: uninit
}
bool run() {
    Buffer<int> total(1, 0);
    Stream stream;
    Graph g;
    int *scratch;
    g.capture(stream);
    cudaMallocAsync(&scratch, 4, stream);
    fill<<<1, 1, 0, stream>>>(scratch, total);
    gather<<<1, 1, 0, stream>>>(scratch, total);
    cudaFreeAsync(scratch, stream);
    cudaStreamEndCapture(stream, &g.graph);
    g.launch(), g.launch();
    return total.at(0) == 8;
}
} // namespace scratch_is_fresh_at_each_launch
CASE(scratch_is_fresh_at_each_launch)

namespace graph_outlives_its_buffer {
__global__ void clear(int *cell) {
    *cell = 0; // expect: use-after-free
}
bool run() {
    Stream stream;
    Graph g;
    int *cell;
    cudaMalloc(&cell, 4);
    g.capture(stream);
    clear<<<1, 1, 0, stream>>>(cell);
    cudaMemsetAsync(cell, 1, 4, stream); // expect: use-after-free
    cudaStreamEndCapture(stream, &g.graph);
    if (!fixed)
        cudaFree(cell);
    g.launch();
    return !fixed || cudaFree(cell) == cudaSuccess;
}
} // namespace graph_outlives_its_buffer
CASE(graph_outlives_its_buffer)

namespace allocation_during_capture {
bool run() {
    Stream stream;
    cudaGraph_t graph;
    int *cell = nullptr;
    cudaStreamBeginCapture(stream,
                           fixed ? cudaStreamCaptureModeRelaxed : cudaStreamCaptureModeGlobal);
    cudaMalloc(&cell, 4); // expect: api-error
    return !cudaStreamEndCapture(stream, &graph) && !cudaGraphDestroy(graph) && !cudaFree(cell);
}
} // namespace allocation_during_capture
CASE(allocation_during_capture)

namespace events_cross_graphs {
__global__ void early(int *cell) {
    *cell = 2; // expect: race
}
__global__ void late(int *cell) {
    *cell *= 7; // expect: race
}
bool run() {
    Buffer<int> cell(1, 0);
    Stream first, second;
    Graph producer, consumer;
    cudaEvent_t event;
    cudaGraphNode_t record, wait;
    cudaEventCreate(&event);
    auto work = kernel_node(producer.graph, {}, early, cell.data);
    cudaGraphAddEventRecordNode(&record, producer.graph, &work, fixed, event);
    cudaGraphAddEventWaitNode(&wait, consumer.graph, nullptr, 0, event);
    kernel_node(consumer.graph, {wait}, late, cell.data);
    producer.launch(first), consumer.launch(second);
    cudaStreamSynchronize(second);
    return cell.at(0) == 14;
}
} // namespace events_cross_graphs
CASE(events_cross_graphs)

namespace conditional_nodes {
__global__ void count_down(int *cells, cudaGraphConditionalHandle again,
                           cudaGraphConditionalHandle which) {
    cudaGraphSetConditional(again, ++cells[0] % 5 != 0);
    cudaGraphSetConditional(which, cells[0] / 5);
}
cudaGraph_t *conditional(cudaGraph_t graph, cudaGraphNode_t &last,
                         cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                         unsigned size) {
    cudaGraphNodeParams p = {cudaGraphNodeTypeConditional};
    cudaGraphNode_t before = last;
    p.conditional = {handle, type, size};
    cudaGraphAddNode(&last, graph, before ? &before : nullptr, nullptr, before != nullptr, &p);
    return p.conditional.phGraph_out;
}
bool run() {
    Buffer<int> cells(2, 0);
    Graph g;
    cudaGraphConditionalHandle again, which, never;
    cudaGraphNode_t last = nullptr;
    cudaGraphConditionalHandleCreate(&again, g.graph, 1, cudaGraphCondAssignDefault);
    cudaGraphConditionalHandleCreate(&which, g.graph);
    cudaGraphConditionalHandleCreate(&never, g.graph, 0, cudaGraphCondAssignDefault);
    kernel_node(conditional(g.graph, last, again, cudaGraphCondTypeWhile, 1)[0], {}, count_down,
                cells.data, again, which);
    cudaGraph_t *bodies = conditional(g.graph, last, which, cudaGraphCondTypeSwitch, 3);
    for (int i = 0; i < 3; i++)
        kernel_node(bodies[i], {}, add, cells + 1, 1 << i);
    bodies = conditional(g.graph, last, never, cudaGraphCondTypeIf, 2);
    kernel_node(bodies[0], {}, add, cells + 1, 1000);
    kernel_node(bodies[1], {}, add, cells + 1, 100);
    g.launch(), g.launch(), g.launch();
    return cells.at(0) == 15 && cells.at(1) == 306;
}
} // namespace conditional_nodes
CASE(conditional_nodes)

namespace built_with_the_driver {
bool run() {
    Buffer<int> cells(4);
    CUcontext context;
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode fill, kernel, copy;
    CUuserObject object;
    CUfunction function;
    static volatile bool is_destroyed;
    int amount = 3, host[4] = {};
    void *arguments[] = {&cells.data, &amount};
    cuCtxGetCurrent(&context);
    cudaGetFuncBySymbol(&function, (void *)add);
    cuGraphCreate(&graph, 0);
    CUDA_MEMSET_NODE_PARAMS rows = {(CUdeviceptr)cells.data, 8, 70000, 4, 2, 2};
    cuGraphAddMemsetNode(&fill, graph, nullptr, 0, &rows, context);
    CUDA_KERNEL_NODE_PARAMS launch = {function, 1, 1, 1, 3, 1, 1, 0, arguments};
    cuGraphAddKernelNode(&kernel, graph, &fill, 1, &launch);
    CUDA_MEMCPY3D back = {};
    back.srcMemoryType = CU_MEMORYTYPE_DEVICE, back.srcDevice = (CUdeviceptr)cells.data;
    back.dstMemoryType = CU_MEMORYTYPE_HOST, back.dstHost = host;
    back.WidthInBytes = 16, back.Height = back.Depth = 1;
    cuGraphAddMemcpyNode(&copy, graph, &kernel, 1, &back, context);
    cuUserObjectCreate(
        &object, &amount, [](void *) { is_destroyed = true; }, 1,
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    cuGraphInstantiate(&exec, graph, 0);
    cuGraphDestroy(graph);
    cuGraphLaunch(exec, nullptr);
    cuCtxSynchronize();
    bool was_kept = !is_destroyed;
    cuGraphExecDestroy(exec);
    while (!is_destroyed)
        usleep(1000);
    return was_kept && host[2] == 70003 && host[3] == 70000;
}
} // namespace built_with_the_driver
CASE(built_with_the_driver)

namespace node_attributes_are_kept_and_copied {
__global__ void idle() {}
bool run() {
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    cudaKernelNodeParams kernel = {(void *)idle, 1, 1};
    cudaKernelNodeAttrValue value = {}, before = {}, after = {};
    value.cooperative = 1;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel);
    cudaGraphAddKernelNode(&second, graph, nullptr, 0, &kernel);
    cudaGraphKernelNodeSetAttribute(first, cudaKernelNodeAttributeCooperative, &value);
    cudaGraphKernelNodeGetAttribute(second, cudaKernelNodeAttributeCooperative, &before);
    cudaGraphKernelNodeCopyAttributes(second, first);
    cudaGraphKernelNodeGetAttribute(second, cudaKernelNodeAttributeCooperative, &after);
    cudaGraphDestroy(graph);
    return !before.cooperative && after.cooperative;
}
} // namespace node_attributes_are_kept_and_copied
CASE(node_attributes_are_kept_and_copied)

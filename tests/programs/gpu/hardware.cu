// What only a real GPU and NVIDIA's own runtime can try. Needs sm_90. See cases/case.cuh.
#include "../cases/case.cuh"

#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace cg = cooperative_groups;

namespace clusters {
__global__ void __cluster_dims__(2) exchange(int *out) {
    __shared__ int rank;
    cg::cluster_group cluster = cg::this_cluster();
    rank = cluster.block_rank();
    cluster.sync();
    int other = *cluster.map_shared_rank(&rank, cluster.block_rank() ^ 1);
    cluster.sync();
    out[blockIdx.x] = other; // expect: out-of-bounds
}
bool run() {
    Buffer<int> out(fixed ? 4 : 3, 7);
    exchange<<<4, 1>>>(out);
    return out.at(0) == 1 && out.at(1) == 0;
}
} // namespace clusters
CASE(clusters)

namespace full_cooperative_grid {
__global__ void rotate(const int *in, int *middle, int *out) {
    cg::grid_group grid = cg::this_grid();
    size_t i = grid.thread_rank(), n = grid.size();
    middle[i] = in[i] + in[(i + 1) % n] + in[(i + 2) % n] + in[(i + 3) % n];
    grid.sync();
    out[i + !fixed] = middle[n - 1 - i]; // expect: out-of-bounds
}
bool run() {
    int each, multiprocessors;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, rotate, 256, 0);
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    size_t n = 256 * each * multiprocessors;
    Buffer<int> in(n, 1), middle(n), out(n, 0);
    void *arguments[] = {&in.data, &middle.data, &out.data};
    return !cudaLaunchCooperativeKernel(rotate, n / 256, 256, arguments) && out.at(n - 1) == 4;
}
} // namespace full_cooperative_grid
CASE(full_cooperative_grid)

namespace virtual_memory {
__global__ void mark(char *bytes, size_t last) {
    bytes[0] = 1;
    bytes[last] = 1; // expect: use-after-free
}
bool run() {
    cudaFree(nullptr);
    size_t step = 2 << 20;
    CUdeviceptr base;
    CUmemGenericAllocationHandle parts[2];
    CUmemAllocationProp kind = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuMemAddressReserve(&base, 2 * step, 0, 0, 0);
    for (int i = 0; i < 2; i++) {
        cuMemCreate(&parts[i], step, &kind, 0);
        cuMemMap(base + i * step, step, 0, parts[i], 0);
    }
    cuMemSetAccess(base, 2 * step, &access, 1);
    if (!fixed)
        cuMemUnmap(base + step, step);
    mark<<<1, 1>>>((char *)base, 2 * step - 1);
    return true;
}
} // namespace virtual_memory
CASE(virtual_memory)

namespace another_process {
__global__ void mark(int *values, int last) {
    values[last] = 5;
}
bool run() {
    int ends[2], status;
    cudaIpcMemHandle_t handle;
    if (pipe(ends))
        return false;
    if (!fork()) {
        int *values;
        if (read(ends[0], &handle, sizeof handle) != sizeof handle ||
            cudaIpcOpenMemHandle((void **)&values, handle, cudaIpcMemLazyEnablePeerAccess))
            exit(1);
        mark<<<1, 1>>>(values, 99);
        exit(cudaDeviceSynchronize() || cudaIpcCloseMemHandle(values));
    }
    Buffer<int> values(100, 0);
    cudaIpcGetMemHandle(&handle, values);
    return write(ends[1], &handle, sizeof handle) > 0 && wait(&status) && !status &&
           values.at(99) == 5;
}
} // namespace another_process
CASE(another_process)

namespace graph_with_memory_and_updates {
__global__ void set(int *cell, int index, int value) {
    cell[index] = value; // expect: out-of-bounds
}
__global__ void add(const int *cell, int *total) {
    *total += *cell;
}
bool run() {
    Buffer<int> total(1, 0);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *cell, index = 0, value = 10;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMallocAsync(&cell, sizeof(int), stream);
    set<<<1, 1, 0, stream>>>(cell, 0, 1);
    add<<<1, 1, 0, stream>>>(cell, total);
    cudaFreeAsync(cell, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);

    cudaGraphNode_t nodes[4];
    size_t count = 4;
    cudaKernelNodeParams parameters;
    cudaGraphGetNodes(graph, nodes, &count);
    cudaGraphKernelNodeGetParams(nodes[1], &parameters);
    void *arguments[] = {&cell, &index, &value};
    parameters.kernelParams = arguments;
    index = !fixed;
    cudaGraphExecKernelNodeSetParams(executable, nodes[1], &parameters);
    cudaGraphLaunch(executable, stream);
    return parameters.func == (void *)set && total.at(0) == 11 &&
           !cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph);
}
} // namespace graph_with_memory_and_updates
CASE(graph_with_memory_and_updates)

namespace threads_and_managed_variables {
__managed__ int total;
__global__ void add(const int *values, int count) {
    atomicAdd(&total, values[count - 1]); // expect: out-of-bounds
}
bool run() {
    std::vector<std::thread> threads;
    for (int t = 0; t < 8; t++)
        threads.emplace_back([t] {
            for (int i = 1; i <= 200; i++) {
                int *values;
                cudaMallocAsync(&values, i * sizeof(int), cudaStreamPerThread);
                std::vector<int> ones(i, 1);
                cudaMemcpyAsync(values, ones.data(), i * sizeof(int), cudaMemcpyDefault,
                                cudaStreamPerThread);
                add<<<1, 1, 0, cudaStreamPerThread>>>(values, i + (!fixed && t == 3 && i == 77));
                cudaFreeAsync(values, cudaStreamPerThread);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    return !cudaDeviceSynchronize() && total == 1600;
}
} // namespace threads_and_managed_variables
CASE(threads_and_managed_variables)

namespace launches_stay_asynchronous {
__global__ void wait_for(volatile int *flag) {
    while (!*flag)
        continue;
}
bool run() {
    int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    for (int i = 0; i < 2; i++) {
        *flag = 0;
        wait_for<<<1, 1>>>(flag);
        *(volatile int *)flag = 1;
        cudaDeviceSynchronize();
    }
    return !cudaFreeHost(flag);
}
} // namespace launches_stay_asynchronous
CASE(launches_stay_asynchronous)

namespace all_of_the_memory {
bool run() {
    void *all;
    size_t free_bytes, total_bytes;
    for (int i = 0; i < 4; i++)
        Buffer<char> soon_freed(60 << 20);
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return !cudaMalloc(&all, free_bytes - (64 << 20)) && !cudaFree(all);
}
} // namespace all_of_the_memory
CASE(all_of_the_memory)

namespace barrier_in_memory {
#define INITIALISE "mbarrier.init.shared.b64 [%0], 1;"
__global__ void prepare(int stages) {
    __shared__ long barriers[2];
    for (int i = 0; i < stages; i++) {
        unsigned at = __cvta_generic_to_shared(barriers + i);
        asm volatile(INITIALISE::"r"(at) : "memory"); // expect: out-of-bounds
    }
}
bool run() {
    prepare<<<1, 1>>>(fixed ? 2 : 3);
    return true;
}
} // namespace barrier_in_memory
CASE(barrier_in_memory)

namespace padding_is_bounded {
bool run() {
    size_t free_bytes, total_bytes;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    std::vector<void *> buffers(free_bytes / 100 * 97 / (16 << 20));
    for (void *&buffer : buffers)
        cudaMalloc(&buffer, 16 << 20);
    for (void *buffer : buffers)
        cudaFree(buffer);
    return !cudaGetLastError();
}
} // namespace padding_is_bounded
CASE(padding_is_bounded)

namespace touching_buffers {
__global__ void mark(char *given, char *const *loaded, long at) {
    given[at] = 1;     // expect: out-of-bounds
    (*loaded)[at] = 2; // expect: out-of-bounds
}
bool run() {
    constexpr long size = 4096;
    char *pages = (char *)aligned_alloc(size, 3 * size), *middle = pages + size;
    for (int i = 0; i < 3; i++)
        cudaHostRegister(pages + i * size, size, cudaHostRegisterDefault);
    Buffer<char *> loaded(1, middle);
    mark<<<1, 1>>>(middle, loaded, -1); // as the end of the first
    mark<<<1, 1>>>(middle, loaded, size - fixed);
    cudaDeviceSynchronize();
    for (int i = 0; i < 3; i++)
        cudaHostUnregister(pages + i * size);
    return middle[-1] == 2 && middle[size - 1] == 2;
}
} // namespace touching_buffers
CASE(touching_buffers)

namespace lanes_stay_together {
__global__ void count_groups(const int *const *rows, int *groups) {
    int value = rows[threadIdx.x % 64][blockIdx.x];
    if (value && !cg::coalesced_threads().thread_rank())
        atomicAdd(groups, 1);
}
__global__ void move_some_to_heap(int **blocks) {
    if (threadIdx.x % 2)
        *(blocks[threadIdx.x] = (int *)malloc(sizeof(int))) = 1;
}
__global__ void count_after_waiting(int *groups) {
    cg::this_grid().sync();
    if (threadIdx.x % 3 == 0 && !cg::coalesced_threads().thread_rank())
        atomicAdd(groups, 1);
}
bool run() {
    Buffer<int> values(64 << 10, 1), groups(3, 0);
    Buffer<int *> rows(64);
    for (int i = 0; i < 64; i++) {
        int *row = values + 1000 * i;
        cudaMemcpy(rows + i, &row, sizeof row, cudaMemcpyDefault);
    }
    int *last = groups + 2;
    void *arguments[] = {&last};
    count_groups<<<50, 64>>>(rows, groups);
    move_some_to_heap<<<1, 64>>>(rows);
    count_groups<<<1, 64>>>(rows, groups + 1);
    cudaLaunchCooperativeKernel(count_after_waiting, 50, 64, arguments);
    printf("groups %d %d %d\n", groups.at(0), groups.at(1), groups.at(2));
    return groups.at(0) == 100 && groups.at(1) == 2 && groups.at(2) == 100;
}
} // namespace lanes_stay_together
CASE(lanes_stay_together)

namespace recursion_to_the_limit {
struct Node {
    Node *left, *right;
    int weight;
};
__device__ __noinline__ int sum(const Node *node, const int *weights) {
    return node ? sum(node->left, weights) + sum(node->right, weights) + weights[node->weight] : 0;
}
__global__ void walk(const Node *root, const int *weights, int *out) {
    *out = sum(root, weights);
}
bool run() {
    constexpr int depth = 22; // the default stack holds 24 of the original's frames
    Buffer<Node> nodes(depth);
    Buffer<int> weights(1, 1), out(1);
    for (int i = 0; i < depth; i++) {
        Node node = {i + 1 < depth ? nodes + i + 1 : nullptr};
        cudaMemcpy(nodes + i, &node, sizeof node, cudaMemcpyDefault);
    }
    walk<<<1, 1>>>(nodes, weights, out);
    return out.at(0) == depth && all_of_the_memory::run() &&
           (walk<<<1, 1>>>(nodes + depth - 3, weights, out), out.at(0) == 3);
}
} // namespace recursion_to_the_limit
CASE(recursion_to_the_limit)

namespace pool_outlives_a_reset {
__global__ void set(int *value) {
    *value = 7;
}
bool run() {
    int *value, seen = 0;
    cudaMallocAsync(&value, sizeof *value, 0);
    cudaDeviceReset();
    set<<<1, 1>>>(value);
    cudaMemcpy(&seen, value, sizeof seen, cudaMemcpyDefault);
    return seen == 7 && !cudaFree(value);
}
} // namespace pool_outlives_a_reset
CASE(pool_outlives_a_reset)

namespace answers_about_pointers {
bool run() {
    char *bytes;
    size_t size = 0;
    cudaPointerAttributes after;
    cudaMalloc(&bytes, 64);
    cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (CUdeviceptr)bytes);
    cudaFree(bytes);
    return !cudaPointerGetAttributes(&after, bytes) && after.type == cudaMemoryTypeUnregistered &&
           size == 64;
}
} // namespace answers_about_pointers
CASE(answers_about_pointers)

namespace copies_into_padding {
bool run() {
    Buffer<char> bytes(64);
    char given[80] = {};
    size_t size = fixed ? 64 : 80, first = 0;
    void *to = bytes;
    const void *from = given;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderAny};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    cudaStream_t s = cudaStreamPerThread;
    cudaMemcpyBatchAsync(&to, &from, &size, 1, &order, &first, 1, s); // expect: api-error
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, to, from, size, cudaMemcpyDefault);
    cudaGraphInstantiate(&executable, graph);
    return !cudaGraphLaunch(executable, s) && !cudaStreamSynchronize(s); // expect: api-error
}
} // namespace copies_into_padding
CASE(copies_into_padding)

namespace branching_graph_with_a_library {
__global__ void fill(float *values, float value) {
    values[blockIdx.x * 64 + threadIdx.x] = value;
}
__global__ void rotate(float *values) {
    float next = values[(threadIdx.x + 1) % 64]; // expect: race
    if (fixed)
        __syncthreads();
    values[threadIdx.x] = next + 1; // expect: race
}
bool run() {
    Buffer<float> a(64 * 64), b(64 * 64), c(64 * 64);
    float one = 1, zero = 0;
    cublasHandle_t handle;
    cudaStream_t main, side;
    cudaEvent_t event;
    cudaGraph_t graphs[2];
    cublasCreate(&handle);
    cudaStreamCreate(&main), cudaStreamCreate(&side), cudaEventCreate(&event);
    cublasSetStream(handle, main);
    Buffer<char> workspace(32 << 20);
    cublasSetWorkspace(handle, workspace, workspace.size);
    cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
    cudaEventRecord(event, main), cudaStreamWaitEvent(side, event);
    fill<<<64, 64, 0, main>>>(a, 1);
    fill<<<64, 64, 0, side>>>(b, 2);
    cudaEventRecord(event, side), cudaStreamWaitEvent(main, event);
    cudaStreamEndCapture(main, &graphs[0]);
    cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, &one, a, 64, b, 64, &zero, c, 64);
    rotate<<<1, 64, 0, main>>>(c);
    cudaStreamEndCapture(main, &graphs[1]);
    for (cudaGraph_t graph : graphs) {
        cudaGraphExec_t executable;
        cudaGraphInstantiate(&executable, graph);
        for (int i = 0; i < 3; i++)
            cudaGraphLaunch(executable, main);
        cudaGraphExecDestroy(executable);
    }
    return c.at(0) == 129 && c.at(64) == 128;
}
} // namespace branching_graph_with_a_library
CASE(branching_graph_with_a_library)

namespace checked_on_a_full_device {
__global__ void gather(int *const *pointer, int index, int *out) {
    *out = (*pointer)[index]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> values(4, 3), out(1, 0);
    Buffer<int *> pointer(1, values);
    std::vector<void *> rest;
    gather<<<1, 1>>>(pointer, 0, out);
    size_t free_bytes, total_bytes;
    void *most;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    cudaMalloc(&most, free_bytes - (8 << 20));
    for (int i = 0; i < 2000; i++) { // each has a table of its own
        cudaMalloc(&rest.emplace_back(), 4);
        gather<<<1, 1>>>(pointer, i == 1999 && !fixed ? 4 : 3, out);
    }
    for (void *each : rest)
        cudaFree(each);
    return !cudaFree(most) && out.at(0) == 3;
}
} // namespace checked_on_a_full_device
CASE(checked_on_a_full_device)

namespace library_without_ptx {
__global__ void halve(float *values) {
    values[threadIdx.x] /= 2;
}
bool run() {
    Buffer<float> a(64 * 64, 1), c(64 * 64);
    float one = 1, zero = 0;
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, &one, a, 64, a, 64, &zero, c, 64);
    halve<<<1, 64>>>(c);
    return c.at(0) == 32;
}
} // namespace library_without_ptx
CASE(library_without_ptx)

namespace attach_whole_buffer {
bool run() {
    char *bytes;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocManaged(&bytes, 1 << 20);
    return !cudaStreamAttachMemAsync(stream, bytes, 1 << 20) && !cudaStreamSynchronize(stream) &&
           !cudaFree(bytes) && !cudaStreamDestroy(stream);
}
} // namespace attach_whole_buffer
CASE(attach_whole_buffer)

namespace pool_of_host_memory {
__global__ void twice(const int *in, int *out) {
    *out = 2 * *in;
}
bool run() {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    properties.location = {cudaMemLocationTypeHostNuma, 0};
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
    cudaMemPool_t pool;
    Buffer<int> out(1);
    int *in;
    cudaMemPoolCreate(&pool, &properties);
    cudaMemPoolSetAccess(pool, &access, 1);
    cudaMallocFromPoolAsync(&in, sizeof(int), pool, 0);
    cudaDeviceSynchronize();
    *in = 4;
    twice<<<1, 1>>>(in, out);
    return !cudaFreeAsync(in, 0) && out.at(0) == 8 && !cudaMemPoolDestroy(pool);
}
} // namespace pool_of_host_memory
CASE(pool_of_host_memory)

namespace batch_of_boxes {
__global__ void twice(char *bytes) {
    bytes[threadIdx.x] *= 2;
}
bool run() {
    Buffer<char> from(80, 3), to(64);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMemcpy3DBatchOp copy = {};
    copy.src.type = copy.dst.type = cudaMemcpyOperandTypePointer;
    copy.src.op.ptr.ptr = from, copy.dst.op.ptr.ptr = to;
    copy.extent = {16, fixed ? 4u : 5u, 1};
    copy.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    if (!cudaMemcpy3DBatchAsync(1, &copy, 0, stream)) // expect: api-error
        twice<<<1, 64, 0, stream>>>(to);
    return !cudaStreamDestroy(stream) && to.at(63) == 6;
}
} // namespace batch_of_boxes
CASE(batch_of_boxes)

namespace green_context {
bool run() {
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    unsigned count = 1;
    cudaFree(nullptr);
    cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    cuDevSmResourceSplitByCount(&part, &count, &whole, nullptr, 0, 8);
    cuDevResourceGenerateDesc(&description, &part, 1);
    Buffer<char> bytes(64, 1);
    for (int turn = 0; turn < 2; turn++) {
        cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
        cuCtxFromGreenCtx(&context, green);
        cuCtxPushCurrent(context);
        batch_of_boxes::twice<<<1, 64>>>(bytes);
        cuCtxSynchronize();
        cuCtxPopCurrent(&context);
        cuGreenCtxDestroy(green);
    }
    return bytes.at(63) == 4;
}
} // namespace green_context
CASE(green_context)

// The second stream is empty, but its launch must not be handed over before the first has ended.
namespace blocking_stream_follows_the_legacy_stream {
__global__ void write_late(int *cell) {
    for (int i = 0; i < 100; i++)
        __nanosleep(1000000);
    *cell = 1;
}
__global__ void twice(int *cell) {
    *cell *= 2;
}
bool run() {
    Buffer<int> cell(1), other(1, 0);
    twice<<<1, 1>>>(other);
    write_late<<<1, 1>>>(cell);
    twice<<<1, 1, 0, cudaStreamPerThread>>>(cell);
    return cell.at(0) == 2;
}
} // namespace blocking_stream_follows_the_legacy_stream
CASE(blocking_stream_follows_the_legacy_stream)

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

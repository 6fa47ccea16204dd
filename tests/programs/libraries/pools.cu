// Objects inside allocations: PyTorch's tensors, and NVTX's regions. See cases/case.cuh.
#include "../cases/case.cuh"
#include "fakes.cu"

#include <nvtx3/nvToolsExtMem.h>

struct Tensor {
    c10::Allocator *allocator = c10::cuda::CUDACachingAllocator::allocator;
    int *data;
    explicit Tensor(size_t count) {
        c10::cuda::device_count_ensure_non_zero();
        data = (int *)allocator->allocate(count * sizeof(int)).data;
    }
    ~Tensor() {
        allocator->release(data);
    }
    int at(size_t index) const {
        int value = 0;
        cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDeviceToHost);
        return value;
    }
};

__global__ void fill(int *cells, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count)
        cells[at] = at + 1;
}

namespace tensor_overrun {
bool run() {
    Tensor first(1), rounded(100), exact(128), last(128);
    fill<<<4, 32>>>(rounded.data, fixed ? 100 : 101);   // expect: out-of-bounds
    fill<<<4, 32>>>(exact.data + 1, fixed ? 127 : 128); // expect: out-of-bounds
    return rounded.at(99) == 100;
}
} // namespace tensor_overrun
CASE(tensor_overrun)

namespace tensor_is_freed {
bool run() {
    Tensor first(1), *cells = new Tensor(32);
    int *stale = cells->data;
    if (!fixed)
        delete cells;
    fill<<<1, 32>>>(stale, 32); // expect: use-after-free
    return true;
}
} // namespace tensor_is_freed
CASE(tensor_is_freed)

// The first tensor has no padding, so a padded one would not fit where it was.
namespace address_of_the_first_tensor_is_reused {
bool run() {
    Tensor *first = new Tensor(128), neighbour(128);
    int *address = first->data;
    delete first;
    return Tensor(128).data == address;
}
} // namespace address_of_the_first_tensor_is_reused
CASE(address_of_the_first_tensor_is_reused)

namespace tensor_is_freed_behind_its_launch {
bool run() {
    Tensor first(1);
    for (int count : {500, 40, 300, 7}) {
        Tensor cells(count);
        fill<<<4, 128>>>(cells.data, count + (!fixed && count == 40)); // expect: out-of-bounds
    }
    return true;
}
} // namespace tensor_is_freed_behind_its_launch
CASE(tensor_is_freed_behind_its_launch)

namespace tensor_is_unwritten {
__global__ void twice(int *cells) {
    cells[threadIdx.x] *= 3; // expect: uninit
}
bool run() {
    Tensor first(1);
    fill<<<1, 32>>>(Tensor(32).data, 32);
    Tensor again(32);
    if (fixed)
        cudaMemset(again.data, 0, 128);
    twice<<<1, 32>>>(again.data);
    return true;
}
} // namespace tensor_is_unwritten
CASE(tensor_is_unwritten)

namespace read_overruns_a_tensor {
__global__ void triple(const int *cells, int *out) {
    out[threadIdx.x] = cells[threadIdx.x] * 3; // expect: out-of-bounds
}
bool run() {
    Tensor first(1), cells(100), out(128);
    fill<<<1, 128>>>(cells.data, 100);
    triple<<<1, fixed ? 100 : 110>>>(cells.data, out.data);
    return true;
}
} // namespace read_overruns_a_tensor
CASE(read_overruns_a_tensor)

namespace copy_overruns_a_tensor {
bool run() {
    Tensor first(1), cells(10), other(10);
    return !cudaMemset(cells.data, 0, fixed ? 40 : 44); // expect: out-of-bounds
}
} // namespace copy_overruns_a_tensor
CASE(copy_overruns_a_tensor)

namespace tensors_in_a_graph {
__global__ void add(const int *const *where, int index, int *total) {
    *total += (*where)[index];
}
__global__ void point(const int **where, const int *at) {
    *where = at;
}
bool run() {
    Tensor total(1), where(2);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaMemset(total.data, 0, 4);
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int count : {100, 10, 50}) {
        Tensor cells(count);
        int end = count + (!fixed && count == 10);
        fill<<<1, 128, 0, stream>>>(cells.data, end); // expect: out-of-bounds
        point<<<1, 1, 0, stream>>>((const int **)where.data, cells.data);
        add<<<1, 1, 0, stream>>>((const int **)where.data, count - 1, total.data);
    }
    cudaStreamEndCapture(stream, &graph);
    Tensor later(3);
    cudaGraphInstantiate(&executable, graph);
    for (int replay = 0; replay < 2; replay++)
        cudaGraphLaunch(executable, stream);
    return !cudaStreamSynchronize(stream) && total.at(0) == 320;
}
} // namespace tensors_in_a_graph
CASE(tensors_in_a_graph)

// torch.compile's reduce-overhead mode gives a graph's results to the program in this way.
namespace results_of_a_graph_outlive_their_tensors {
bool run() {
    Tensor first(1);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    Tensor *result = new Tensor(100);
    int *cells = result->data, last = 0;
    fill<<<1, 128, 0, stream>>>(cells, 100);
    cudaStreamEndCapture(stream, &graph);
    delete result;
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    fill<<<1, 128, 0, stream>>>(cells, 100);
    Tensor smaller(10);
    fill<<<1, 128, 0, stream>>>(cells, 100);
    cudaMemcpy(&last, cells + 99, sizeof last, cudaMemcpyDeviceToHost);
    return last == 100;
}
} // namespace results_of_a_graph_outlive_their_tensors
CASE(results_of_a_graph_outlive_their_tensors)

namespace annotated_pool {
bool run() {
    Buffer<int> whole(1024);
    nvtxMemVirtualRangeDesc_t extent = {2048, whole.data + 256}, part = {128, whole.data + 256};
    nvtxMemHeapDesc_t heap = {NVTX_EXT_COMPATID_MEM,
                              sizeof heap,
                              0,
                              NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                              NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                              sizeof extent,
                              &extent};
    nvtxMemHeapHandle_t handle = nvtxMemHeapRegister(nullptr, &heap);
    nvtxMemRegionsRegisterBatch_t added = {
        NVTX_EXT_COMPATID_MEM, sizeof added, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, handle, 1,
        sizeof part,           &part};
    nvtxMemRegionsRegister(nullptr, &added);
    nvtxMemRegionNameDesc_t name = {
        NVTX_MEM_REGION_REF_TYPE_POINTER, NVTX_MESSAGE_TYPE_ASCII, {part.ptr}, {"weights"}};
    nvtxMemRegionsNameBatch_t named = {NVTX_EXT_COMPATID_MEM, sizeof named, 0, 1,
                                       sizeof name,           &name};
    nvtxMemRegionsName(nullptr, &named);
    fill<<<1, 256>>>(whole.data, 256);
    fill<<<1, 64>>>(whole.data + 256, fixed ? 32 : 33); // expect: out-of-bounds
    part.size = 256;
    nvtxMemRegionsResizeBatch_t resized = {
        NVTX_EXT_COMPATID_MEM, sizeof resized, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
        sizeof part,           &part};
    nvtxMemRegionsResize(nullptr, &resized);
    fill<<<1, 64>>>(whole.data + 256, 64);
    nvtxMemRegionRef_t reference = {part.ptr};
    nvtxMemRegionsUnregisterBatch_t removed = {
        NVTX_EXT_COMPATID_MEM, sizeof removed, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
        sizeof reference,      &reference};
    nvtxMemRegionsUnregister(nullptr, &removed);
    fill<<<1, 1>>>(whole.data + 256, !fixed); // expect: use-after-free
    cudaDeviceSynchronize();
    nvtxMemHeapUnregister(nullptr, handle);
    fill<<<4, 256>>>(whole.data, 1024);
    return true;
}
} // namespace annotated_pool
CASE(annotated_pool)

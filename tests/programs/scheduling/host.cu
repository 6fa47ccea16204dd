// What the host's calls order and what they do not, its own buffers, and what it fetches.
#include "common.cuh"

#include <cuda.h>

__global__ void fill(int *cells) {
    cells[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void add_up(const int *cells, int *total) {
    atomicAdd(total, cells[threadIdx.x]);
}

static void copy_in_batch(void *to, const void *from, size_t size, cudaStream_t stream) {
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
    size_t first = 0;
    cudaMemcpyBatchAsync(&to, &from, &size, 1, &how, &first, 1, stream);
}

namespace upload_is_still_under_way {
bool run() {
    std::vector<int> values(1 << 16, 1);
    Buffer<int> cells(values.size()), total(1, 0);
    Stream stream;
    cudaMemcpy(cells, values.data(), 4 << 16, cudaMemcpyHostToDevice); // expect: race
    add_up<<<1, 8, 0, fixed ? nullptr : stream.handle>>>(cells, total);
    return !cudaDeviceSynchronize() && total.at(0) == 8;
}
} // namespace upload_is_still_under_way
CASE(upload_is_still_under_way)

namespace plain_free_of_pool_memory {
bool run() {
    int *cells = nullptr, *unused = nullptr;
    Stream stream;
    cudaMallocAsync(&cells, 32, stream);
    cudaMallocAsync(&unused, 32, stream);
    fill<<<1, 8, 0, stream>>>(cells);
    cudaFree(unused);
    if (fixed)
        cudaStreamSynchronize(stream);
    return !cudaFree(cells); // expect: race, also: api-error
}
} // namespace plain_free_of_pool_memory
CASE(plain_free_of_pool_memory)

namespace copy_overlaps_itself {
bool run() {
    Buffer<int> cells(64, 1);
    cudaMemcpy(cells, cells, 64, cudaMemcpyDeviceToDevice);
    cudaMemcpy2D(cells + 4, 32, cells, 32, 16, 8, cudaMemcpyDeviceToDevice);
    cudaMemcpy(cells, cells + (fixed ? 16 : 15), 64, cudaMemcpyDeviceToDevice); // expect: race
    return true;
}
} // namespace copy_overlaps_itself
CASE(copy_overlaps_itself)

namespace batch_has_no_order {
bool run() {
    Buffer<int> a(1, 1), b(1, 2), c(1, 3);
    Stream stream;
    void *to[] = {b.data, c.data}, *from[] = {a.data, fixed ? a.data : b.data};
    size_t sizes[] = {4, 4}, first = 0;
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream}, unset = {};
    cudaMemcpyBatchAsync(to, from, sizes, 2, &how, &first, 1, stream); // expect: race
    if (!fixed) {
        cudaMemcpyBatchAsync(to, from, sizes, 1, &how, &first, 1, 0);        // expect: api-error
        cudaMemcpyBatchAsync(to, from, sizes, 1, &unset, &first, 1, stream); // expect: api-error
    }
    return !cudaStreamSynchronize(stream);
}
} // namespace batch_has_no_order
CASE(batch_has_no_order)

namespace batch_outlives_its_source {
bool run() {
    Buffer<int> cells(8);
    Stream stream;
    void *source = calloc(8, 4);
    copy_in_batch(cells, source, 32, stream);
    if (fixed)
        cudaStreamSynchronize(stream);
    free(source); // expect: use-after-free
    return !cudaStreamSynchronize(stream);
}
} // namespace batch_outlives_its_source
CASE(batch_outlives_its_source)

namespace callback_orders_no_other_stream {
bool run() {
    Buffer<int> cells(8), total(1, 0);
    Stream a, b;
    cudaMemsetAsync(cells, 0, 32, a); // expect: race
    cudaLaunchHostFunc(
        a, [](void *) {}, nullptr);
    add_up<<<1, 8, 0, fixed ? a : b>>>(cells, total);
    return !cudaDeviceSynchronize();
}
} // namespace callback_orders_no_other_stream
CASE(callback_orders_no_other_stream)

namespace callback_does_not_hide_later_work {
bool run() {
    Buffer<int> cells(8, 0), total(1, 0);
    Stream a, b;
    cudaLaunchHostFunc(
        a, [](void *) {}, nullptr);
    cudaMemsetAsync(cells, 0, 32, fixed ? b : a); // expect: race
    add_up<<<1, 8, 0, b>>>(cells, total);
    return !cudaStreamSynchronize(b) && !cudaStreamSynchronize(a);
}
} // namespace callback_does_not_hide_later_work
CASE(callback_does_not_hide_later_work)

namespace signal_without_a_fence {
__global__ void finish(int *result, volatile int *is_done) {
    *result = 7; // expect: race
    if (fixed)
        __threadfence_system();
    *is_done = 1;
}
bool run() {
    int *result = nullptr, *is_done = nullptr;
    cudaMallocHost(&result, 4);
    cudaMallocHost(&is_done, 4);
    *is_done = 0;
    finish<<<1, 1>>>(result, is_done);
    while (!*(volatile int *)is_done)
        continue;
    bool is_right = *result == 7; // expect: race
    return !cudaFreeHost(result) && !cudaFreeHost(is_done) && is_right;
}
} // namespace signal_without_a_fence
CASE(signal_without_a_fence)

namespace module_of_another_context {
bool run() {
    CUcontext own = nullptr;
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    cuInit(0);
    cuCtxCreate(&own, nullptr, 0, 0);
    cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }");
    cuModuleGetFunction(&kernel, module, "k");
    if (!fixed)
        cudaSetDevice(0);
    CUresult result = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0); // expect: api-error
    return !cuCtxDestroy(own) && !result;
}
} // namespace module_of_another_context
CASE(module_of_another_context)

namespace copies_overrun_host_buffers {
static int table[5];
bool run() {
    Buffer<int> cells(16, 0);
    int local[9] = {}, *block = new int[11]();
    size_t extra = fixed ? 0 : 4;
    cudaMemcpy(cells, local + 1, 32 + extra, cudaMemcpyHostToDevice); // expect: out-of-bounds
    cudaMemcpy(cells, table, 20 + extra, cudaMemcpyHostToDevice);     // expect: out-of-bounds
    cudaMemcpy(block + 3, cells, 32 + extra, cudaMemcpyDeviceToHost); // expect: out-of-bounds
    delete[] block;
    block = (int *)realloc(malloc(44), 64); // where that block ended is forgotten
    cudaMemcpy(block, cells, 64, cudaMemcpyDeviceToHost);
    free(block);
    return true;
}
} // namespace copies_overrun_host_buffers
CASE(copies_overrun_host_buffers)

namespace grid_is_rounded_down {
bool run() {
    Buffer<int> cells(96);
    int fetched[96];
    fill<<<fixed ? 3 : 2, 32>>>(cells);
    cudaMemcpy(fetched, cells, sizeof fetched, cudaMemcpyDeviceToHost); // expect: uninit (warning)
    return fetched[95] == 1;
}
} // namespace grid_is_rounded_down
CASE(grid_is_rounded_down)

namespace gaps_that_are_meant {
__global__ void interior(int *cells) {
    cells[(blockIdx.x + 1) * 32 + threadIdx.x + 1] = 1;
}
__global__ void keep_odd(const int *in, int *cells) {
    if (in[threadIdx.x] % 2)
        cells[threadIdx.x] = 1;
}
bool run() {
    Buffer<int> in(8, 2), bordered(32 * 8), filtered(64);
    int fetched[32 * 8];
    interior<<<6, 30>>>(bordered);
    keep_odd<<<1, 8>>>(in, filtered);
    cudaMemcpy(fetched, filtered, 4 * 64, cudaMemcpyDeviceToHost);
    cudaMemcpy(fetched, bordered, sizeof fetched, cudaMemcpyDeviceToHost);
    return fetched[33] == 1;
}
} // namespace gaps_that_are_meant
CASE(gaps_that_are_meant)

namespace host_clears_too_little {
__global__ void sum(const int *managed, const int *uploaded, int *totals) {
    atomicAdd(totals, managed[threadIdx.x]);      // expect: uninit
    atomicAdd(totals + 1, uploaded[threadIdx.x]); // expect: uninit
}
bool run() {
    int *managed = nullptr, *pinned = nullptr;
    Buffer<int> uploaded(32), totals(2, 0);
    cudaMallocManaged(&managed, 4 * 32);
    cudaMallocHost(&pinned, 4 * 32);
    memset(managed, 0, fixed ? 4 * 32 : 32);
    memset(pinned, 0, fixed ? 4 * 32 : 32);
    cudaMemcpy(uploaded, pinned, 4 * 32, cudaMemcpyHostToDevice);
    sum<<<1, 32>>>(managed, uploaded, totals);
    return !cudaFree(managed) && !cudaFreeHost(pinned);
}
} // namespace host_clears_too_little
CASE(host_clears_too_little)

namespace registered_result_is_read_early {
bool run() {
    std::vector<int> storage(5001);
    int *result = storage.data() + 1, total = 0;
    Buffer<int> cells(5000, 1), sum(1, 0);
    Stream stream;
    cudaHostRegister(result, 4 * 5000, 0);
    cudaMemcpyAsync(result, cells, 4 * 5000, cudaMemcpyDeviceToHost, stream); // expect: race
    storage[0] = 1;
    add_up<<<1, 1, 0, stream>>>(result + 2000, sum);
    if (fixed)
        cudaStreamSynchronize(stream);
    for (int i = 0; i < 5000; i++)
        total += result[i]; // expect: race
    return !cudaHostUnregister(result) && total == 5000;
}
} // namespace registered_result_is_read_early
CASE(registered_result_is_read_early)

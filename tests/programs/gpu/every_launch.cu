// Faults that a GPU must find beyond a kernel's first few blocks and launches.
#include <atomic>
#include <cuda_fp16.h>

#include "../scheduling/common.cuh"

__device__ int own_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

namespace far_blocks {
__global__ void count(float *buckets, int n) {
    if (!threadIdx.x)
        buckets[blockIdx.x % n] += 1; // expect: race
}
bool run() {
    Buffer<float> buckets(3000, 0);
    count<<<3000, 32>>>(buckets, fixed ? 3000 : 2999);
    return true;
}
} // namespace far_blocks
CASE(far_blocks)

namespace one_block_of_many {
__global__ void reverse(int *out, int careless) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x; // expect: race
    if (blockIdx.x != careless)
        __syncthreads();
    out[own_index()] = tile[63 - threadIdx.x]; // expect: race
}
bool run() {
    Buffer<int> out(64 * 1500);
    reverse<<<1500, 64>>>(out, fixed ? -1 : 1234);
    return true;
}
} // namespace one_block_of_many
CASE(one_block_of_many)

namespace barriers_of_one_block {
__global__ void meet(int *out, int odd_one) {
    if (blockIdx.x == odd_one && threadIdx.x < 32) {
        out[own_index()] = 1;
        __syncthreads(); // expect: barrier-divergence
        out[own_index()] += 2;
    } else {
        __syncthreads(); // expect: barrier-divergence
    }
}
bool run() {
    Buffer<int> out(64 * 1500);
    meet<<<1500, 64>>>(out, fixed ? -1 : 1234);
    return true;
}
} // namespace barriers_of_one_block
CASE(barriers_of_one_block)

// The verdict of the earlier launches must not outlast the indices that it was for.
namespace indices_change_late {
__global__ void scatter(const int *places, int *out) {
    out[places[own_index()]] = own_index(); // expect: race
}
bool run() {
    std::vector<int> host(128);
    for (int i = 0; i < 128; i++)
        host[i] = 127 - i;
    Buffer<int> places(128), out(128);
    cudaMemcpy(places, host.data(), 512, cudaMemcpyHostToDevice);
    for (int step = 0; step < 80; step++) {
        if (step == 70)
            cudaMemcpy(places + 5, &host[fixed ? 5 : 100], 4, cudaMemcpyHostToDevice);
        scatter<<<4, 32>>>(places, out);
    }
    return true;
}
} // namespace indices_change_late
CASE(indices_change_late)

// By the time the host waits, later launches have overwritten what the faulty one read.
namespace nan_in_a_late_step {
__global__ void root(const float *in, __half *out) {
    out[own_index()] = __float2half(sqrtf(in[own_index()])); // expect: nan
}
__global__ void set(float *values, float value) {
    values[own_index()] = value;
}
bool run() {
    Buffer<float> in(64);
    Buffer<__half> out(64);
    for (int step = 0; step < 80; step++) {
        set<<<2, 32>>>(in, step == 70 && !fixed ? -1 : 4);
        root<<<2, 32>>>(in, out);
    }
    return true;
}
} // namespace nan_in_a_late_step
CASE(nan_in_a_late_step)

namespace nan_made_in_place {
__global__ void shrink(double *values) {
    values[own_index()] = sqrt(values[own_index()]) - 0.75; // expect: nan
}
bool run() {
    Buffer<double> values(32 * 3000, fixed ? 100 : 1);
    for (int step = 0; step < 3; step++)
        shrink<<<3000, 32>>>(values);
    return true;
}
} // namespace nan_made_in_place
CASE(nan_made_in_place)

namespace left_by_an_earlier_kernel {
__global__ void produce(int *values, int count) {
    if (own_index() < count)
        values[own_index()] = own_index();
}
__global__ void consume(const int *values, int *out) {
    out[own_index()] = 3 * values[own_index()]; // expect: uninit
}
bool run() {
    Buffer<int> values(32 * 3000), out(32 * 3000);
    produce<<<3000, 32>>>(values, 32 * 3000 - !fixed);
    consume<<<3000, 32>>>(values, out);
    return true;
}
} // namespace left_by_an_earlier_kernel
CASE(left_by_an_earlier_kernel)

namespace data_that_holds_the_pattern {
__global__ void count_up(unsigned *values) {
    values[own_index()] = 0xddb7e5c3 - 40 + own_index();
}
__global__ void set_flags(unsigned *flags) {
    flags[own_index()] |= 1;
}
__global__ void use(const unsigned *values, const unsigned *flags, unsigned *out) {
    out[own_index()] = flags[own_index()] & 1 ? 3 * values[own_index()] : 0;
}
bool run() {
    Buffer<unsigned> values(64), flags(64), out(64);
    count_up<<<2, 32>>>(values);
    set_flags<<<2, 32>>>(flags);
    use<<<2, 32>>>(values, flags, out);
    return out.at(40) == 3 * 0xddb7e5c3;
}
} // namespace data_that_holds_the_pattern
CASE(data_that_holds_the_pattern)

namespace tail_not_computed {
__global__ void squares(float *out) {
    out[own_index()] = float(own_index()) * own_index();
}
bool run() {
    std::vector<float> host(fixed ? 768 : 1000);
    Buffer<float> out(1000);
    squares<<<3, 256>>>(out);
    cudaMemcpy(host.data(), out, 4 * host.size(), cudaMemcpyDefault); // expect: uninit (warning)
    return host[3] == 9;
}
} // namespace tail_not_computed
CASE(tail_not_computed)

namespace interleaved_streams {
__global__ void even(int *words) {
    words[2 * own_index()] = own_index(); // expect: race
}
__global__ void odd(int *words, int stride) {
    words[stride * own_index() + 1] = -own_index(); // expect: race
}
bool run() {
    Buffer<int> words(3 * 32 * 3000);
    Stream first, second;
    even<<<3000, 32, 0, first>>>(words);
    odd<<<3000, 32, 0, second>>>(words, fixed ? 2 : 3);
    return true;
}
} // namespace interleaved_streams
CASE(interleaved_streams)

namespace columns_of_two_streams {
__global__ void left(int *rows) {
    rows[64 * blockIdx.x + threadIdx.x] = own_index(); // expect: race
}
bool run() {
    Buffer<int> rows(64 * 50);
    Stream first, second;
    left<<<50, 32, 0, first>>>(rows);
    cudaMemset2DAsync(rows + (fixed ? 32 : 31), 256, 0, 128, 50, second); // expect: race
    return true;
}
} // namespace columns_of_two_streams
CASE(columns_of_two_streams)

namespace queue_of_two_streams {
__global__ void append(int *queue, int *length, int item) {
    queue[atomicAdd(length, 1)] = item + threadIdx.x;
}
bool run() {
    Buffer<int> queue(64), length(1, 0);
    Stream first, second;
    append<<<1, 32, 0, first>>>(queue, length, 0);
    append<<<1, 32, 0, second>>>(queue, length, 100);
    cudaDeviceSynchronize();
    return length.at(0) == 64;
}
} // namespace queue_of_two_streams
CASE(queue_of_two_streams)

namespace host_told_by_a_callback {
std::atomic<bool> is_done;
__global__ void produce(int *words) {
    words[threadIdx.x] = threadIdx.x; // expect: race
}
__global__ void consume(const int *words, int *out) {
    out[threadIdx.x] = words[threadIdx.x]; // expect: race
}
bool run() {
    Buffer<int> words(32), out(32);
    Stream first, second;
    produce<<<1, 32, 0, first>>>(words);
    cudaLaunchHostFunc(
        first, [](void *) { is_done = true; }, nullptr);
    while (fixed && !is_done)
        continue;
    consume<<<1, 32, 0, second>>>(words, out);
    return true;
}
} // namespace host_told_by_a_callback
CASE(host_told_by_a_callback)

namespace branches_of_a_graph {
__global__ void produce(int *words) {
    words[threadIdx.x] = threadIdx.x; // expect: race
}
__global__ void consume(const int *words, int *out) {
    out[threadIdx.x] = words[threadIdx.x]; // expect: race
}
void follow(cudaStream_t later, cudaStream_t earlier) {
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event);
    cudaEventDestroy(event);
}
bool run() {
    Buffer<int> words(32, 0), out(32), other(32);
    Stream main, side;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal);
    follow(side, main);
    produce<<<1, 32, 0, main>>>(words);
    if (fixed)
        follow(side, main);
    produce<<<1, 32, 0, main>>>(other);
    consume<<<1, 32, 0, side>>>(words, out);
    follow(main, side);
    cudaStreamEndCapture(main, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, main);
    cudaGraphLaunch(executable, side);
    cudaDeviceSynchronize();
    return !cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph);
}
} // namespace branches_of_a_graph
CASE(branches_of_a_graph)

namespace download_read_too_soon {
bool run() {
    Buffer<int> words(4096, 7);
    Stream stream;
    int *pinned;
    cudaMallocHost(&pinned, 4 * 4096);
    cudaMemcpyAsync(pinned, words, 4 * 4096, cudaMemcpyDefault, stream); // expect: race
    if (fixed)
        cudaStreamSynchronize(stream);
    int middle = *(volatile int *)&pinned[2048]; // expect: race
    return !cudaFreeHost(pinned) && (middle == 7 || !fixed);
}
} // namespace download_read_too_soon
CASE(download_read_too_soon)

namespace staging_refilled_too_soon {
bool run() {
    Buffer<int> words(4096);
    Stream stream;
    volatile int *pinned;
    cudaMallocHost((void **)&pinned, 8 * 4096);
    memset((void *)pinned, 0, 8 * 4096);
    cudaMemcpyAsync(words, (void *)pinned, 4 * 4096, cudaMemcpyDefault, stream); // expect: race
    pinned[fixed ? 4096 : 2048] = pinned[2000] + 1;                              // expect: race
    return !cudaFreeHost((void *)pinned);
}
} // namespace staging_refilled_too_soon
CASE(staging_refilled_too_soon)

namespace addresses_come_from_atomics {
__global__ void append(int *list, int *count) {
    list[atomicAdd(count, 1)] = threadIdx.x;
}
bool run() {
    Buffer<int> list(64, 0), count(1, 0);
    Stream one, other;
    cudaDeviceSynchronize();
    append<<<1, 32, 0, one>>>(list, count);
    append<<<1, 32, 0, other>>>(list, count);
    return !cudaDeviceSynchronize() && count.at(0) == 64;
}
} // namespace addresses_come_from_atomics
CASE(addresses_come_from_atomics)

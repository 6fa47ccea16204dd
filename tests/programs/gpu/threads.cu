// Host threads that use one device at once. See cases/case.cuh.
#include "../cases/case.cuh"

#include <algorithm>
#include <atomic>
#include <thread>

constexpr int THREADS = 6, ROUNDS = 40;

// Whether each thread's every round gave true.
template <class Round> bool in_threads(Round round) {
    std::atomic<bool> is_right{true};
    std::vector<std::thread> threads;
    for (int thread = 0; thread < THREADS; thread++)
        threads.emplace_back([&, thread] {
            cudaStream_t stream;
            cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
            for (int number = 1; number <= ROUNDS; number++)
                if (!round(stream, number, !fixed && thread == 3 && number == 2))
                    is_right = false;
            cudaStreamSynchronize(stream);
            cudaStreamDestroy(stream);
            // Driver 580 can hang, without warpcheck too, as a thread exits with a pool's work
            // pending.
            cudaStreamSynchronize(cudaStreamPerThread);
        });
    for (std::thread &thread : threads)
        thread.join();
    return is_right;
}

namespace pools_and_managed_variables {
__managed__ int total;
__global__ void add(const int *values, int count) {
    atomicAdd(&total, values[count - 1]); // expect: out-of-bounds
}
bool round(cudaStream_t, int count, bool is_faulty) {
    int *values;
    std::vector<int> ones(count, 1);
    cudaMallocAsync(&values, count * sizeof(int), cudaStreamPerThread);
    cudaMemcpyAsync(values, ones.data(), count * sizeof(int), cudaMemcpyDefault,
                    cudaStreamPerThread);
    add<<<1, 1, 0, cudaStreamPerThread>>>(values, count + is_faulty);
    return !cudaFreeAsync(values, cudaStreamPerThread);
}
bool run() {
    return in_threads(round) && !cudaDeviceSynchronize() && total == THREADS * ROUNDS;
}
} // namespace pools_and_managed_variables
CASE(pools_and_managed_variables)

namespace filtered_launches {
__global__ void reverse(int *values, bool waits) {
    __shared__ int tile[64];
    tile[threadIdx.x] = values[blockIdx.x * 64 + threadIdx.x] + 1; // expect: race
    if (waits)
        __syncthreads();
    values[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x]; // expect: race
}
bool round(cudaStream_t stream, int number, bool is_faulty) {
    int blocks = 1 + number % 4, *pinned;
    Buffer<int> values(blocks * 64);
    cudaMallocHost(&pinned, 4096);
    cudaMemsetAsync(values, 0, values.size * sizeof(int), stream);
    reverse<<<blocks, 64, 0, stream>>>(values, !is_faulty);
    cudaMemcpyAsync(pinned, values, values.size * sizeof(int), cudaMemcpyDefault, stream);
    cudaStreamSynchronize(stream);
    bool is_right = std::count(pinned, pinned + values.size, 1) == blocks * 64;
    return !cudaFreeHost(pinned) && is_right;
}
bool run() {
    return in_threads(round);
}
} // namespace filtered_launches
CASE(filtered_launches)

namespace events_and_callbacks {
__global__ void count_up(int *counter) {
    ++*counter;
}
bool round(cudaStream_t stream, int, bool) {
    int *counter, result = 0;
    std::atomic<int> calls{0};
    cudaStream_t side;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaMallocAsync(&counter, sizeof *counter, stream);
    cudaMemsetAsync(counter, 0, sizeof *counter, stream);
    count_up<<<1, 1, 0, stream>>>(counter);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(side, event);
    count_up<<<1, 1, 0, side>>>(counter);
    cudaLaunchHostFunc(
        side, [](void *calls) { ++*(std::atomic<int> *)calls; }, &calls);
    cudaMemcpyAsync(&result, counter, sizeof result, cudaMemcpyDefault, side);
    cudaFreeAsync(counter, side);
    cudaStreamSynchronize(side);
    return !cudaEventDestroy(event) && !cudaStreamDestroy(side) && result == 2 && calls == 1;
}
bool run() {
    return in_threads(round);
}
} // namespace events_and_callbacks
CASE(events_and_callbacks)

namespace graphs {
__global__ void mark(int *cells, int index) {
    cells[index] = 7; // expect: out-of-bounds
}
bool round(cudaStream_t stream, int count, bool is_faulty) {
    int *cells, last = 0;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaMallocAsync(&cells, count * sizeof *cells, stream);
    cudaMemsetAsync(cells, 0, count * sizeof *cells, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    mark<<<1, 1, 0, stream>>>(cells, count - 1 + is_faulty);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    cudaMemcpyAsync(&last, cells + count - 1, sizeof last, cudaMemcpyDefault, stream);
    cudaFreeAsync(cells, stream);
    cudaStreamSynchronize(stream);
    return !cudaGraphExecDestroy(executable) && !cudaGraphDestroy(graph) && last == 7;
}
bool run() {
    return in_threads(round);
}
} // namespace graphs
CASE(graphs)

// Kernels and streams that wait for the host, or for each other.
#include "common.cuh"

#include <atomic>
#include <cuda.h>
#include <poll.h>
#include <thread>
#include <unistd.h>

__global__ void bump(int *cell) {
    ++*cell;
}

// Loading a kernel at its first launch would wait for those that are running.
template <class... Kernel> void preload(Kernel... kernels) {
    cudaFuncAttributes unused;
    (cudaFuncGetAttributes(&unused, kernels), ...);
}

namespace host_opens_the_gate {
__global__ void gate(volatile int *flag) {
    while (!*flag) // expect: deadlock
        continue;
}
bool run() {
    Buffer<int> cell(1, 0);
    Pinned flag(1);
    Stream stream;
    int seed = 40;
    preload(bump);
    gate<<<40, 64, 0, stream>>>(flag);
    cudaMemcpyAsync(cell, &seed, 4, cudaMemcpyHostToDevice, stream);
    seed = 0;
    bump<<<1, 1, 0, stream>>>(cell);
    bool is_held = cudaStreamQuery(stream) == cudaErrorNotReady && cell.at(0) == 0;
    if (fixed)
        flag[0] = 1;
    cudaStreamSynchronize(stream);
    return is_held && cell.at(0) == 41;
}
} // namespace host_opens_the_gate
CASE(host_opens_the_gate)

namespace server_answers_the_host {
__global__ void serve(volatile int *box, int *beats) {
    for (int round = 1; round <= 20; round++) {
        while (box[0] != round)
            ++*(volatile int *)beats;
        box[2] = box[1] * 2;
        __threadfence_system();
        box[3] = round;
    }
}
bool run() {
    Buffer<int> beats(1, 0);
    Pinned box(4);
    int sum = 0;
    serve<<<1, 1>>>(box, beats);
    for (int round = 1; round <= 20; round++) {
        box[1] = round;
        box[0] = round;
        while (box[3] != round)
            continue;
        sum += box[2];
    }
    return sum == 420;
}
} // namespace server_answers_the_host
CASE(server_answers_the_host)

namespace wait_with_a_timeout {
__global__ void gate(volatile int *flag, long long patience, int *opened) {
    for (long long start = clock64(); !*flag && clock64() - start < patience;)
        continue;
    *opened = *flag;
}
bool run() {
    Buffer<int> opened(2);
    Pinned flag(1);
    gate<<<1, 1>>>(flag, 5000000, opened);
    cudaDeviceSynchronize();
    gate<<<1, 1>>>(flag, 10000000000, opened + 1);
    std::thread late([&] { usleep(100000), flag[0] = 1; });
    cudaDeviceSynchronize();
    late.join();
    return opened.at(0) == 0 && opened.at(1) == 1;
}
} // namespace wait_with_a_timeout
CASE(wait_with_a_timeout)

namespace consumer_starts_first {
__global__ void consume(volatile int *flag, const int *message, int *result) {
    while (!*flag)
        continue;
    __threadfence();
    *result = *message; // expect: race
}
__global__ void produce(int *flag, int *message) {
    *message = 6; // expect: race
    if (fixed)
        __threadfence();
    atomicExch(flag, 1);
}
bool run() {
    Buffer<int> cells(6, 0);
    Stream first, second;
    preload(produce, consume);
    consume<<<1, 1, 0, first>>>(cells, cells + 1, cells + 2);
    produce<<<1, 1, 0, second>>>(cells, cells + 1);
    produce<<<1, 1, 0, second>>>(cells + 3, cells + 4);
    consume<<<1, 1, 0, first>>>(cells + 3, cells + 4, cells + 5);
    cudaDeviceSynchronize();
    return cells.at(2) == 6 && cells.at(5) == 6;
}
} // namespace consumer_starts_first
CASE(consumer_starts_first)

namespace kernels_take_turns {
__global__ void play(int *ball, int side, int *score) {
    __shared__ int mine[64];
    for (int turn = side; turn < 40; turn += 2) {
        mine[threadIdx.x] = turn;
        while (!threadIdx.x && atomicAdd(ball, 0) != turn) // expect: deadlock
            continue;
        __syncthreads(); // expect: deadlock
        score[threadIdx.x] += mine[63 - threadIdx.x];
        __threadfence();
        __syncthreads();
        if (!threadIdx.x)
            atomicExch(ball, turn + 1);
    }
}
bool run() {
    Buffer<int> ball(1, 0), score(64, 0);
    Stream first, second;
    play<<<1, 64, 0, first>>>(ball, 0, score);
    play<<<1, 64, 0, fixed ? second : first>>>(ball, 1, score);
    cudaDeviceSynchronize();
    return score.at(63) == 780;
}
} // namespace kernels_take_turns
CASE(kernels_take_turns)

namespace copy_raises_the_flag {
__global__ void gate(volatile int *flag) {
    while (!*flag)
        continue;
}
bool run() {
    Buffer<int> flag(1, 0), cell(1, 0);
    Stream gated, feeder;
    int one = 1;
    preload(bump);
    gate<<<1, 1, 0, gated>>>(flag);
    bump<<<1, 1, 0, gated>>>(cell);
    bump<<<1, 1, 0, feeder>>>(cell);
    cudaMemcpyAsync(flag, &one, 4, cudaMemcpyHostToDevice, feeder);
    cudaStreamSynchronize(gated);
    return cell.at(0) == 2;
}
} // namespace copy_raises_the_flag
CASE(copy_raises_the_flag)

namespace stream_waits_for_a_value {
bool run() {
    Buffer<int> flag(1, 0), cell(1, 0);
    Pinned done(1);
    Stream waiter, writer;
    bump<<<1, 1>>>(Buffer<int>(1, 0)); // which loads it, in its checked form too
    CUdeviceptr word = (CUdeviceptr)flag.data;
    cuStreamWaitValue32(waiter, word, 5, CU_STREAM_WAIT_VALUE_GEQ); // expect: deadlock
    bump<<<1, 1, 0, waiter>>>(cell);
    cuStreamWriteValue32(waiter, (CUdeviceptr)done.data, 1, 0);
    bump<<<1, 1, 0, writer>>>(cell);
    cuStreamWriteValue32(writer, word, fixed ? 6 : 4, 0);
    if (!fixed)
        cudaStreamSynchronize(waiter);
    while (fixed && !done[0])
        continue;
    return cell.at(0) == 2;
}
} // namespace stream_waits_for_a_value
CASE(stream_waits_for_a_value)

namespace host_function_waits_for_its_caller {
struct Job {
    std::atomic<bool> may_go;
    int *cell, seen;
};
bool run() {
    Job job = {};
    Stream stream;
    cudaMallocManaged(&job.cell, 4);
    *job.cell = 1;
    bump<<<1, 1, 0, stream>>>(job.cell);
    auto triple = [](void *data) {
        Job *job = (Job *)data;
        while (!job->may_go)
            usleep(1000);
        *job->cell *= 3;
    };
    auto look = [](cudaStream_t, cudaError_t status, void *data) {
        ((Job *)data)->seen = status ? -1 : *((Job *)data)->cell;
    };
    cudaLaunchHostFunc(stream, triple, &job);
    bump<<<1, 1, 0, stream>>>(job.cell);
    cudaStreamAddCallback(stream, look, &job, 0);
    job.may_go = true;
    cudaStreamSynchronize(stream);
    cudaFree(job.cell);
    return job.seen == 7;
}
} // namespace host_function_waits_for_its_caller
CASE(host_function_waits_for_its_caller)

namespace slow_thread_opens_the_gate {
bool run() {
    Pinned flag(1);
    host_opens_the_gate::gate<<<1, 1>>>(flag);
    // In poll it looks idle, as it does while it waits for one of the engine's locks.
    std::thread opener([&] { sleep(11), poll(nullptr, 0, 200), flag[0] = 1; });
    bool has_ended = cudaDeviceSynchronize() == cudaSuccess;
    opener.join();
    return has_ended;
}
} // namespace slow_thread_opens_the_gate
static const Case slow("slow", slow_thread_opens_the_gate::run); // run once

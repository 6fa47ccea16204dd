#include "../scheduling/common.cuh"

#include <fcntl.h>
#include <unistd.h>

namespace default_stream_orders_only_blocking_streams {
__global__ void bump(int *cells) {
    cells[threadIdx.x]++; // expect: race
}
bool run() {
    Buffer<int> cells(32);
    Stream stream(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
    cudaMemset(cells, 0, 128); // expect: race
    bump<<<1, 32, 0, stream>>>(cells);
    cudaStreamSynchronize(stream);
    return cells.at(31) == 1;
}
} // namespace default_stream_orders_only_blocking_streams
CASE(default_stream_orders_only_blocking_streams)

namespace copy_back_in_another_stream {
__global__ void fill(int *cells) {
    cells[threadIdx.x] = 5; // expect: race
}
bool run() {
    Buffer<int> cells(32, 0);
    Stream work, copies;
    cudaEvent_t done;
    int last = 0;
    cudaEventCreate(&done);
    cudaEventRecord(done, work);
    fill<<<1, 32, 0, work>>>(cells);
    if (fixed)
        cudaEventRecord(done, work);
    cudaStreamWaitEvent(copies, done);
    cudaMemcpyAsync(&last, cells + 31, 4, cudaMemcpyDeviceToHost, copies); // expect: race
    cudaStreamSynchronize(copies);
    return last == 5;
}
} // namespace copy_back_in_another_stream
CASE(copy_back_in_another_stream)

namespace interleaved_rows {
bool run() {
    Buffer<char> image(64 * 8);
    Stream left, right;
    cudaMemset2DAsync(image, 64, 1, fixed ? 32 : 33, 8, left); // expect: race
    cudaMemset2DAsync(image + 32, 64, 2, 32, 8, right);        // expect: race
    cudaDeviceSynchronize();
    return image.at(7 * 64 + 31) == 1 && image.at(7 * 64 + 32) == 2;
}
} // namespace interleaved_rows
CASE(interleaved_rows)

namespace free_in_another_stream {
__global__ void clear(int *cells) {
    cells[threadIdx.x] = 0; // expect: race
}
bool run() {
    Stream work, other;
    int *cells;
    cudaMallocAsync(&cells, 128, work);
    clear<<<1, 32, 0, work>>>(cells);
    cudaFreeAsync(cells, fixed ? work : other); // expect: race
    return true;
}
} // namespace free_in_another_stream
CASE(free_in_another_stream)

namespace host_reads_managed_too_soon {
struct Job {
    int input, result, unrelated;
};
__global__ void work(Job *job) {
    atomicAdd(&job->result, job->input); // expect: race
}
bool run() {
    volatile Job *job;
    cudaMallocManaged((void **)&job, sizeof *job);
    job->input = 2, job->result = 0;
    work<<<1, 4>>>((Job *)job);
    job->unrelated = job->input;
    if (fixed)
        cudaDeviceSynchronize();
    bool is_right = job->result == 8; // expect: race
    cudaFree((void *)job);
    return is_right;
}
} // namespace host_reads_managed_too_soon
CASE(host_reads_managed_too_soon)

namespace host_refills_pinned_too_soon {
bool run() {
    Buffer<char> cells(200);
    Stream stream;
    char *pinned;
    int zeros = open("/dev/zero", O_RDONLY);
    cudaMallocHost(&pinned, 200);
    pinned[0] = pinned[100] = 1;
    cudaMemcpyAsync(cells, pinned, 100, cudaMemcpyHostToDevice, stream); // expect: race
    ssize_t got = read(zeros, pinned + (fixed ? 100 : 99), 100);         // expect: race
    cudaMemcpyAsync(cells + 100, pinned + 100, 100, cudaMemcpyHostToDevice, stream);
    while (cudaStreamQuery(stream) == cudaErrorNotReady)
        continue;
    pinned[0] = 2;
    cudaFreeHost(pinned);
    return got == 100 && cells.at(0) == 1 && cells.at(100) == 0;
}
} // namespace host_refills_pinned_too_soon
CASE(host_refills_pinned_too_soon)

namespace host_polls_a_flag {
__global__ void announce(int *message, volatile int *flag) {
    *message = 6;
    __threadfence_system();
    *flag = 1;
}
bool run() {
    volatile int *cells;
    cudaMallocHost((void **)&cells, 8);
    cells[1] = 0;
    announce<<<1, 1>>>((int *)cells, cells + 1);
    while (!cells[1])
        continue;
    return cells[0] == 6 && cudaFreeHost((void *)cells) == cudaSuccess;
}
} // namespace host_polls_a_flag
CASE(host_polls_a_flag)

namespace new_stream_overwrites_an_earlier_input {
__global__ void copy(const int *from, int *to) {
    to[threadIdx.x] = from[threadIdx.x]; // expect: race
}
__global__ void clear(int *cell) {
    *cell = 0; // expect: race
}
bool run() {
    Buffer<int> input(64, 3), output(64);
    copy<<<1, 32>>>(input + 32, output + 32);
    for (int i = 0; i < 50; i++)
        copy<<<1, 32>>>(input, output);
    Stream late(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
    clear<<<1, 1, 0, late>>>(input + 40);
    return output.at(40) == 3;
}
} // namespace new_stream_overwrites_an_earlier_input
CASE(new_stream_overwrites_an_earlier_input)

namespace shared_input_is_overwritten_by_one_reader {
__global__ void copy(const int *from, int *to) {
    to[threadIdx.x] = from[threadIdx.x]; // expect: race
}
__global__ void clear(int *cells) {
    cells[threadIdx.x] = 0; // expect: race
}
bool run() {
    Buffer<int> input(32, 3), mine(32), theirs(32);
    Stream busy, other;
    copy<<<1, 30, 0, busy>>>(input, mine);
    copy<<<1, 31, 0, busy>>>(input, mine);
    copy<<<1, 32, 0, other>>>(input, theirs);
    for (int i = 0; i < 5; i++)
        copy<<<1, 32, 0, busy>>>(input, mine);
    if (fixed)
        cudaStreamSynchronize(other);
    clear<<<1, 1, 0, busy>>>(input);
    cudaDeviceSynchronize();
    return theirs.at(0) == 3;
}
} // namespace shared_input_is_overwritten_by_one_reader
CASE(shared_input_is_overwritten_by_one_reader)

namespace copy_within_the_host_is_complete_on_return {
bool run() {
    int *cells;
    Stream stream;
    cudaMallocHost(&cells, 2 * sizeof(int));
    cells[0] = 3;
    cudaMemcpyAsync(cells + 1, cells, sizeof(int), cudaMemcpyDefault, stream);
    bool is_right = cells[1] == 3;
    return !cudaFreeHost(cells) && is_right;
}
} // namespace copy_within_the_host_is_complete_on_return
CASE(copy_within_the_host_is_complete_on_return)

namespace batch_may_read_its_source_during_the_call {
bool run() {
    Buffer<int> cell(1);
    Stream stream;
    void *to = cell, *from;
    size_t size = sizeof(int), start = 0;
    cudaMallocHost(&from, size);
    *(int *)from = 1;
    cudaMemcpyAttributes how = {fixed ? cudaMemcpySrcAccessOrderDuringApiCall
                                      : cudaMemcpySrcAccessOrderStream};
    cudaMemcpyBatchAsync(&to, &from, &size, 1, &how, &start, 1, stream); // expect: race
    *(volatile int *)from = 2;                                           // expect: race
    cudaStreamSynchronize(stream);
    return !cudaFreeHost(from) && cell.at(0) == 1;
}
} // namespace batch_may_read_its_source_during_the_call
CASE(batch_may_read_its_source_during_the_call)

namespace prefetch_takes_a_turn_in_the_default_stream {
__global__ void bump(int *cell) {
    ++*cell; // expect: race
}
bool run() {
    int *cell;
    Stream first(cudaStreamDefault), second(cudaStreamDefault);
    cudaMallocManaged(&cell, sizeof(int));
    *cell = 0;
    bump<<<1, 1, 0, first>>>(cell);
    if (fixed)
        cudaMemPrefetchAsync(cell, sizeof(int), cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
    bump<<<1, 1, 0, second>>>(cell);
    bool is_right = !cudaDeviceSynchronize() && *cell == 2;
    return !cudaFree(cell) && is_right;
}
} // namespace prefetch_takes_a_turn_in_the_default_stream
CASE(prefetch_takes_a_turn_in_the_default_stream)

// Accesses that the engine and the race check handle a warp, or a batch of blocks, at a time.
#include "case.cuh"

#include <climits>

namespace index_below_the_start {
__global__ void mirror(int *out, const int *middle, int reach) {
    int i = reach - 7 * (int)threadIdx.x % 32;
    out[threadIdx.x] = middle[i]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> in(64, 5), out(32);
    mirror<<<1, 32>>>(out, in.data + 32, fixed ? -1 : -2);
    return out.at(9) == 5;
}
} // namespace index_below_the_start
CASE(index_below_the_start)

namespace index_wraps_in_bytes {
__global__ void pick(int *out, const int *in, unsigned leap) {
    unsigned i = threadIdx.x + (threadIdx.x == 7 ? leap : 0);
    out[threadIdx.x] = in[i]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> in(64, 5), out(32);
    pick<<<1, 32>>>(out, in, fixed ? 1 : 1U << 30);
    return out.at(7) == 5;
}
} // namespace index_wraps_in_bytes
CASE(index_wraps_in_bytes)

namespace index_wraps_within_a_warp {
__global__ void fill(int *cells, unsigned first) {
    cells[first + threadIdx.x] = 1; // expect: out-of-bounds
}
bool run() {
    Buffer<int> cells(64, 0);
    fill<<<1, 32>>>(cells.data + 16, fixed ? 0 : UINT_MAX - 3);
    return cells.at(16) == 1;
}
} // namespace index_wraps_within_a_warp
CASE(index_wraps_within_a_warp)

namespace index_changes_before_the_access {
__global__ void mark(int *cells, int index) {
    asm volatile("{ .reg .b32 i; .reg .b64 bytes, at; mov.b32 i, %1; mul.wide.s32 bytes, i, 4;"
                 "add.s64 at, %0, bytes; add.s32 i, i, 1; st.u32 [at], i; }" ::"l"(cells),
                 "r"(index)
                 : "memory");
}
bool run() {
    Buffer<int> cells(4, 0);
    mark<<<1, 32>>>(cells, 3);
    return cells.at(3) == 4;
}
} // namespace index_changes_before_the_access
CASE(index_changes_before_the_access)

namespace update_in_place_by_the_last_block {
enum { COUNT = 1 << 16 };
__global__ void scale(float *values, int stray) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = values[i == COUNT - 1 ? stray : i]; // expect: race
    values[i] = 2 * value;                            // expect: race
}
bool run() {
    Buffer<float> values(COUNT, 1);
    scale<<<COUNT / 256, 256>>>(values, fixed ? COUNT - 1 : 1000);
    return values.at(1000) == 2;
}
} // namespace update_in_place_by_the_last_block
CASE(update_in_place_by_the_last_block)

namespace table_written_after_many_reads {
enum { COUNT = 1 << 16, ENTRIES = 500 };
__global__ void look_up(int *out, int *table, int spoiled) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = table[i * 37 % ENTRIES]; // expect: race
    if (i == COUNT - 1)
        table[spoiled] = i; // expect: race
}
bool run() {
    Buffer<int> table(ENTRIES + 1, 3), out(COUNT);
    look_up<<<COUNT / 256, 256>>>(out, table, fixed ? ENTRIES : 77);
    return out.at(0) == 3;
}
} // namespace table_written_after_many_reads
CASE(table_written_after_many_reads)

namespace table_overwritten_from_another_stream {
enum { COUNT = 1 << 16, ENTRIES = 500 };
__global__ void look_up(int *out, const int *table) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = table[i == COUNT - 1 ? ENTRIES : i * 37 % ENTRIES]; // expect: race
}
bool run() {
    Buffer<int> table(ENTRIES + 2, 3), out(COUNT);
    cudaStream_t reader, writer;
    cudaStreamCreate(&reader);
    cudaStreamCreate(&writer);
    for (int round = 0; round < 5; round++)
        look_up<<<COUNT / 256, 256, 0, reader>>>(out, table);
    cudaMemsetAsync(table.data + ENTRIES + fixed, 0, sizeof(int), writer); // expect: race
    cudaStreamDestroy(reader);
    cudaStreamDestroy(writer);
    return out.at(0) == 3;
}
} // namespace table_overwritten_from_another_stream
CASE(table_overwritten_from_another_stream)

namespace warps_update_one_word_together {
enum { COUNT = 1 << 15 };
__global__ void enrol(int *next, int *seats, float *sum, unsigned long long *highest) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 4) {
        atomicAdd(&seats[atomicAdd(next, 1)], 1);
        atomicAdd(sum, 2);
        atomicMax(highest, i);
    }
}
bool run() {
    const int enrolled = COUNT / 4 * 3;
    Buffer<int> next(1, 0), seats(enrolled, 0);
    Buffer<float> sum(1, 0);
    Buffer<unsigned long long> highest(1, 0);
    enrol<<<COUNT / 128, 128>>>(next, seats, sum, highest);
    std::vector<int> taken(enrolled);
    cudaMemcpy(taken.data(), seats, sizeof(int) * enrolled, cudaMemcpyDeviceToHost);
    return taken == std::vector<int>(enrolled, 1) && sum.at(0) == 2 * enrolled &&
           highest.at(0) == COUNT - 1;
}
} // namespace warps_update_one_word_together
CASE(warps_update_one_word_together)

// Workers have taken blocks in batches by the time that some start to wait, for earlier and later.
namespace late_blocks_wait_for_each_other {
enum { BLOCKS = 2000, FIRST = 1000, WAITERS = 100 };
__global__ void meet(int *arrived, int *done) {
    if (threadIdx.x)
        return;
    if (blockIdx.x - FIRST < WAITERS) {
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < WAITERS)
            continue;
    }
    atomicAdd(done, 1);
}
bool run() {
    Buffer<int> arrived(1, 0), done(1, 0);
    meet<<<BLOCKS, 32>>>(arrived, done);
    return done.at(0) == BLOCKS;
}
} // namespace late_blocks_wait_for_each_other
CASE(late_blocks_wait_for_each_other)

// Parking must keep the blocks that a worker has claimed and not started.
namespace late_block_waits_for_the_host {
enum { BLOCKS = 2000, WAITER = 1000 };
__global__ void work(volatile int *go, int *done) {
    while (blockIdx.x >= WAITER && !*go)
        continue;
    if (!threadIdx.x)
        atomicAdd(done, 1);
}
bool run() {
    int *go;
    cudaMallocHost(&go, sizeof *go);
    *go = 0;
    Buffer<int> done(1, 0);
    work<<<BLOCKS, 32>>>(go, done);
    *(volatile int *)go = 1;
    bool is_right = done.at(0) == BLOCKS;
    cudaFreeHost(go);
    return is_right;
}
} // namespace late_block_waits_for_the_host
CASE(late_block_waits_for_the_host)

namespace one_lane_raises_the_flag_differently {
__global__ void raise(int *flag, const int *values) {
    if (threadIdx.x % 3)
        *flag = fixed ? *values : values[threadIdx.x == 20]; // expect: race
}
bool run() {
    Buffer<int> flag(1, 0), values(2, 1);
    if (!fixed)
        cudaMemset(values + 1, 0, sizeof(int));
    raise<<<1, 32>>>(flag, values);
    return flag.at(0) == 1;
}
} // namespace one_lane_raises_the_flag_differently
CASE(one_lane_raises_the_flag_differently)

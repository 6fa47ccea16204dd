#include "case.cuh"

#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_pipeline.h>

namespace neighbouring_bytes {
__global__ void mark(char *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    cells[fixed || i != 33 ? i : 32] = char(i); // expect: race
}
bool run() {
    Buffer<char> cells(66, 0);
    mark<<<2, 33>>>(cells);
    return cells.at(33) == 33;
}
} // namespace neighbouring_bytes
CASE(neighbouring_bytes)

namespace write_after_read {
__global__ void rotate(int *out) {
    __shared__ int ring[64];
    ring[threadIdx.x] = threadIdx.x;
    for (int step = 0; step < 3; step++) {
        __syncthreads();
        int next = ring[(threadIdx.x + 32) % 64]; // expect: race
        if (fixed)
            __syncthreads();
        ring[threadIdx.x] = next + 1; // expect: race
    }
    out[threadIdx.x] = ring[threadIdx.x];
}
bool run() {
    Buffer<int> out(64);
    rotate<<<1, 64>>>(out);
    return out.at(0) == 35;
}
} // namespace write_after_read
CASE(write_after_read)

namespace shuffle_is_no_barrier {
__global__ void pass(int *out) {
    __shared__ int note;
    if (threadIdx.x == 0)
        note = out[0]; // expect: race
    int other = __shfl_xor_sync(~0U, threadIdx.x, 1);
    if (fixed)
        __syncwarp();
    if (threadIdx.x == 5)
        out[1] = note + other; // expect: race
}
bool run() {
    Buffer<int> out(2, 3);
    pass<<<1, 32>>>(out);
    return out.at(1) == 7;
}
} // namespace shuffle_is_no_barrier
CASE(shuffle_is_no_barrier)

namespace block_scope_atomic {
__global__ void count(int *total) {
    fixed ? atomicAdd(total, 1) : atomicAdd_block(total, 1); // expect: race
}
bool run() {
    Buffer<int> total(1, 0);
    count<<<2, 32>>>(total);
    return total.at(0) == 64;
}
} // namespace block_scope_atomic
CASE(block_scope_atomic)

namespace atomic_and_plain_read {
__global__ void sum(int *out) {
    __shared__ int total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    atomicAdd(&total, 1); // expect: race
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 0)
        *out = total; // expect: race
}
bool run() {
    Buffer<int> out(1);
    sum<<<1, 64>>>(out);
    return out.at(0) == 64;
}
} // namespace atomic_and_plain_read
CASE(atomic_and_plain_read)

namespace lock_with_block_fence {
__global__ void enter(int *lock, int *total) {
    if (threadIdx.x % 16)
        return;
    while (atomicCAS(lock, 0, 1))
        continue;
    __threadfence();
    *total += 1; // expect: race
    fixed ? __threadfence() : __threadfence_block();
    atomicExch(lock, 0);
}
bool run() {
    Buffer<int> lock(1, 0), total(1, 0);
    enter<<<100, 128>>>(lock, total);
    return total.at(0) == 800;
}
} // namespace lock_with_block_fence
CASE(lock_with_block_fence)

namespace relaxed_message {
__global__ void exchange(int *message, int *flag, int *out) {
    cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
    if (blockIdx.x == 1) {
        *message = 42; // expect: race
        ready.store(1, fixed ? cuda::memory_order_release : cuda::memory_order_relaxed);
        return;
    }
    while (!ready.load(cuda::memory_order_acquire))
        continue;
    *out = *message; // expect: race
}
bool run() {
    Buffer<int> message(1, 0), flag(1, 0), out(1);
    exchange<<<2, 1>>>(message, flag, out);
    return out.at(0) == 42;
}
} // namespace relaxed_message
CASE(relaxed_message)

namespace fence_then_barrier_then_ticket {
__global__ void last_sums(int *cells, unsigned *tickets, int *out) {
    __shared__ bool is_last;
    cells[blockIdx.x * blockDim.x + threadIdx.x] = 1; // expect: race
    if (fixed)
        __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
    __syncthreads();
    for (int block = 0; is_last && block < gridDim.x; block++)
        atomicAdd(out, cells[block * blockDim.x + threadIdx.x]); // expect: race
    if (is_last && threadIdx.x == 0)
        *tickets = 0;
}
bool run() {
    Buffer<int> cells(200 * 64, 0), out(1, 0);
    Buffer<unsigned> tickets(1, 0);
    last_sums<<<200, 64>>>(cells, tickets, out);
    return out.at(0) == 200 * 64;
}
} // namespace fence_then_barrier_then_ticket
CASE(fence_then_barrier_then_ticket)

namespace compare_and_swap_loop {
__global__ void multiply(double *product) {
    auto *bits = (unsigned long long *)product;
    unsigned long long old = *bits, assumed;
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __double_as_longlong(2 * __longlong_as_double(assumed)));
    } while (old != assumed);
}
bool run() {
    Buffer<double> product(1, 1);
    multiply<<<2, 40>>>(product);
    return product.at(0) == 0x1p80;
}
} // namespace compare_and_swap_loop
CASE(compare_and_swap_loop)

namespace same_value_and_polled_shared_flag {
__global__ void relay(int *found, int *out) {
    __shared__ volatile int flag;
    __shared__ int message;
    *found = 1;
    if (threadIdx.x == 0)
        flag = 0;
    __syncthreads();
    if (threadIdx.x == 40) {
        message = 9 * gridDim.x; // expect: race
        if (fixed)
            __threadfence_block();
        flag = 1;
    } else if (threadIdx.x == 0) {
        while (!flag)
            continue;
        __threadfence_block();
        *out = message; // expect: race
    }
}
bool run() {
    Buffer<int> found(1, 0), out(1);
    relay<<<1, 64>>>(found, out);
    return out.at(0) == 9;
}
} // namespace same_value_and_polled_shared_flag
CASE(same_value_and_polled_shared_flag)

namespace named_barrier {
__global__ void hand_over(int *out) {
    __shared__ int slot[32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (warp == 0) {
        slot[lane] = lane; // expect: race
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (warp == 1) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    if (warp == (fixed ? 1 : 2))
        out[lane] = slot[31 - lane]; // expect: race
}
bool run() {
    Buffer<int> out(32);
    hand_over<<<1, 96>>>(out);
    return out.at(0) == 31;
}
} // namespace named_barrier
CASE(named_barrier)

namespace async_copy_group {
__global__ void stage(const int4 *in, int *out) {
    __shared__ int4 tiles[2][32];
    __pipeline_memcpy_async(&tiles[0][threadIdx.x], in, 16, 4);
    __pipeline_commit();
    __pipeline_memcpy_async(&tiles[1][threadIdx.x], in, 16); // expect: race
    __pipeline_commit();
    __pipeline_wait_prior(1);
    out[threadIdx.x] = tiles[0][threadIdx.x].z + tiles[0][threadIdx.x].w;
    if (fixed)
        __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] += tiles[1][31 - threadIdx.x].w; // expect: race
}
bool run() {
    Buffer<int4> in(1, {1, 2, 3, 40});
    Buffer<int> out(32);
    stage<<<1, 32>>>(in, out);
    return out.at(5) == 43;
}
} // namespace async_copy_group
CASE(async_copy_group)

namespace async_copy_barrier {
__global__ void stage(const int *in, int *out) {
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    __shared__ int tile[64];
    if (threadIdx.x == 0)
        init(&ready, blockDim.x);
    __syncthreads();
    for (int round = 0; round < 3; round++) {
        cuda::aligned_size_t<4> size(4);
        cuda::memcpy_async(&tile[threadIdx.x], in, size, ready); // expect: race
        auto token = ready.arrive();
        if (fixed)
            ready.wait(std::move(token));
        out[threadIdx.x] += tile[63 - threadIdx.x]; // expect: race
        if (!fixed)
            ready.wait(std::move(token));
        ready.arrive_and_wait();
    }
} // also: uninit
bool run() {
    Buffer<int> in(1, 7), out(64, 0);
    stage<<<1, 64>>>(in, out);
    return out.at(63) == 21;
}
} // namespace async_copy_barrier
CASE(async_copy_barrier)

namespace one_write_among_many_reads {
__global__ void sum(int *table, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = table[i * 7 % 4096]; // expect: race
    if (i == 65535)
        table[fixed ? 4096 : 4095] = 2; // expect: race
}
bool run() {
    Buffer<int> table(4097, 1), out(65536);
    sum<<<256, 256>>>(table, out);
    return out.at(65535) == 1;
}
} // namespace one_write_among_many_reads
CASE(one_write_among_many_reads)

namespace one_byte_is_written_twice {
__global__ void scatter(char *out, int last) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i == 65535 ? last : i] = char(i >> 9); // expect: race
}
bool run() {
    Buffer<char> out(65536);
    scatter<<<256, 256>>>(out, 65535);
    scatter<<<256, 256>>>(out, fixed ? 65535 : 77);
    return out.at(65535) == 127;
}
} // namespace one_byte_is_written_twice
CASE(one_byte_is_written_twice)

namespace shared_write_after_a_long_run_of_reads {
__global__ void sum(int *out, int rounds) {
    __shared__ int table[64];
    table[threadIdx.x] = 1;
    __syncthreads();
    int total = table[63 - threadIdx.x]; // expect: race
    for (int i = 0; i < rounds; i++)
        total += table[1 + (threadIdx.x + i) % 8];
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 40)
        table[40] = total; // expect: race
    __syncthreads();
    out[threadIdx.x] = total + table[40];
}
bool run() {
    Buffer<int> out(64);
    sum<<<1, 64>>>(out, 5000);
    return out.at(0) == 10002;
}
} // namespace shared_write_after_a_long_run_of_reads
CASE(shared_write_after_a_long_run_of_reads)

namespace counts_are_read_too_soon {
__global__ void count(int *bins, int *out) {
    __shared__ int local[4];
    if (threadIdx.x < 4)
        local[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&local[threadIdx.x % 4], 1); // expect: race
    if (fixed)
        __syncthreads();
    if (threadIdx.x >= 252)
        atomicAdd(&bins[threadIdx.x % 4], local[threadIdx.x % 4]); // expect: race
    if (!fixed && blockIdx.x == 63 && threadIdx.x == 255)
        *out = bins[0]; // expect: race
}
bool run() {
    Buffer<int> bins(4, 0), out(1);
    count<<<64, 256>>>(bins, out);
    return bins.at(3) == 64 * 64;
}
} // namespace counts_are_read_too_soon
CASE(counts_are_read_too_soon)

// In the next cases a word is read more often than it can remember, and then written. The one read
// that the write does not follow must be among those kept.
#define LOOK(word)                                                             \
    ({                                                                         \
        int value;                                                             \
        asm volatile("ld.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory"); \
        value;                                                                 \
    })

namespace last_read_is_after_the_barrier {
__global__ void update(int *word, int *out) {
    int total = LOOK(word);
    __syncthreads();
    if (threadIdx.x == 40)
        total += LOOK(word); // expect: race
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 70)
        *word = 2; // expect: race
    out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> word(1, 1), out(128);
    update<<<1, 128>>>(word, out);
    return out.at(40) == 2;
}
} // namespace last_read_is_after_the_barrier
CASE(last_read_is_after_the_barrier)

namespace one_read_among_the_writers_own {
__global__ void update(int *word, int *out) {
    int total = 0;
    for (int turn = 0; turn < 4; turn++)
        if (threadIdx.x == (turn == 2))
            total += LOOK(word); // expect: race
    if (fixed)
        __syncwarp();
    if (threadIdx.x == 0)
        *word = 2; // expect: race
    out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> word(1, 1), out(32);
    update<<<1, 32>>>(word, out);
    return out.at(0) == 3;
}
} // namespace one_read_among_the_writers_own
CASE(one_read_among_the_writers_own)

namespace shared_read_after_lanes_have_met {
__global__ void update(int *out) {
    __shared__ int word;
    if (threadIdx.x == 0)
        word = 1;
    __syncthreads();
    int total = LOOK(&word);
    __syncwarp();
    if (threadIdx.x == 3 || threadIdx.x == 4)
        total += LOOK(&word); // expect: race
    if (fixed)
        __syncwarp();
    if (threadIdx.x == 4)
        word = 2; // expect: race
    out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> out(32);
    update<<<1, 32>>>(out);
    return out.at(3) == 2;
}
} // namespace shared_read_after_lanes_have_met
CASE(shared_read_after_lanes_have_met)

namespace meeting_leaves_out_a_lane_that_has_exited {
__global__ void pass(int *word, int *out) {
    if (threadIdx.x == 0)
        *word = 7; // expect: race
    if (fixed)
        __syncwarp();
    if (threadIdx.x == 0 || threadIdx.x > 2)
        asm volatile("exit;");
    __syncwarp(6);
    out[threadIdx.x] = *word; // expect: race
}
bool run() {
    Buffer<int> word(1, 1), out(32, 0);
    pass<<<1, 32>>>(word, out);
    return out.at(1) == 7;
}
} // namespace meeting_leaves_out_a_lane_that_has_exited
CASE(meeting_leaves_out_a_lane_that_has_exited)

namespace read_after_some_lanes_have_met {
__global__ void update(int *word, int *out) {
    int total = 0;
    if (threadIdx.x < 8) {
        total = LOOK(word);
        __syncwarp(0xff);
        if (threadIdx.x == 3 || threadIdx.x == 4)
            total += LOOK(word); // expect: race
        if (fixed)
            __syncwarp(0xff);
        if (threadIdx.x == 4)
            *word = 2; // expect: race
    }
    __syncthreads();
    out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> word(1, 1), out(32);
    update<<<1, 32>>>(word, out);
    return out.at(3) == 2;
}
} // namespace read_after_some_lanes_have_met
CASE(read_after_some_lanes_have_met)

namespace last_count_is_after_the_barrier {
__global__ void count(int *total, int *out) {
    atomicAdd(total, 1);
    __syncthreads();
    if (threadIdx.x == 40)
        atomicAdd(total, 1); // expect: race
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 70)
        *out = *total; // expect: race
}
bool run() {
    Buffer<int> total(1, 0), out(1);
    count<<<1, 128>>>(total, out);
    return out.at(0) == 129;
}
} // namespace last_count_is_after_the_barrier
CASE(last_count_is_after_the_barrier)

namespace two_names_for_dynamic_shared_memory {
extern __shared__ int words[];
extern __shared__ char bytes[];
__global__ void update(int *out) {
    words[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = words[threadIdx.x]; // expect: race
    if (fixed)
        __syncthreads();
    if (threadIdx.x == 63)
        bytes[6] = 2; // expect: race
}
bool run() {
    Buffer<int> out(64);
    update<<<1, 64, 256>>>(out);
    return out.at(1) == 1;
}
} // namespace two_names_for_dynamic_shared_memory
CASE(two_names_for_dynamic_shared_memory)

namespace last_read_is_after_the_grid_has_met {
__global__ void update(int *word, int *out) {
    int total = LOOK(word);
    cooperative_groups::this_grid().sync();
    if (blockIdx.x == 3 && threadIdx.x == 5)
        total += LOOK(word); // expect: race
    if (fixed)
        cooperative_groups::this_grid().sync();
    if (blockIdx.x == 2 && threadIdx.x == 5)
        *word = 2; // expect: race
    if (blockIdx.x == 3)
        out[threadIdx.x] = total;
}
bool run() {
    Buffer<int> word(1, 1), out(32);
    void *arguments[] = {&word.data, &out.data};
    cudaLaunchCooperativeKernel((void *)update, 4, 32, arguments);
    return out.at(5) == 2;
}
} // namespace last_read_is_after_the_grid_has_met
CASE(last_read_is_after_the_grid_has_met)

namespace relaxed_store_continues_a_release {
__global__ void pass(int *words) {
    if (blockIdx.x == 0) {
        words[1] = 42; // expect: race
        if (fixed)
            asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(words) : "memory");
        asm volatile("st.relaxed.gpu.u32 [%0], 2;" ::"l"(words) : "memory");
        return;
    }
    for (unsigned seen = 0; seen != 2;)
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(words) : "memory");
    words[2] = words[1]; // expect: race
}
bool run() {
    Buffer<int> words(3, 0);
    pass<<<2, 1>>>(words);
    return words.at(2) == 42;
}
} // namespace relaxed_store_continues_a_release
CASE(relaxed_store_continues_a_release)

namespace one_of_many_tables_is_written {
__global__ void look_up(int *const *tables, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = tables[i % 8][i / 8]; // expect: race
    if (i == 255)
        tables[3][fixed ? 32 : 20] = 7; // expect: race
}
bool run() {
    Buffer<int> a(33, 1), b(33, 1), c(33, 1), d(33, 1), out(256);
    int *rows[8] = {a, b, c, d, a, b, c, a};
    Buffer<int *> tables(8);
    cudaMemcpy(tables, rows, sizeof rows, cudaMemcpyHostToDevice);
    look_up<<<4, 64>>>(tables, out);
    return out.at(0) == 1;
}
} // namespace one_of_many_tables_is_written
CASE(one_of_many_tables_is_written)

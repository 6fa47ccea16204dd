// The rules for volatile, equal values, locks, caches, division and NaNs.
#include "case.cuh"

namespace volatile_update {
__global__ void add(volatile int *total) {
    if (fixed)
        atomicAdd((int *)total, 1);
    else
        *total += 1; // expect: race
}
bool run() {
    Buffer<int> total(1, 0);
    add<<<4, 1>>>(total);
    return total.at(0) == 4;
}
} // namespace volatile_update
CASE(volatile_update)

namespace volatile_results_need_a_fence {
__global__ void sum(volatile int *parts, unsigned *tickets, int *total) {
    parts[blockIdx.x] = 2; // expect: race
    if (fixed)
        __threadfence();
    if (atomicInc(tickets, gridDim.x) == gridDim.x - 1)
        *total = parts[0] + parts[3]; // expect: race
}
bool run() {
    Buffer<int> parts(4), total(1);
    Buffer<unsigned> tickets(1, 0);
    sum<<<4, 1>>>(parts, tickets, total);
    return total.at(0) == 4;
}
} // namespace volatile_results_need_a_fence
CASE(volatile_results_need_a_fence)

namespace volatile_flag_ends_a_search_early {
__global__ void search(volatile int *found, int *hits) {
    if (*found)
        return;
    if (threadIdx.x == 7) {
        *found = 1;
        atomicOr(hits, 1);
    }
}
bool run() {
    Buffer<int> found(1, 0), hits(1, 0);
    search<<<8, 64>>>(found, hits);
    return hits.at(0) == 1;
}
} // namespace volatile_flag_ends_a_search_early
CASE(volatile_flag_ends_a_search_early)

namespace volatile_store_frees_a_lock {
__global__ void count(int *lock, volatile int *total) {
    while (atomicCAS(lock, 0, 1))
        continue;
    __threadfence();
    *total = *total + 1; // expect: race
    if (fixed)
        __threadfence();
    *(volatile int *)lock = 0;
}
bool run() {
    Buffer<int> lock(1, 0), total(1, 0);
    count<<<6, 2>>>(lock, total);
    return total.at(0) == 12;
}
} // namespace volatile_store_frees_a_lock
CASE(volatile_store_frees_a_lock)

namespace totals_are_equal_by_chance {
__global__ void total(const int *in, int *out) {
    out[fixed ? blockIdx.x : 0] = in[blockIdx.x] * 2; // expect: race (warning)
}
bool run() {
    Buffer<int> in(4, 1), out(4, 0);
    total<<<4, 1>>>(in, out);
    return out.at(0) == 2;
}
} // namespace totals_are_equal_by_chance
CASE(totals_are_equal_by_chance)

namespace values_are_equal_by_construction {
__global__ void store(const int *in, int *out, int n) {
    int clamped = min((int)threadIdx.x, n - 1), all = in[threadIdx.x % n];
    for (int step = 16; step; step /= 2)
        all += __shfl_xor_sync(~0U, all, step);
    out[clamped] = in[clamped] + 1;
    out[n] = n * 3;
    out[n + 1] = in[0];
    out[n + 2 + blockIdx.x] = all + blockIdx.x;
}
bool run() {
    Buffer<int> in(8, 1), out(12, 0);
    store<<<2, 32>>>(in, out, 8);
    return out.at(11) == 33;
}
} // namespace values_are_equal_by_construction
CASE(values_are_equal_by_construction)

namespace write_outside_the_lock {
__global__ void visit(int *lock, int *last) {
    if (!fixed && !threadIdx.x)
        *last = -1; // expect: race (warning)
    while (atomicCAS(lock, 0, 1))
        continue;
    __threadfence();
    *last = 5; // expect: race (warning)
    __threadfence();
    atomicExch(lock, 0);
}
bool run() {
    Buffer<int> lock(1, 0), last(1, 0);
    visit<<<1, 2>>>(lock, last);
    return last.at(0) == 5;
}
} // namespace write_outside_the_lock
CASE(write_outside_the_lock)

namespace lock_hands_over_an_item {
__global__ void swap(int *lock, int *newest, int *items, int *out) {
    items[blockIdx.x + 1] = 9;
    while (atomicCAS(lock, 0, 1))
        continue;
    __threadfence();
    out[blockIdx.x] = items[*newest];
    *newest = blockIdx.x + 1;
    __threadfence();
    atomicExch(lock, 0);
}
bool run() {
    Buffer<int> lock(1, 0), newest(1, 0), items(7, 9), out(6);
    swap<<<6, 1>>>(lock, newest, items, out);
    return out.at(5) == 9;
}
} // namespace lock_hands_over_an_item
CASE(lock_hands_over_an_item)

namespace read_only_cache_misses_own_write {
__global__ void bump(int *cells, int *out) {
    cells[threadIdx.x] = __ldg(cells + threadIdx.x) + 1; // expect: race
    __syncthreads();
    if (!fixed)
        out[threadIdx.x] = __ldg(cells + threadIdx.x % 7); // expect: race
}
bool run() {
    Buffer<int> cells(64, 0), out(64);
    bump<<<1, 64>>>(cells, out);
    return cells.at(0) == 1;
}
} // namespace read_only_cache_misses_own_write
CASE(read_only_cache_misses_own_write)

namespace writer_waits_for_all_readers_but_one {
__global__ void recycle(int *table, int *done, int *out) {
    if (blockIdx.x + 1 < gridDim.x) {
        out[blockIdx.x * 32 + threadIdx.x] = table[threadIdx.x]; // expect: race
        __threadfence();
        if (fixed || blockIdx.x != 17 || threadIdx.x != 5)
            atomicAdd(done, 1);
        return;
    }
    while (atomicAdd(done, 0) < 40 * 32 - !fixed)
        continue;
    __threadfence();
    table[threadIdx.x] = 2; // expect: race
}
bool run() {
    Buffer<int> table(32, 1), done(1, 0), out(40 * 32);
    recycle<<<41, 32>>>(table, done, out);
    return out.at(0) == 1;
}
} // namespace writer_waits_for_all_readers_but_one
CASE(writer_waits_for_all_readers_but_one)

namespace mean_of_nothing {
__global__ void mean(const int *counts, int *out) {
    int count = counts[threadIdx.x];
    out[threadIdx.x] = fixed && !count ? 0 : 100 / count; // expect: divide-by-zero
}
bool run() {
    Buffer<int> counts(4, 0), out(4);
    mean<<<1, 4>>>(counts, out);
    return out.at(0) == 0;
}
} // namespace mean_of_nothing
CASE(mean_of_nothing)

namespace remainder_by_an_argument {
__global__ void wrap(int *out, int step, int period) {
    int phase = step % period; // expect: divide-by-zero
    out[threadIdx.x] = threadIdx.x == 40 ? phase : 3;
}
bool run() {
    Buffer<int> out(64);
    wrap<<<1, 64>>>(out, 7, fixed ? 4 : 0);
    return out.at(0) == 3;
}
} // namespace remainder_by_an_argument
CASE(remainder_by_an_argument)

namespace copy_from_no_tile {
__global__ void fetch(const int *in, int *out, int tiles, int bytes) {
    __shared__ int tile[32];
    unsigned place = __cvta_generic_to_shared(tile + threadIdx.x);
    const int *next = in + (threadIdx.x % tiles & 31); // expect: divide-by-zero
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2; cp.async.wait_all;" ::"r"(place),
                 "l"(next), "r"(bytes)
                 : "memory");
    out[threadIdx.x] = tile[threadIdx.x];
}
bool run() {
    Buffer<int> in(32, 1), out(32);
    fetch<<<1, 32>>>(in, out, 0, fixed ? 0 : 4);
    return out.at(5) == !fixed;
}
} // namespace copy_from_no_tile
CASE(copy_from_no_tile)

namespace nan_reaches_a_result {
__global__ void normalise(const float *in, float *out) {
    __shared__ float ratios[32];
    ratios[threadIdx.x] = in[threadIdx.x] / (in[0] + fixed); // expect: nan
    __syncthreads();
    out[threadIdx.x] = ratios[31 - threadIdx.x] * 2 + 1;
}
bool run() {
    Buffer<float> in(32, 0), out(32);
    normalise<<<1, 32>>>(in, out);
    return out.at(0) == 1;
}
} // namespace nan_reaches_a_result
CASE(nan_reaches_a_result)

namespace nan_becomes_an_index {
__global__ void bin(const double *in, int *out) {
    *out = (int)(*in / *in) + 2; // expect: nan
}
bool run() {
    Buffer<double> in(1, fixed ? 4 : 0);
    Buffer<int> out(1);
    bin<<<1, 1>>>(in, out);
    return out.at(0) == 3;
}
} // namespace nan_becomes_an_index
CASE(nan_becomes_an_index)

namespace nan_is_handled_or_given {
__global__ void clean(const float *zero, const float *given, float *out) {
    float made = *zero / *zero, wave = sinf(made) + expf(made);
    out[0] = isnan(made) ? 1 : made;
    out[1] = fmaxf(made, 1);
    out[2] = wave == wave ? wave : 1;
    out[3] = fabsf(copysignf(1, made));
    out[4] = *given * 2 + INFINITY;
}
bool run() {
    Buffer<float> zero(1, 0), given(1, NAN), out(5);
    clean<<<1, 1>>>(zero, given, out);
    return out.at(0) + out.at(1) + out.at(2) + out.at(3) == 4;
}
} // namespace nan_is_handled_or_given
CASE(nan_is_handled_or_given)

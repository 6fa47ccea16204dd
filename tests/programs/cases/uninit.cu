#include "case.cuh"

namespace local_decides_branch {
__global__ void scan(int count, int index, int *out) {
    int seen[8];
    for (int i = 0; i < count; i++)
        seen[i] = out[0];
    if (seen[index]) // expect: uninit
        printf("seen\n");
}
bool run() {
    Buffer<int> out(1, 0);
    scan<<<1, 1>>>(fixed ? 8 : 4, 6, out);
    return true;
}
} // namespace local_decides_branch
CASE(local_decides_branch)

namespace heap_is_printed {
__global__ void show(int which) {
    int *pair = (int *)malloc(8);
    pair[which] = 1;
    int value = *(volatile int *)pair; // expect: uninit
    printf("%d\n", value);
    free(pair);
}
bool run() {
    show<<<1, 1>>>(!fixed);
    return true;
}
} // namespace heap_is_printed
CASE(heap_is_printed)

namespace decides_address {
__global__ void gather(const int *picks, const float *in, float *out) {
    int pick = picks[threadIdx.x]; // expect: uninit
    out[threadIdx.x] = in[pick];
}
bool run() {
    Buffer<int> picks(8);
    Buffer<float> in(8, 2), out(8);
    cudaMemset(picks, 0, fixed ? 32 : 29);
    gather<<<1, 8>>>(picks, in, out);
    return out.at(7) == 2;
}
} // namespace decides_address
CASE(decides_address)

namespace survives_copies {
__global__ void copy(const short *in, short *out) {
    __shared__ short stage[32];
    stage[threadIdx.x] = in[threadIdx.x]; // expect: uninit
    __syncthreads();
    out[threadIdx.x] = stage[31 - threadIdx.x];
}
__global__ void twice(short *cells) {
    cells[threadIdx.x] *= 3; // expect: uninit
}
bool run() {
    Buffer<short> first(32), second(32, 1), third(33, 1);
    cudaMemset(first, 1, fixed ? 64 : 62);
    copy<<<1, 32>>>(first, second);
    cudaMemcpy(third + 1, second, 64, cudaMemcpyDeviceToDevice);
    twice<<<1, 33>>>(third);
    return third.at(1) == 0x303;
}
} // namespace survives_copies
CASE(survives_copies)

namespace atomic_on_unwritten_counter {
__global__ void count(int *total) {
    atomicAdd(total, 1); // expect: uninit
}
bool run() {
    Buffer<int> total(1);
    if (fixed)
        cudaMemset(total, 0, 4);
    count<<<2, 32>>>(total);
    return total.at(0) == 64;
}
} // namespace atomic_on_unwritten_counter
CASE(atomic_on_unwritten_counter)

namespace managed_accumulator {
__global__ void add(const int *in, int *total) {
    total[threadIdx.x] += *in; // expect: uninit
}
bool run() {
    int *in, *total;
    cudaMallocManaged(&in, 4);
    cudaMallocManaged(&total, 128);
    *in = 3;
    if (fixed)
        memset(total, 0, 128);
    add<<<1, 32>>>(in, total);
    cudaDeviceSynchronize();
    bool is_right = total[31] == 3;
    cudaFree(in), cudaFree(total);
    return is_right;
}
} // namespace managed_accumulator
CASE(managed_accumulator)

namespace shared_histogram_not_cleared {
__global__ void tally(int *out) {
    __shared__ int bins[4];
    if (fixed && threadIdx.x < 4)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[threadIdx.x % 4], 1); // expect: uninit
    __syncthreads();
    if (threadIdx.x < 4)
        out[threadIdx.x] = bins[threadIdx.x];
}
bool run() {
    Buffer<int> out(4);
    tally<<<1, 64>>>(out);
    return out.at(3) == 16;
}
} // namespace shared_histogram_not_cleared
CASE(shared_histogram_not_cleared)

namespace one_bit_field_unwritten {
struct Cell {
    unsigned low : 4, middle : 4, high : 24;
};
__global__ void set(Cell *cell) {
    cell->high = 300;
    if (fixed)
        cell->middle = 2;
}
__global__ void get(const Cell *cell, int *out) {
    if (cell->high > 200)
        out[0] = 1;
    out[1] = 3 * cell->middle; // expect: uninit
}
bool run() {
    Buffer<Cell> cell(1);
    Buffer<int> out(2, 0);
    set<<<1, 1>>>(cell);
    get<<<1, 1>>>(cell, out);
    return out.at(0) == 1 && out.at(1) == 6;
}
} // namespace one_bit_field_unwritten
CASE(one_bit_field_unwritten)

namespace computed_but_discarded {
__device__ __noinline__ float scaled(float value) {
    return 2 * value + 1;
}
__global__ void edge(int valid, float *out) {
    __shared__ float tile[32];
    if (threadIdx.x < valid)
        tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    float next = __shfl_down_sync(~0U, scaled(tile[threadIdx.x]), 1);
    out[threadIdx.x] = threadIdx.x + 1 < valid ? next : 0;
}
bool run() {
    Buffer<float> out(32);
    edge<<<1, 32>>>(10, out);
    return out.at(8) == 19 && out.at(9) == 0;
}
} // namespace computed_but_discarded
CASE(computed_but_discarded)

namespace managed_tail_in_a_later_launch {
__global__ void fill(int *cells) {
    cells[threadIdx.x] = 1;
}
__global__ void add(const int *cells, int *total) {
    atomicAdd(total, cells[threadIdx.x]); // expect: uninit
}
bool run() {
    int *cells;
    Buffer<int> total(1, 0);
    cudaMallocManaged(&cells, 256);
    cudaMemset(cells + 32, 0, 64);
    fill<<<1, 32>>>(cells);
    cudaDeviceSynchronize();
    if (fixed)
        memset(cells + 48, 0, 64);
    add<<<1, 64>>>(cells, total);
    cudaFree(cells);
    return total.at(0) == 32;
}
} // namespace managed_tail_in_a_later_launch
CASE(managed_tail_in_a_later_launch)

namespace doubled_or_mixed {
__global__ void use(const int *in, int *out) {
    out[0] = in[0] * 2;     // expect: uninit
    out[1] = in[1] ^ in[2]; // expect: uninit
}
bool run() {
    Buffer<int> in(3), out(2);
    if (fixed)
        cudaMemset(in, 0, 12);
    use<<<1, 1>>>(in, out);
    return true;
}
} // namespace doubled_or_mixed
CASE(doubled_or_mixed)

namespace half_of_a_pair {
__global__ void twice(const unsigned *in, short *out) {
    unsigned pair = *in; // expect: uninit
    asm("add.f16x2 %0, %0, %0;" : "+r"(pair));
    *out = fixed ? pair : pair >> 16;
}
bool run() {
    Buffer<unsigned> in(1);
    Buffer<short> out(1);
    cudaMemset(in, 0, 2);
    twice<<<1, 1>>>(in, out);
    return true;
}
} // namespace half_of_a_pair
CASE(half_of_a_pair)

namespace atomic_on_one_byte {
__global__ void count(unsigned *word) {
    unsigned guess, seen = *word; // expect: uninit
    do {
        guess = seen;
        unsigned counted = (guess & ~255U) | ((guess + 1) & 255);
        seen = atomicCAS(word, guess, counted); // expect: uninit
    } while (seen != guess);
}
bool run() {
    Buffer<unsigned> word(1);
    cudaMemset(word, 0, fixed);
    count<<<1, 32>>>(word);
    return (word.at(0) & 255) == 32;
}
} // namespace atomic_on_one_byte
CASE(atomic_on_one_byte)

namespace one_of_many_tables_is_unwritten {
__global__ void look_up(int *const *tables, int *out) {
    int i = threadIdx.x, value = tables[i % 4][i / 4];
    if (value) // expect: uninit
        atomicAdd(out, 1);
}
bool run() {
    Buffer<int> a(32, 1), b(32, 1), c(32), out(1, 0);
    cudaMemset(c, 1, (fixed ? 32 : 30) * sizeof(int));
    int *rows[4] = {a, b, c, a};
    Buffer<int *> tables(4);
    cudaMemcpy(tables, rows, sizeof rows, cudaMemcpyHostToDevice);
    look_up<<<1, 128>>>(tables, out);
    return out.at(0) == 128;
}
} // namespace one_of_many_tables_is_unwritten
CASE(one_of_many_tables_is_unwritten)

#include "case.cuh"

namespace lands_in_another_buffer {
__global__ void poke(int *from, long index) {
    from[index] = 7; // expect: out-of-bounds
}
bool run() {
    Buffer<int> a(64, 0), b(64, 0);
    poke<<<1, 1>>>(a, fixed ? 5 : b.data - a.data + 5);
    return b.at(5) == 0 && a.at(5) == 7;
}
} // namespace lands_in_another_buffer
CASE(lands_in_another_buffer)

namespace chosen_pointer_lands_in_the_other {
__global__ void poke(int *a, int *b, long step, int rounds) {
    int *p = threadIdx.x % 2 ? a : b;
    for (int i = 0; i < rounds; i++, p += threadIdx.x % 2 ? step : 2)
        p[threadIdx.x % 2] = 1; // expect: out-of-bounds
}
bool run() {
    Buffer<int> a(64, 0), b(64, 0);
    poke<<<1, 2>>>(a, b, fixed ? 2 : b.data - a.data, 2);
    return a.at(3) == 1 && b.at(1) == 0;
}
} // namespace chosen_pointer_lands_in_the_other
CASE(chosen_pointer_lands_in_the_other)

namespace pointer_difference_has_no_origin {
__global__ void move(int *a, int *b, int *end) {
    volatile long distance = b - a;
    for (int *p = b; p != end; p++)
        a[p - b] = *p;
    *(int *)((size_t)a + ((size_t)b - (size_t)a)) = distance != 0;
}
bool run() {
    Buffer<int> a(8, 0), b(8, 3);
    move<<<1, 1>>>(a, b, b + 8);
    return a.at(7) == 3 && b.at(0) == 1;
}
} // namespace pointer_difference_has_no_origin
CASE(pointer_difference_has_no_origin)

namespace before_the_start {
__global__ void shift(const float *in, float *out) {
    int i = threadIdx.x;
    out[i] = fixed && i == 0 ? 0 : in[i - 1]; // expect: out-of-bounds
}
bool run() {
    Buffer<float> in(32, 2), out(32, 9);
    shift<<<1, 32>>>(in, out);
    return out.at(0) == 0 && out.at(1) == 2;
}
} // namespace before_the_start
CASE(before_the_start)

namespace constant_table {
__constant__ int weights[4] = {1, 2, 3, 4}, neighbour[4] = {5};
__global__ void weigh(int *out) {
    out[threadIdx.x] = neighbour[0] * weights[threadIdx.x]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> out(5, 0);
    weigh<<<1, fixed ? 4 : 5>>>(out);
    return out.at(3) == 20;
}
} // namespace constant_table
CASE(constant_table)

namespace heap_overrun {
__global__ void fill(int n, int *out) {
    int *cells = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n + !fixed; i++)
        cells[i] = i; // expect: out-of-bounds
    out[threadIdx.x] = cells[n - 1];
    free(cells);
}
bool run() {
    Buffer<int> out(4);
    fill<<<1, 4>>>(5, out);
    return out.at(3) == 4;
}
} // namespace heap_overrun
CASE(heap_overrun)

namespace heap_use_after_free {
__device__ int *kept;
__global__ void make() {
    kept = new int(5);
    if (!fixed)
        delete kept;
}
__global__ void use(int *out) {
    *out = *kept; // expect: use-after-free
    if (fixed)
        delete kept;
}
bool run() {
    Buffer<int> out(1);
    make<<<1, 1>>>();
    use<<<1, 1>>>(out);
    return out.at(0) == 5;
}
} // namespace heap_use_after_free
CASE(heap_use_after_free)

namespace heap_leak_and_limit {
__device__ void *kept;
__global__ void take(int *refused) {
    kept = malloc(64); // expect: leak
    *refused = malloc(9 << 20) == nullptr;
    if (fixed)
        free(kept);
}
bool run() {
    Buffer<int> refused(1);
    take<<<1, 1>>>(refused);
    return refused.at(0) == 1;
}
} // namespace heap_leak_and_limit
CASE(heap_leak_and_limit)

namespace local_neighbour {
__device__ __noinline__ void fill(int *cells, int count) {
    for (int i = 0; i < count; i++)
        cells[i] = i; // expect: out-of-bounds
}
__global__ void both(int count, int *out) {
    int first[4], second[4];
    fill(second, 4);
    fill(first, count);
    *out = first[3] + second[2];
}
bool run() {
    Buffer<int> out(1);
    both<<<1, 1>>>(fixed ? 4 : 5, out);
    return out.at(0) == 5;
}
} // namespace local_neighbour
CASE(local_neighbour)

namespace scope_reused_by_another_call {
__device__ __noinline__ void lend(int **slot, int *own) {
    int cells[2] = {1, 2};
    *slot = fixed ? own : cells;
}
__device__ __noinline__ int peek(int *const *slot, int index) {
    volatile int cells[2] = {3, 4};
    return cells[index] + (*slot)[index]; // expect: use-after-scope
}
__global__ void borrow(int index, int *out) {
    int own[2] = {1, 2}, *slot;
    lend(&slot, own);
    *out = peek(&slot, index);
}
bool run() {
    Buffer<int> out(1);
    borrow<<<1, 1>>>(1, out);
    return out.at(0) == 6;
}
} // namespace scope_reused_by_another_call
CASE(scope_reused_by_another_call)

namespace parameter_array {
struct Table {
    int cells[4], beyond;
};
__global__ void pick(const __grid_constant__ Table table, int index, int *out) {
    const int *cells = table.cells;
    *out = cells[index]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> out(1);
    pick<<<1, 1>>>({{1, 2, 3, 4}, 5}, fixed ? 3 : 5, out);
    return out.at(0) == 4;
}
} // namespace parameter_array
CASE(parameter_array)

namespace null_pointer {
__global__ void bump(int *counter) {
    atomicAdd(counter, 1); // expect: out-of-bounds
}
bool run() {
    Buffer<int> counter(1, 0);
    bump<<<40, 256>>>(fixed ? counter.data : nullptr);
    return counter.at(0) == 40 * 256;
}
} // namespace null_pointer
CASE(null_pointer)

namespace misaligned_shared {
__global__ void carve(int offset, double *out) {
    extern __shared__ char pool[];
    *(volatile double *)(pool + offset) = 2.5; // expect: misaligned
    *out = fixed ? *(volatile double *)(pool + offset) : 0;
}
bool run() {
    Buffer<double> out(1);
    carve<<<1, 1, 64>>>(fixed ? 8 : 4, out);
    return out.at(0) == 2.5;
}
} // namespace misaligned_shared
CASE(misaligned_shared)

namespace runaway_recursion {
__device__ __noinline__ int depth(volatile int *limit, int n) {
    return n == *limit ? 0 : 3 * depth(limit, n + 1) % 1000 + *limit; // expect: out-of-bounds
}
__global__ void dive(int *limit) {
    *limit = depth(limit, 1);
}
bool run() {
    Buffer<int> limit(1, fixed ? 3 : -1);
    dive<<<1, 1>>>(limit);
    return limit.at(0) == 12;
}
} // namespace runaway_recursion
CASE(runaway_recursion)

namespace host_frees {
bool run() {
    int *p;
    cudaMalloc(&p, 64);
    cudaFree(p + !fixed); // expect: invalid-free
    if (!fixed)
        cudaFree(p);
    cudaFree(fixed ? nullptr : p); // expect: invalid-free
    return true;
}
} // namespace host_frees
CASE(host_frees)

namespace host_uses_freed_managed {
bool run() {
    volatile int *p;
    cudaMallocManaged((void **)&p, 64);
    if (!fixed)
        cudaFree((void *)p);
    p[1] = 4; // expect: use-after-free
    return p[1] == 4 && cudaFree((void *)p) == cudaSuccess;
}
} // namespace host_uses_freed_managed
CASE(host_uses_freed_managed)

namespace copy_past_the_end {
bool run() {
    Buffer<char> buffer(10);
    char text[16] = "fifteen letters";
    cudaMemcpy(buffer, text, fixed ? 10 : 16, cudaMemcpyHostToDevice); // expect: api-error
    return buffer.at(9) == 'e';
}
} // namespace copy_past_the_end
CASE(copy_past_the_end)

namespace unwritten_string_end {
__global__ void show(const char *text) {
    printf("%s\n", text); // expect: out-of-bounds
}
bool run() {
    Buffer<char> text(3, 'a');
    cudaMemset(text + 2, fixed ? 0 : 'b', 1);
    show<<<1, 1>>>(text);
    return true;
}
} // namespace unwritten_string_end
CASE(unwritten_string_end)

namespace trap {
__global__ void insist(int value) {
    if (value)
        __trap(); // expect: assert
}
bool run() {
    insist<<<1, 1>>>(!fixed);
    return true;
}
} // namespace trap
CASE(trap)

namespace delete_of_device_memory {
bool run() {
    int *cells;
    cudaMalloc(&cells, 64);
    if (fixed)
        cudaFree(cells);
    else
        delete[] cells; // expect: invalid-free
    return true;
}
} // namespace delete_of_device_memory
CASE(delete_of_device_memory)

namespace file_read_into_device_memory {
bool run() {
    static char host[1 << 16];
    Buffer<char> device(sizeof host);
    FILE *file = fopen("/dev/zero", "r");
    size_t got = fread(fixed ? host : device.data, 1, sizeof host, file); // expect: host-access
    fclose(file);
    return got == sizeof host;
}
} // namespace file_read_into_device_memory
CASE(file_read_into_device_memory)

// In each of these, one lane is in bounds by the low 32 bits of its offset.
namespace one_lane_is_gibibytes_away {
__global__ void pick(const int *words, const int *indices, int *out) {
    int index = indices[threadIdx.x];
    int sum = words[index];                                    // expect: out-of-bounds
    sum += words[(unsigned)index ^ 1];                         // expect: out-of-bounds
    sum += *(const int *)((const char *)words + index * 16LL); // expect: out-of-bounds
    out[threadIdx.x] = sum;
}
bool run() {
    Buffer<int> words(32, 1), indices(32, 0), out(32);
    int stray = fixed ? 1 : -(1 << 30) + 3;
    cudaMemcpy(indices + 5, &stray, sizeof stray, cudaMemcpyHostToDevice);
    pick<<<1, 32>>>(words, indices, out);
    return out.at(0) == 3;
}
} // namespace one_lane_is_gibibytes_away
CASE(one_lane_is_gibibytes_away)

namespace indices_on_both_sides_of_zero {
__global__ void mirror(const int *middle, int *out) {
    out[threadIdx.x] = middle[15 - (int)threadIdx.x]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> words(32, 1), out(32);
    mirror<<<1, 32>>>(words + (fixed ? 16 : 15), out);
    return out.at(30) == 1;
}
} // namespace indices_on_both_sides_of_zero
CASE(indices_on_both_sides_of_zero)

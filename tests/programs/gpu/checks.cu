// What the GPU engine finds, and what it must leave alone. See cases/case.cuh.
#include "../cases/case.cuh"

#include <cassert>
#include <mma.h>

namespace past_the_end {
__global__ void twice(int *values, int last) {
    if (threadIdx.x <= last)
        values[threadIdx.x] = 2 * threadIdx.x; // expect: out-of-bounds
}
bool run() {
    Buffer<int> values(100, 0);
    for (int i = 0; i < 3; i++)
        twice<<<1, 128>>>(values, fixed ? 99 : 104);
    return values.at(99) == 198;
}
} // namespace past_the_end
CASE(past_the_end)

namespace lands_in_another_buffer {
__global__ void poke(int *first, long distance) {
    first[distance] = 7; // expect: out-of-bounds
}
bool run() {
    Buffer<int> first(8, 0), second(8, 0);
    poke<<<1, 1>>>(first, fixed ? 0 : second.data - first.data);
    return second.at(0) == 0;
}
} // namespace lands_in_another_buffer
CASE(lands_in_another_buffer)

namespace one_of_a_merged_run {
__global__ void sum(const int *in, int *out) {
    const int *at = in + 4 * threadIdx.x;
    int a = at[0], b = at[1], c = at[2];
    int d = at[3]; // expect: out-of-bounds
    out[threadIdx.x] = a + b + c + d;
}
bool run() {
    Buffer<int> in(fixed ? 128 : 127, 1), out(32, 0);
    sum<<<1, 32>>>(in, out);
    return out.at(30) == 4 && out.at(31) == (fixed ? 4 : 3);
}
} // namespace one_of_a_merged_run
CASE(one_of_a_merged_run)

namespace index_limits {
__global__ void sweep(short *by_index, int4 *with_offset, char *by_pointer, int first, int rounds) {
    int i = first + threadIdx.x;
    by_index[i] = 1;          // expect: out-of-bounds
    with_offset[i + 1].z = 1; // expect: out-of-bounds
    for (char *at = by_pointer + i; rounds--; at += 256)
        *at = 1; // expect: out-of-bounds
}
bool run() {
    Buffer<short> shorts(64, 0);
    Buffer<int4> quads(64, {});
    Buffer<char> chars(64, 0);
    sweep<<<1, fixed ? 63 : 256>>>(shorts, quads, chars, fixed ? 0 : -100, 1);
    return shorts.at(62) == 1 && quads.at(63).z == 1 && chars.at(0) == 1;
}
} // namespace index_limits
CASE(index_limits)

namespace launches_that_differ {
__global__ void stage(int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x; // expect: out-of-bounds
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x % 32 ^ 1];
}
bool run() {
    Buffer<int> out(128, 0);
    stage<<<1, 32>>>(out);
    stage<<<1, 32>>>(out + 32);
    stage<<<1, fixed ? 32 : 33>>>(out);
    return out.at(0) == 1 && out.at(63) == 30;
}
} // namespace launches_that_differ
CASE(launches_that_differ)

namespace loaded_pointer {
__global__ void gather(int *const *rows, int column, int *out) {
    out[threadIdx.x] = rows[threadIdx.x % 2][column]; // expect: out-of-bounds
}
bool run() {
    Buffer<int> wide(16, 1), narrow(fixed ? 16 : 8, 2), out(4, 0);
    int *pointers[] = {wide, narrow};
    Buffer<int *> rows(2);
    cudaMemcpy(rows, pointers, sizeof pointers, cudaMemcpyHostToDevice);
    gather<<<1, 4>>>(rows, 12, out);
    return out.at(2) == 1 && out.at(3) == (fixed ? 2 : 0);
}
} // namespace loaded_pointer
CASE(loaded_pointer)

namespace swapped_pointers {
__global__ void relax(int *a, int *b, int rounds) {
    for (int i = 0; i < rounds; i++) {
        b[threadIdx.x] = 1 + i; // expect: out-of-bounds
        int *old = a;
        a = b, b = old;
    }
}
bool run() {
    Buffer<int> a(fixed ? 32 : 31, 0), b(32, 0);
    relax<<<1, 32>>>(a, b, 7);
    return a.at(0) == 6 && b.at(31) == 7;
}
} // namespace swapped_pointers
CASE(swapped_pointers)

namespace shifted_pointers {
__global__ void copy(const int *one_based, int *end) {
    end[-1 - (int)threadIdx.x] = one_based[1 + threadIdx.x] + 3;
}
bool run() {
    Buffer<int> in(32, 3), out(32, 0);
    copy<<<1, 32>>>(in - 1, out + 32);
    return out.at(0) == 6 && out.at(31) == 6;
}
} // namespace shifted_pointers
CASE(shifted_pointers)

namespace every_space {
__device__ int totals[8];
__constant__ int weights[8];
__global__ void touch(int index, int *out) {
    __shared__ int tile[8];
    extern __shared__ int spill[];
    int own[8];
    for (int i = 0; i < 8; i++)
        own[(i + index) % 8] = tile[i] = spill[i] = 1;
    __syncthreads();
    out[0] = tile[index];    // expect: out-of-bounds
    out[1] = spill[index];   // expect: out-of-bounds
    out[2] = own[index];     // expect: out-of-bounds
    out[3] = weights[index]; // expect: out-of-bounds
    totals[index] = 9;       // expect: out-of-bounds
}
bool run() {
    int values[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    Buffer<int> out(4, 0);
    cudaMemcpyToSymbol(weights, values, sizeof values);
    touch<<<1, 1, sizeof values>>>(fixed ? 7 : 8, out);
    cudaMemcpyFromSymbol(values, totals, sizeof values);
    return out.at(0) + out.at(1) + out.at(2) == 3 && out.at(3) == 7 && values[7] == 9;
}
} // namespace every_space
CASE(every_space)

namespace misaligned {
__global__ void widen(const float *row, float *out) {
    float4 four = *(const float4 *)row; // expect: misaligned
    *out = four.x + four.y + four.z + four.w;
}
bool run() {
    Buffer<float> row(16, 1), out(1, 0);
    widen<<<1, 1>>>(row + (fixed ? 4 : 2), out);
    return out.at(0) == 4;
}
} // namespace misaligned
CASE(misaligned)

namespace wild_pointers {
__global__ void add(const int *host, const int *null, int *out) {
    out[0] = *host; // expect: out-of-bounds
    out[1] = *null; // expect: out-of-bounds
}
bool run() {
    int local = 1;
    Buffer<int> one(1, 1), out(2, 0);
    add<<<1, 1>>>(fixed ? one.data : &local, fixed ? one.data : nullptr, out);
    return out.at(0) + out.at(1) == 2;
}
} // namespace wild_pointers
CASE(wild_pointers)

namespace freed {
__global__ void read(const int *direct, int *const *indirect, int *out) {
    out[0] = *direct;    // expect: use-after-free
    out[1] = **indirect; // expect: use-after-free
}
bool run() {
    int *plain, *pooled;
    cudaMalloc(&plain, 64);
    cudaMallocAsync(&pooled, 64, 0);
    cudaMemset(plain, 0, 64);
    cudaMemset(pooled, 0, 64);
    Buffer<int *> indirect(1, pooled);
    Buffer<int> out(2, 1);
    if (fixed)
        read<<<1, 1>>>(plain, indirect, out);
    cudaFreeAsync(pooled, 0);
    cudaFree(plain);
    Buffer<int> successor(16, 0);
    if (!fixed)
        read<<<1, 1>>>(plain, indirect, out);
    return out.at(1) == 0;
}
} // namespace freed
CASE(freed)

namespace kinds_of_memory {
__global__ void mark(char *pinned, char *managed, char *registered, char *pitched, size_t end) {
    pinned[100 - fixed] = 1;     // expect: out-of-bounds
    managed[100 - fixed] = 1;    // expect: out-of-bounds
    registered[100 - fixed] = 1; // expect: out-of-bounds
    pitched[end - fixed] = 1;    // expect: out-of-bounds
}
bool run() {
    char *pinned, *managed, *pitched, *own = (char *)aligned_alloc(4096, 4096);
    size_t pitch;
    cudaMallocHost(&pinned, 100);
    cudaMallocManaged(&managed, 100);
    cudaHostRegister(own, 100, cudaHostRegisterDefault);
    cudaMallocPitch(&pitched, &pitch, 100, 3);
    mark<<<1, 1>>>(pinned, managed, own, pitched, 3 * pitch);
    cudaDeviceSynchronize();
    bool is_marked = pinned[99] == 1 && managed[99] == 1 && own[99] == 1;
    return !cudaFreeHost(pinned) && !cudaFree(managed) && !cudaHostUnregister(own) &&
           !cudaFree(pitched) && is_marked;
}
} // namespace kinds_of_memory
CASE(kinds_of_memory)

namespace device_heap {
__device__ int *block;
__global__ void create() {
    block = (int *)malloc(4 * sizeof(int));
}
__global__ void use(int last) {
    block[last] = 1; // expect: out-of-bounds
}
__global__ void destroy() {
    free(block); // expect: invalid-free
}
__global__ void reuse() {
    block[0] = 2; // expect: use-after-free
}
bool run() {
    create<<<1, 1>>>();
    use<<<1, 1>>>(fixed ? 3 : 4);
    destroy<<<1, 1>>>();
    if (!fixed) {
        reuse<<<1, 1>>>();
        destroy<<<1, 1>>>();
    }
    return true;
}
} // namespace device_heap
CASE(device_heap)

namespace calls {
struct Shape {
    __device__ virtual int side(const int *sides) const = 0;
};
struct Square : Shape {
    __device__ int side(const int *sides) const override {
        return sides[fixed ? 3 : 4]; // expect: out-of-bounds
    }
};
__device__ __noinline__ int negated(int x) {
    return -x;
}
__device__ __noinline__ int sum_to(int x) {
    return x ? x + sum_to(x - 1) : 0;
}
__device__ int (*operations[])(int) = {negated, sum_to};
__global__ void create(void *place) {
    new (place) Square;
}
__global__ void measure(const Shape *shape, const int *sides, int (*operation)(int), int *out) {
    *out = operation(shape->side(sides));
    printf("measured %d\n", *out);
}
bool run() {
    Buffer<Shape *> place(1);
    Buffer<int> sides(4, 5), out(1, 0);
    int (*on_host[2])(int);
    cudaMemcpyFromSymbol(on_host, operations, sizeof on_host);
    create<<<1, 1>>>(place);
    measure<<<1, 1>>>((Shape *)place.data, sides, on_host[1], out);
    return out.at(0) == 15;
}
} // namespace calls
CASE(calls)

namespace chains_of_calls {
__device__ __noinline__ void store(int *cell) {
    *cell = 1; // expect: out-of-bounds
}
__device__ __noinline__ void store_two(int *cells, int first, int second) {
    store(cells + first);
    store(cells + second);
}
__global__ void fill(int *cells, int a, int b, int c, int d) {
    store_two(cells, a, b);
    store_two(cells, c, d);
}
bool run() {
    Buffer<int> cells(4, 0);
    fill<<<1, 1>>>(cells, 0, fixed ? 1 : 4, 2, 3);
    cudaDeviceSynchronize();
    fill<<<1, 1>>>(cells, 0, 1, fixed ? 2 : 5, 3);
    return cells.at(1) == 1;
}
} // namespace chains_of_calls
CASE(chains_of_calls)

namespace asynchronous_copy {
#define COPY "cp.async.ca.shared.global [%0], [%1], 4, %2;"
__global__ void stage(const int *in, int count, int *out) {
    __shared__ int tile[32];
    unsigned to = __cvta_generic_to_shared(tile + threadIdx.x), size = threadIdx.x < count ? 4 : 0;
    const int *from = in + threadIdx.x;
    asm volatile(COPY::"r"(to), "l"(from), "r"(size) : "memory"); // expect: out-of-bounds
    asm volatile("cp.async.wait_all;" ::: "memory");
    out[threadIdx.x] = tile[threadIdx.x]; // also: uninit
}
bool run() {
    Buffer<int> in(20, 4), out(32, 1);
    stage<<<1, 32>>>(in, fixed ? 20 : 21, out);
    return out.at(19) == 4 && out.at(31) == 0;
}
} // namespace asynchronous_copy
CASE(asynchronous_copy)

namespace matrices {
using namespace nvcuda;
#define LOAD_ROWS "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
__global__ void move(const float *in, int stride, int first_row, float *out) {
    __shared__ float4 rows[8];
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
    wmma::load_matrix_sync(tile, in, stride, wmma::mem_row_major); // expect: out-of-bounds
    rows[threadIdx.x % 8] = {2, 2, 2, 2};
    __syncthreads();
    unsigned word;
    size_t row;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(row) : "l"(rows + first_row + threadIdx.x));
    asm volatile(LOAD_ROWS : "=r"(word) : "l"(row) : "memory"); // expect: out-of-bounds
    out[threadIdx.x] = tile.x[0] + __uint_as_float(word);       // also: uninit
}
bool run() {
    Buffer<float> in(15 * 24 + (fixed ? 16 : 15), 1), out(32, 0);
    move<<<1, 32>>>(in, 24, !fixed, out);
    return out.at(31) == 3;
}
} // namespace matrices
CASE(matrices)

namespace very_many_accesses {
__global__ void copy(const volatile char *in, volatile char *out) {
#pragma unroll
    for (int i = 0; i < 400; i++)
        out[i] = in[i]; // expect: out-of-bounds
}
bool run() {
    Buffer<char> in(fixed ? 400 : 397, 1), out(400, 5), unread(400, 5);
    copy<<<1, 1>>>(in, out);
    copy<<<1, 1>>>(fixed ? in.data : nullptr, unread);
    printf("copied %d %d %d %d\n", out.at(396), out.at(397), out.at(399), unread.at(200));
    return out.at(399) == 1;
}
} // namespace very_many_accesses
CASE(very_many_accesses)

namespace rounding {
__global__ void residue(float x, float square, float *out) {
    *out = x * x - square;
}
bool run() {
    Buffer<float> out(1);
    residue<<<1, 1>>>(1 + 0x1p-13f, 1 + 0x1p-12f, out);
#ifdef __CUDACC_DEBUG__
    return out.at(0) == 0;
#else
    return out.at(0) == 0 || out.at(0) == 0x1p-26f;
#endif
}
} // namespace rounding
CASE(rounding)

namespace large_launch {
__global__ void __launch_bounds__(1024) reverse(int *out) {
    extern __shared__ int tile[];
    tile[20 * threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[20 * (1023 - threadIdx.x)];
}
bool run() {
    Buffer<int> out(1024);
    cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 80 << 10);
    reverse<<<1, 1024, 80 << 10>>>(out);
    return out.at(0) == 1023;
}
} // namespace large_launch
CASE(large_launch)

namespace host_calls {
bool run() {
    int *values, *lost, host[20] = {};
    cudaMalloc(&lost, 64); // expect: leak
    cudaMalloc(&values, 64);
    auto copied = cudaMemcpy(values, host, fixed ? 64 : 80, cudaMemcpyDefault); // expect: api-error
    cudaFree(values);
    auto again = cudaFree(fixed ? lost : values); // expect: invalid-free
    return copied == again && copied == (fixed ? cudaSuccess : cudaErrorInvalidValue);
}
} // namespace host_calls
CASE(host_calls)

namespace too_many_threads {
__global__ void idle() {}
bool run() {
    idle<<<1, fixed ? 1024 : 1025>>>(); // expect: api-error
    return !cudaGetLastError();
}
} // namespace too_many_threads
CASE(too_many_threads)

namespace host_access {
bool run() {
    Buffer<int> value(1, 3);
    return (fixed ? value.at(0) : *(volatile int *)value.data) == 3; // expect: host-access
}
} // namespace host_access
CASE(host_access)

namespace assertion {
__global__ void require(int *values, int limit) {
    values[threadIdx.x + !fixed] = 1; // expect: out-of-bounds
    __syncthreads();
    assert(threadIdx.x < limit); // expect: assert
}
bool run() {
    Buffer<int> values(64);
    require<<<1, 64>>>(values, fixed ? 64 : 3);
    return true;
}
} // namespace assertion
CASE(assertion)

namespace race {
__global__ void reverse(int *out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x; // expect: race
    if (fixed)
        __syncthreads();
    out[64 * blockIdx.x + threadIdx.x] += tile[63 - threadIdx.x]; // expect: race, also: uninit
}
bool run() {
    Buffer<int> out(64 * 100, 1);
    for (int i = 0; i < 3; i++)
        reverse<<<100, 64>>>(out);
    return out.at(0) == 1 + 3 * 63;
}
} // namespace race
CASE(race)

namespace unwritten {
__global__ void fill(int *values) {
    values[threadIdx.x] = 1;
}
__global__ void add(const int *by_kernel, const int *by_host, int *out) {
    out[threadIdx.x] = by_kernel[threadIdx.x] + by_host[threadIdx.x]; // expect: uninit
}
bool run() {
    Buffer<int> by_kernel(32), by_host(32), out(32);
    cudaMemset(by_host, 0, fixed ? 32 * sizeof(int) : 32);
    fill<<<1, 32>>>(by_kernel);
    add<<<1, 32>>>(by_kernel, by_host, out);
    return out.at(31) == 1;
}
} // namespace unwritten
CASE(unwritten)

namespace printed_string {
__global__ void show(const char *text, const int *count) {
    printf("%s\n", text);   // expect: out-of-bounds
    printf("%d\n", *count); // expect: uninit
}
bool run() {
    Buffer<char> text(4, fixed ? 0 : 'a');
    Buffer<int> count(1);
    cudaMemset(count, 0, fixed * sizeof(int));
    show<<<1, 1>>>(text, count);
    return true;
}
} // namespace printed_string
CASE(printed_string)

namespace debugged {
__global__ void add_one(int *values) {
    values[threadIdx.x] += 1;
}
__global__ void scale(int *values) {
    int factor = 2;
    values[threadIdx.x] *= factor; // at: scale
}
bool run() {
    Buffer<int> values(32, 0);
    add_one<<<1, 32>>>(values);
    scale<<<1, 8>>>(values);
    add_one<<<1, 32>>>(values);
    printf("values %d %d %d\n", values.at(2), values.at(3), values.at(9));
    return values.at(2) == 3;
}
} // namespace debugged
CASE(debugged)

namespace graph {
__global__ void add(const int *step, int *total) {
    *total += *step; // expect: use-after-free
}
bool run() {
    int *step, one = 1;
    cudaMalloc(&step, sizeof one);
    cudaMemcpy(step, &one, sizeof one, cudaMemcpyHostToDevice);
    Buffer<int> total(1, 0);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    add<<<1, 1, 0, stream>>>(step, total);
    add<<<1, 1, 0, stream>>>(step, total);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphDestroy(graph);
    cudaGraphLaunch(executable, stream);
    if (!fixed)
        cudaFree(step);
    cudaGraphLaunch(executable, stream);
    if (fixed)
        cudaFree(step);
    cudaStreamSynchronize(stream);
    return total.at(0) == 4 && !cudaGraphExecDestroy(executable) && !cudaStreamDestroy(stream);
}
} // namespace graph
CASE(graph)

namespace race_in_a_graph {
__global__ void reverse(int *values) {
    __shared__ int tile[64];
    tile[threadIdx.x] = values[threadIdx.x]; // expect: race
    if (fixed)
        __syncthreads();
    values[threadIdx.x] = tile[63 - threadIdx.x]; // expect: race, also: uninit
}
void advance(void *first) {
    ++*(int *)first;
}
bool run() {
    int *first;
    cudaMallocHost(&first, sizeof *first);
    *first = 0;
    Buffer<int> values(64), results(3, 0);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(values, 0, 64 * sizeof(int), stream);
    cudaLaunchHostFunc(stream, advance, first);
    cudaMemcpyAsync(values, first, sizeof(int), cudaMemcpyDefault, stream);
    reverse<<<1, 64, 0, stream>>>(values);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    for (int i = 0; i < 3; i++) {
        cudaGraphLaunch(executable, stream);
        cudaMemcpyAsync(results + i, values + 63, sizeof(int), cudaMemcpyDefault, stream);
    }
    return !cudaFreeHost(first) && results.at(0) == 1 && results.at(1) == 2 && results.at(2) == 3;
}
} // namespace race_in_a_graph
CASE(race_in_a_graph)

namespace graph_fills_freed_memory {
bool run() {
    int *values;
    cudaMalloc(&values, 64);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreateWithFlags(&stream, cudaStreamDefault);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(values, 0, 64, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    cudaGraphLaunch(executable, stream);
    if (!fixed)
        cudaFree(values);
    auto result = cudaGraphLaunch(executable, stream); // expect: api-error
    return !result && !cudaFree(values);
}
} // namespace graph_fills_freed_memory
CASE(graph_fills_freed_memory)

// Enough buffers for the table to be built in layers, and enough launches to fill its first chunk.
namespace many_buffers {
__global__ void gather(int *const *pointers, int *out) {
    out[threadIdx.x] = *pointers[threadIdx.x]; // expect: use-after-free
}
bool run() {
    constexpr int probes = 32;
    std::vector<int *> buffers;
    std::vector<bool> is_live;
    Buffer<int *> pointers(probes);
    Buffer<int> out(probes);
    int mistakes = 0;
    for (int round = 0; round < 300; round++) {
        for (int i = round ? rand() % 12 : 1500; i; i--) {
            int *added, value = buffers.size() + 1;
            cudaMalloc(&added, sizeof value);
            cudaMemcpy(added, &value, sizeof value, cudaMemcpyDefault);
            buffers.push_back(added), is_live.push_back(true);
        }
        int chosen[probes], values[probes], *probed[probes];
        for (int i = 0; i < probes; i++) {
            do
                chosen[i] = buffers.size() - 1 - rand() % (i % 2 ? 100 : buffers.size());
            while ((fixed || i < 2) && !is_live[chosen[i]]);
            probed[i] = buffers[chosen[i]];
            if (i < 2)
                cudaFree(probed[i]), is_live[chosen[i]] = false;
        }
        for (int i = 0; fixed && i < 2; i++)
            chosen[i] = chosen[2], probed[i] = probed[2];
        cudaMemcpy(pointers, probed, sizeof probed, cudaMemcpyDefault);
        gather<<<1, probes>>>(pointers, out);
        cudaMemcpy(values, out, sizeof values, cudaMemcpyDefault);
        for (int i = 0; i < probes; i++)
            mistakes += values[i] != (is_live[chosen[i]] ? chosen[i] + 1 : 0);
    }
    for (size_t i = 0; i < buffers.size(); i++)
        if (is_live[i])
            cudaFree(buffers[i]);
    return !mistakes;
}
} // namespace many_buffers
CASE(many_buffers)

// While one kernel waits for the host, the engine must not wait for it, though the quarantine and
// the tables fill up. What it is then given did not exist when it was launched.
namespace server {
__global__ void serve(int *volatile *request, int *out) {
    int *values;
    while (!(values = *request))
        continue;
    *out = values[fixed ? 3 : 4]; // expect: out-of-bounds
}
__global__ void touch(int *const *pointer) {
    ++**pointer;
}
bool run() {
    int **request, *values, given[] = {1, 2, 3, 4};
    Buffer<int> out(1, 0), count(1, 0);
    Buffer<int *> pointer(1, count);
    cudaStream_t waiting, working;
    cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&working, cudaStreamNonBlocking);
    cudaMallocHost(&request, sizeof *request);
    *request = nullptr;
    touch<<<1, 1>>>(pointer);
    Buffer<int>{1};
    serve<<<1, 1, 0, waiting>>>(request, out);
    for (int i = 0; i < 1100; i++) {
        cudaMallocAsync(&values, sizeof given, working);
        if (i % 2)
            touch<<<1, 1, 0, working>>>(pointer);
        cudaFreeAsync(values, working);
    }
    cudaMallocAsync(&values, sizeof given, working);
    cudaMemcpyAsync(values, given, sizeof given, cudaMemcpyDefault, working);
    cudaStreamSynchronize(working);
    *(int *volatile *)request = values;
    cudaStreamSynchronize(waiting);
    return !cudaFree(values) && !cudaFreeHost(request) && out.at(0) == 4 && count.at(0) == 551;
}
} // namespace server
CASE(server)

namespace limits_stay_as_asked {
__device__ __noinline__ int depth(const int *links, int at) {
    return at < 0 ? 0 : depth(links, links[at]) * links[20] + links[21];
}
__global__ void take(const int *links, int *out) {
    void *small = malloc(1 << 20), *too_large = malloc(9 << 20);
    *out = small && !too_large ? depth(links, 19) : 0;
    free(small);
}
bool run() {
    int chain[22];
    for (int i = 0; i < 22; i++)
        chain[i] = i < 20 ? i - 1 : 1;
    Buffer<int> links(22), out(1);
    cudaMemcpy(links, chain, sizeof chain, cudaMemcpyDefault);
    size_t heap, stack;
    cudaDeviceSetLimit(cudaLimitStackSize, 2048);
    for (int i = 0; i < 10; i++)
        take<<<1, 1>>>(links, out);
    cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize);
    cudaDeviceGetLimit(&stack, cudaLimitStackSize);
    return out.at(0) == 20 && heap == 8 << 20 && stack == 2048;
}
} // namespace limits_stay_as_asked
CASE(limits_stay_as_asked)

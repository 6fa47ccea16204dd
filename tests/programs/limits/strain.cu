// Goes past a limit, or does many times what must leave nothing behind: strain CASE [NUMBER]
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <vector>

#define REPEAT(count) for (long i = 0; i < (count); i++)
#define CASE(name)                                                    \
    static void name(long number);                                    \
    static const bool name##_is_listed = (cases[#name] = name, true); \
    static void name(long number)

static std::map<std::string, void (*)(long)> cases;

static void show(cudaError_t result) {
    puts(cudaGetErrorName(result));
}

static int *zeroes(long count) {
    int *cells = nullptr;
    show(cudaMalloc(&cells, count * sizeof(int)));
    if (!cells)
        exit(0);
    cudaMemset(cells, 0, count * sizeof(int));
    return cells;
}

static int *map_pages(int count, int protection = PROT_READ | PROT_WRITE) {
    return (int *)mmap(nullptr, count * 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__global__ void increment(int *cells) {
    cells[blockIdx.x * blockDim.x + threadIdx.x]++; // the increment
}

CASE(fill)
{
    int *cells = zeroes(number), last = 0;
    increment<<<number / 256, 256>>>(cells);
    cudaMemcpy(&last, cells + number - 1, sizeof last, cudaMemcpyDeviceToHost);
    printf("%d\n", last);
    cudaFree(cells);
}

CASE(use_up_mappings)
{
    cudaFree(nullptr);
    std::vector<int *> spare;
    REPEAT(100) spare.push_back(map_pages(1, i % 2));
    for (int protection = 0; map_pages(1, protection ^= PROT_READ) != MAP_FAILED;)
        continue;
    for (int *page : spare)
        munmap(page, 4096);
    for (void *buffer; cudaMallocHost(&buffer, 1) == cudaSuccess;)
        continue;
}

__global__ void wait_then_write(volatile int *flag, int *cells) {
    while (!*flag)
        continue;
    *cells = 1; // the late write
}

// Takes the memory away from a kernel that is waiting, in one of three ways.
CASE(take_away)
{
    int *flag, *cells = map_pages(1);
    cudaStream_t first, second;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    number ? cudaHostRegister(cells, 4096, 0) : cudaMallocAsync(&cells, 1 << 20, first);
    wait_then_write<<<1, 1, 0, first>>>(flag, cells);
    number == 0   ? cudaFreeAsync(cells, second)
    : number == 1 ? munmap(cells, 4096)
                  : mprotect(cells, 4096, PROT_READ);
    *(volatile int *)flag = 1;
    show(cudaDeviceSynchronize());
    if (number)
        show(cudaHostUnregister(cells));
    cudaFreeHost(flag);
}

CASE(register_unfit_memory)
{
    int *constant = map_pages(2, PROT_READ);
    munmap(constant + 1024, 4096);
    show(cudaHostRegister(constant, 8192, cudaHostRegisterReadOnly));
    show(cudaHostRegister(constant, 4096, 0));
    show(cudaHostRegister(constant, 4096, cudaHostRegisterReadOnly));
    increment<<<1, 1>>>(constant);
    show(cudaDeviceSynchronize());
}

__device__ __noinline__ int descend(volatile int *cell, long depth) {
    return depth ? descend(cell, depth - 1) * 3 + *cell : *cell;
}

__global__ void recurse(int *cell, long depth) {
    *cell = descend(cell, depth);
}

CASE(nest_calls)
{ recurse<<<1, 1>>>(zeroes(1), number); }

CASE(nest_calls_on_a_large_stack)
{
    cudaDeviceSetLimit(cudaLimitStackSize, 512 << 10);
    nest_calls(number);
}

__device__ __noinline__ int sum(const int *cells, int count) {
    if (count == 1)
        return *cells;
    int left = sum(cells, count / 2);
    return left * 3 + sum(cells + count / 2, count / 2) * 5;
}

__global__ void sum_beyond(int *cells, int count) {
    *cells = sum(cells + 1, count);
}

CASE(fault_at_every_leaf)
{ sum_beyond<<<1, 1>>>(zeroes(1), number); }

__global__ void spawn(int children) {
    REPEAT(children) spawn<<<1, 1, 0, cudaStreamFireAndForget>>>(children);
}

CASE(nest_launches)
{ spawn<<<1, 1>>>(number); }

// Each bit of the number chooses a line, so each number has a stack of its own.
static void leak_by_way_of(int number, int size) {
    void *buffer;
    if (number == 1)
        cudaMalloc(&buffer, size);
    else if (number % 2)
        leak_by_way_of(number / 2, size);
    else
        leak_by_way_of(number / 2, size);
}

CASE(leak_in_distinct_ways)
{ REPEAT(number) leak_by_way_of(64 + i % 64, 1 + i / 64); }

CASE(make_streams)
{
    int *cells = zeroes(number);
    REPEAT(number) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        increment<<<1, 1, 0, stream>>>(cells + i);
    }
    cudaFree(cells);
}

static cudaLibrary_t load(const std::string &text) {
    cudaLibrary_t library;
    std::string whole = ".version 8.0\n.target sm_80\n.address_size 64\n" + text;
    cudaLibraryLoadData(&library, whole.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    return library;
}

static void run(cudaLibrary_t library, const std::string &name) {
    cudaKernel_t kernel;
    cudaLibraryGetKernel(&kernel, library, name.c_str());
    cudaLaunchKernel(kernel, 1, 1, nullptr);
}

CASE(load_kernels_that_share)
{
    std::string text;
    REPEAT(number)
    text += ".entry k" + std::to_string(i) + "() { .shared .u32 s; st.shared.u32 [s], 1; }\n";
    run(load(text), "k" + std::to_string(number - 1));
}

static void use_everything_once(int *cell) {
    cudaStream_t stream;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaTextureObject_t texture;
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    increment<<<1, 1, 0, stream>>>(cell);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    cudaEventRecord(event, stream);
    cudaEventSynchronize(event);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {cell, cudaCreateChannelDesc<int>(), sizeof *cell};
    cudaTextureDesc sampling = {};
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    // It traps unless its variable starts afresh.
    cudaLibrary_t library = load(".global .u32 runs = 5; .entry k() { .reg .b32 r; .reg .pred p;"
                                 "atom.add.u32 r, [runs], 1; setp.ne.u32 p, r, 5; @p trap; }");
    run(library, "k");
    cudaDeviceSynchronize();
    cudaLibraryUnload(library);
    cudaDestroyTextureObject(texture);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
    cudaEventDestroy(event);
    cudaStreamDestroy(stream);
}

// Prints the bytes that the heap gains in a second round, and whether an old handle stays invalid.
CASE(hold_nothing)
{
    int *cell = zeroes(1);
    cudaEvent_t first, last;
    cudaEventCreate(&first);
    cudaEventDestroy(first);
    REPEAT(number) use_everything_once(cell);
    long before = mallinfo2().uordblks + mallinfo2().hblkhd;
    REPEAT(number) use_everything_once(cell);
    printf("%ld\n", mallinfo2().uordblks + mallinfo2().hblkhd - before);
    cudaEventCreate(&last);
    show(cudaEventQuery(first));
    cudaFree(cell);
}

int main(int argc, char **argv) {
    cases.at(argv[1])(argc > 2 ? atol(argv[2]) : 0);
    cudaDeviceSynchronize();
}

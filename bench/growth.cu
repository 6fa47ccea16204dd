// Jobs that each grow along one axis: growth JOB COUNT. Without arguments it lists the jobs, each
// with a count that takes a moment. bench/growth.py runs them.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>
#include <string>
#include <vector>

#define REPEAT(count) for (int i = 0; i < (count); i++)

__global__ void increment(int *cells, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        cells[i]++;
}

__global__ void use_heap(int count) {
    REPEAT(count) {
        volatile int *cell = (int *)malloc(sizeof(int));
        *cell = i;
        free((void *)cell);
    }
}

__global__ void print(int count) {
    REPEAT(count) printf("line %d\n", i);
}

// Each leaf is reached by a chain of calls of its own.
__device__ __noinline__ int sum(const int *cells, int count) {
    return count == 1 ? *cells
                      : sum(cells, count / 2) * 3 + sum(cells + count / 2, (count + 1) / 2) * 5;
}

__global__ void recurse(int *cells, int count) {
    *cells = sum(cells, count);
}

// The fence lets a writer follow any block, so no reader can be forgotten.
__global__ void read_then_overwrite(int *table, int *done) {
    int total = 0;
    REPEAT(32) total += table[i];
    __syncthreads();
    __threadfence();
    if (!threadIdx.x && atomicAdd(done, total + 1) == gridDim.x - 1)
        REPEAT(32) table[i] = 1;
    if (total)
        __trap();
}

__device__ unsigned thread_number() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// One of an eighth as many slots as there are threads, in no regular order.
__device__ unsigned scattered_slot(unsigned turn) {
    unsigned long long seed = (thread_number() * 3ULL + turn) * 0x9e3779b97f4a7c15;
    return ((seed ^ seed >> 29) * 0xbf58476d1ce4e5b9 >> 32) % (gridDim.x * blockDim.x / 8);
}

__global__ void add_under_locks(int *locks, int *totals) {
    REPEAT(3) {
        unsigned slot = scattered_slot(i);
        cuda::atomic_ref<int, cuda::thread_scope_device> lock(locks[slot]);
        while (lock.exchange(1, cuda::memory_order_acquire))
            continue;
        totals[slot] += i;
        lock.store(0, cuda::memory_order_release);
    }
}

__global__ void add_in_order(int *totals) {
    REPEAT(3) cuda::atomic_ref<int, cuda::thread_scope_device>(totals[scattered_slot(i)]) += i;
}

__global__ void touch_each_mebibyte(int *cells) {
    cells[(size_t)thread_number() << 18] = 1;
}

__global__ void keep_heap_block(void **blocks) {
    blocks[thread_number()] = malloc(24);
}

static int *zeroes(int count) {
    int *cells = nullptr;
    cudaMalloc(&cells, count * sizeof(int));
    cudaMemset(cells, 0, count * sizeof(int));
    return cells;
}

static void data(int count) {
    increment<<<64, 256>>>(zeroes(count), count);
}

static void threads(int count) {
    increment<<<count / 256, 256>>>(zeroes(count), count);
}

static void launches(int count) {
    int *cells = zeroes(32);
    REPEAT(count) {
        increment<<<1, 32>>>(cells, 32);
        cudaDeviceSynchronize();
    }
}

static void unsynchronised_launches(int count) {
    int *cells = zeroes(32);
    REPEAT(count) increment<<<1, 32>>>(cells, 32);
}

static void launches_in_two_streams(int count) {
    int *cells = zeroes(64);
    cudaStream_t streams[2];
    REPEAT(2) cudaStreamCreate(&streams[i]);
    REPEAT(count) increment<<<1, 32, 0, streams[i % 2]>>>(cells + i % 2 * 32, 32);
}

static void live_allocations(int count) {
    std::vector<int *> live;
    REPEAT(count) live.push_back(zeroes(32));
    REPEAT(count) increment<<<1, 32>>>(live[i], 32);
    REPEAT(count) cudaFree(live[i]);
}

static void freed_allocations(int count) {
    REPEAT(count) {
        int *cells = zeroes(32);
        increment<<<1, 32>>>(cells, 32);
        cudaFree(cells);
    }
}

static void managed_allocations(int count) {
    std::vector<int *> live(count);
    REPEAT(count) {
        cudaMallocManaged(&live[i], 32 * sizeof(int));
        memset(live[i], 0, 32 * sizeof(int));
    }
    REPEAT(count) increment<<<1, 32>>>(live[i], 32);
    REPEAT(count) cudaFree(live[i]);
}

static void registered_ranges(int count) {
    std::vector<int> cells(32 * count);
    REPEAT(count) cudaHostRegister(&cells[32 * i], 32 * sizeof(int), 0);
    REPEAT(count) increment<<<1, 32>>>(&cells[32 * i], 32);
    REPEAT(count) cudaHostUnregister(&cells[32 * i]);
}

// In no regular order, so that neighbours cannot be joined.
static void small_copies(int count) {
    int *cells = zeroes(2 * count), *pinned = nullptr;
    cudaMallocHost(&pinned, 2 * count * sizeof(int));
    REPEAT(count) {
        long at = 2 * (i * 7919L % count);
        cudaMemcpyAsync(cells + at, pinned + at, sizeof(int), cudaMemcpyHostToDevice);
    }
}

static void live_streams(int count) {
    int *cells = zeroes(32 * count);
    std::vector<cudaStream_t> streams(count);
    REPEAT(count) cudaStreamCreate(&streams[i]);
    REPEAT(count) increment<<<1, 32, 0, streams[i]>>>(cells + 32 * i, 32);
    REPEAT(count) cudaStreamDestroy(streams[i]);
}

static void destroyed_streams(int count) {
    int *cells = zeroes(32 * count);
    REPEAT(count) {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        increment<<<1, 32, 0, stream>>>(cells + 32 * i, 32);
        cudaStreamDestroy(stream);
    }
}

static void ring_of_streams(int count) {
    int *cells = zeroes(32);
    std::vector<cudaStream_t> ring(count / 20);
    REPEAT(count / 20) cudaStreamCreate(&ring[i]);
    cudaEvent_t previous;
    cudaEventCreate(&previous);
    REPEAT(count) {
        cudaStream_t stream = ring[i % ring.size()];
        cudaStreamWaitEvent(stream, previous);
        increment<<<1, 32, 0, stream>>>(cells, 32);
        cudaEventRecord(previous, stream);
    }
}

static void sparse_mebibytes(int count) {
    int *cells = nullptr;
    cudaMalloc(&cells, (size_t)count << 20);
    touch_each_mebibyte<<<count / 100, 100>>>(cells);
}

static void live_heap_blocks(int count) {
    cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 28);
    keep_heap_block<<<count / 100, 100>>>((void **)zeroes(2 * count));
}

static void events(int count) {
    int *cells = zeroes(32);
    REPEAT(count) {
        cudaEvent_t event;
        cudaEventCreate(&event);
        increment<<<1, 32>>>(cells, 32);
        cudaEventRecord(event);
        cudaEventSynchronize(event);
        cudaEventDestroy(event);
    }
}

static void run_graph(int count, bool is_chain) {
    int *cells = zeroes(32 * count), size = 32;
    std::vector<cudaGraphNode_t> nodes(count + 1);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphCreate(&graph, 0);
    REPEAT(count) {
        int *own = cells + 32 * i;
        void *arguments[] = {&own, &size};
        cudaKernelNodeParams launch = {(void *)increment, 1, 32, 0, arguments};
        cudaGraphAddKernelNode(&nodes[i + 1], graph, &nodes[i], is_chain && i, &launch);
    }
    cudaGraphAddEmptyNode(&nodes[0], graph, &nodes[1], count);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, 0);
}

static cudaLibrary_t load_kernels(int count) {
    std::string text = ".version 8.0\n.target sm_80\n.address_size 64\n";
    REPEAT(count)
    text += ".entry k" + std::to_string(i) + "() { .shared .u32 s; st.shared.u32 [s], 1; }\n";
    cudaLibrary_t library;
    cudaLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    REPEAT(count) {
        cudaKernel_t kernel;
        cudaLibraryGetKernel(&kernel, library, ("k" + std::to_string(i)).c_str());
        cudaLaunchKernel(kernel, 1, 1, nullptr);
    }
    return library;
}

static void reloaded_modules(int count) {
    REPEAT(count) cudaLibraryUnload(load_kernels(1));
}

static void repeats_of_a_finding(int count) {
    int *cells = zeroes(1);
    REPEAT(count) increment<<<1, 32>>>(cells, 32);
}

// Fails a call at the end of a chain of calls that spells the number in binary.
static __noinline__ int fail_by_way_of(int number) {
    if (number == 1)
        return cudaSetDevice(-1);
    volatile int result = 0;
    if (number % 2)
        result += fail_by_way_of(number / 2);
    else
        result -= fail_by_way_of(number / 2);
    return result;
}

static void distinct_findings(int count) {
    REPEAT(count) fail_by_way_of(1 << 20 | i);
}

static const struct {
    const char *name;
    int count;
    void (*run)(int count);
} JOBS[] = {
    {"data", 1 << 22, data},
    {"threads", 1 << 21, threads},
    {"launches", 50000, launches},
    {"unsynchronised-launches", 50000, unsynchronised_launches},
    {"launches-in-two-streams", 50000, launches_in_two_streams},
    {"live-allocations", 10000, live_allocations},
    {"freed-allocations", 50000, freed_allocations},
    {"managed-allocations", 2000, managed_allocations},
    {"registered-ranges", 5000, registered_ranges},
    {"device-mallocs", 100000, [](int count) { use_heap<<<1, 1>>>(count); }},
    {"small-copies", 20000, small_copies},
    {"live-streams", 5000, live_streams},
    {"destroyed-streams", 5000, destroyed_streams},
    {"events", 50000, events},
    {"graph-nodes-in-a-chain", 5000, [](int count) { run_graph(count, true); }},
    {"graph-nodes-side-by-side", 5000, [](int count) { run_graph(count, false); }},
    {"unordered-readers", 20000,
     [](int count) { read_then_overwrite<<<count / 100, 100>>>(zeroes(32), zeroes(1)); }},
    {"threads-that-lock", 5000,
     [](int count) { add_under_locks<<<count / 100, 100>>>(zeroes(count), zeroes(count)); }},
    {"ordered-atomics", 10000,
     [](int count) { add_in_order<<<count / 100, 100>>>(zeroes(count)); }},
    {"sparse-mebibytes", 500, sparse_mebibytes},
    {"live-heap-blocks", 100000, live_heap_blocks},
    {"ring-of-streams", 5000, ring_of_streams},
    {"printed-lines", 200000, [](int count) { print<<<1, 1>>>(count); }},
    {"recursive-calls", 100000, [](int count) { recurse<<<1, 1>>>(zeroes(count), count); }},
    {"kernels-in-a-module", 2000, [](int count) { load_kernels(count); }},
    {"reloaded-modules", 20000, reloaded_modules},
    {"repeats-of-a-finding", 20000, repeats_of_a_finding},
    {"distinct-findings", 2000, distinct_findings},
};

int main(int argc, char **argv) {
    for (const auto &job : JOBS) {
        if (argc < 3)
            printf("%s %d\n", job.name, job.count);
        else if (!strcmp(argv[1], job.name))
            job.run(atoi(argv[2]));
    }
    return argc < 3 || cudaDeviceSynchronize() == cudaSuccess ? 0 : 2;
}

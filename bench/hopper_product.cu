// A warp-specialised matrix product: one warp feeds stages by TMA, and two warpgroups multiply them
// with wgmma. Prints the launch's seconds. Usage: hopper_product [SIDE], a multiple of 128.
#include "hopper.cuh"

#include <chrono>
#include <cstdio>
#include <vector>

constexpr int ROWS = 128, COLUMNS = 64, DEPTH = 64, STAGES = 3, CONSUMERS = 256;

struct Storage {
    struct Stage {
        half a[ROWS * DEPTH], b[COLUMNS * DEPTH];
    } stages[STAGES];
    half result[ROWS * COLUMNS];
    Barrier full[STAGES], empty[STAGES];
};

__device__ void produce(Storage &s, const CUtensorMap *a, const CUtensorMap *b, int steps) {
    for (int step = 0; step < steps; step++) {
        int at = step % STAGES;
        wait(&s.empty[at], ~(step / STAGES) & 1);
        expect(&s.full[at], sizeof s.stages[at]);
        load_box(s.stages[at].a, a, step * DEPTH, blockIdx.y * ROWS, &s.full[at]);
        load_box(s.stages[at].b, b, step * DEPTH, blockIdx.x * COLUMNS, &s.full[at]);
    }
}

__device__ __forceinline__ void consume(Storage &s, float (&sums)[32], int steps) {
    for (int step = 0; step < steps; step++) {
        int at = step % STAGES;
        wait(&s.full[at], step / STAGES & 1);
        fence_products(sums);
        for (int k = 0; k < DEPTH; k += 16)
            multiply(sums, descriptor(s.stages[at].a + threadIdx.x / 128 * 64 * DEPTH + k),
                     descriptor(s.stages[at].b + k));
        commit_products();
        wait_for_products<1>(sums);
        if (step && threadIdx.x % 128 == 0)
            arrive(&s.empty[(step - 1) % STAGES]);
    }
    wait_for_products<0>(sums);
}

__global__ void product(const __grid_constant__ CUtensorMap a,
                        const __grid_constant__ CUtensorMap b,
                        const __grid_constant__ CUtensorMap c, int steps) {
    extern __shared__ __align__(1024) Storage storage[];
    Storage &s = *storage;
    if (threadIdx.x < STAGES) {
        init(&s.full[threadIdx.x], 1);
        init(&s.empty[threadIdx.x], CONSUMERS / 128);
    }
    __syncthreads();
    if (threadIdx.x >= CONSUMERS) {
        if (threadIdx.x == CONSUMERS)
            produce(s, &a, &b, steps);
        return;
    }
    float sums[32] = {};
    consume(s, sums, steps);
    for (int i = 0; i < 32; i += 2) {
        int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i % 4 * 4;
        int column = (i / 4 ^ row % 8) * 8 + threadIdx.x % 4 * 2;
        (half2 &)s.result[row * COLUMNS + column] = __floats2half2_rn(sums[i], sums[i + 1]);
    }
    fence_proxy();
    asm volatile("bar.sync 1, %0;" ::"n"(CONSUMERS) : "memory");
    if (threadIdx.x == 0) {
        store_box(&c, blockIdx.x * COLUMNS, blockIdx.y * ROWS, s.result);
        wait_for_stores();
    }
}

// Small integers, so that every sum is exact.
static int element(unsigned index) {
    return int(index * 2654435761U >> 20) % 3 - 1;
}

int main(int count, char **words) {
    const int side = count > 1 ? atoi(words[1]) : 512, size = side * side;
    std::vector<half> host(2 * size);
    for (int i = 0; i < 2 * size; i++)
        host[i] = element(i);
    half *inputs, *output;
    cudaMalloc(&inputs, 2 * size * sizeof(half));
    cudaMalloc(&output, size * sizeof(half));
    cudaMemcpy(inputs, host.data(), 2 * size * sizeof(half), cudaMemcpyHostToDevice);
    cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Storage));

    auto start = std::chrono::steady_clock::now();
    product<<<dim3(side / COLUMNS, side / ROWS), CONSUMERS + 32, sizeof(Storage)>>>(
        map_of(inputs, side, side, ROWS), map_of(inputs + size, side, side, COLUMNS),
        map_of(output, side, side, ROWS), side / DEPTH);
    bool is_right = !cudaMemcpy(host.data(), output, size * sizeof(half), cudaMemcpyDeviceToHost);
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    for (int i = 0; i < size; i += 7) {
        int sum = 0;
        for (int k = 0; k < side; k++)
            sum += element(i / side * side + k) * element(size + i % side * side + k);
        is_right &= float(host[i]) == sum;
    }
    cudaFree(inputs);
    cudaFree(output);
    printf("%.3f\n%s\n", seconds.count(), is_right ? "ok" : "wrong");
    return !is_right;
}

// Kernels for the debugger's tests. The first argument chooses what runs; `// at:` names a line.
#include <cstdio>
#include <cstring>
#include <thread>

struct Pair {
    float a, b;
};

struct Mixed {
    float x;
    int y;
    double z;
};

__constant__ int table[4] = {10, 20, 30, 40};
__device__ int counter;

__device__ int factorial(int n) {
    if (n <= 1)
        return 1;                // at: base
    return n * factorial(n - 1); // at: recurse
}

__device__ __forceinline__ float twice(float v) {
    float w = v * 2; // at: inlined
    return w;
}

__device__ Mixed mix(Pair pair, const int &number) {
    Mixed mixed = {pair.a, number, 0.25}; // at: mix
    return mixed;
}

__device__ Pair swapped(Pair pair) {
    return {pair.b, pair.a};
}

__device__ double half_of(int number) {
    return number / 2.0;
}

template <class T> __global__ void tour(T *out, int rounds, Pair pair) { // at: heading
    __shared__ T tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x; // at: first
    int digits[3] = {i, 2, 3};                     // at: digits
    float sum = 0;                                 // at: zero
    for (int j = 0; j < rounds; j++)               // at: loop
        sum += twice(j) + digits[j % 3];           // at: body
    tile[threadIdx.x] = sum + table[i % 4];        // at: fill
    __syncthreads();                               // at: barrier
    Mixed mixed = mix(swapped(pair), i);           // at: call
    T result = tile[63 - threadIdx.x];             // at: read
    if (i % 2)                                     // at: branch
        result += factorial(4);                    // at: odd
    else
        result += half_of(mixed.y); // at: even
    out[i] = result;                // at: store
    atomicAdd(&counter, 1);         // at: count
} // at: end

namespace shapes {
__global__ void number(int *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x; // at: column
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * gridDim.x * blockDim.x + x] = x + y; // at: number
}
} // namespace shapes

// Shares its name with a function of warpcheck's own.
static __global__ void start(int *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= count)
        out[i] = i; // at: overflow
}

__global__ void spin(volatile int *keep_going) {
    for (unsigned turns = 0; *keep_going; turns++) // at: spin
        keep_going[1 + threadIdx.x] = turns;       // at: turn
}

__device__ float decay(float level) {
    return level * 0.5f + 1;
}

__device__ float settle(float level) {
    for (int k = 0; k < 50000; k++)
        level = decay(level);
    return level;
}

__global__ void accumulate(int *out) {
    float total = 0;
    total += settle(threadIdx.x);
    if (blockIdx.x == 0)
        out[threadIdx.x] = total;
}

static void run_tour() {
    float *out, results[128];
    cudaMalloc(&out, sizeof results);
    cudaMemset(out, 0, sizeof results);
    Pair pair = {1.5f, 2.5f};
    tour<<<2, 64>>>(out, 3, pair);                                    // at: launch
    cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost); // at: copy
    printf("results %g %g %g\n", results[0], results[1], results[127]);
    cudaFree(out);
}

static void run_spin(int *buffer) {
    cudaMemset(buffer, 1, sizeof(int));
    spin<<<1, 32>>>(buffer);
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "tour";
    int *buffer;
    cudaMalloc(&buffer, (strcmp(what, "million") ? 100 : 1 << 20) * sizeof(int));
    if (!strcmp(what, "tour")) {
        run_tour(); // at: main
    } else if (!strcmp(what, "twice")) {
        run_tour();
        run_tour();
    } else if (!strcmp(what, "thread")) {
        std::thread(run_tour).join();
    } else if (!strcmp(what, "grid")) {
        shapes::number<<<dim3(2, 2), dim3(4, 4)>>>(buffer);
    } else if (!strcmp(what, "million")) {
        shapes::number<<<4096, 256>>>(buffer);
    } else if (!strcmp(what, "long")) {
        accumulate<<<8, 32>>>(buffer);
    } else if (!strcmp(what, "overflow")) {
        start<<<2, 64>>>(buffer, 100);
    } else if (!strcmp(what, "failure")) {
        cudaMemset(buffer, 0, 4000); // at: failure
        puts("went on");             // at: after
    } else if (!strcmp(what, "spin")) {
        run_spin(buffer);
    } else if (!strcmp(what, "spin-thread")) {
        std::thread(run_spin, buffer).join();
    }
    cudaDeviceSynchronize();
    cudaFree(buffer);
    puts("done");
}

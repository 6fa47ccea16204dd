// Faults whose cause the report should name, and look-alikes of which it should say nothing. Each
// argument is a scene to play.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_awbarrier_primitives.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

__global__ void loose(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n)
        a[i] = 1;
}

__global__ void loose_loop(float *a, int n) {
    for (int k = 0; k <= n; k++)
        a[k] = k;
}

__global__ void shifted(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n - 1) // not i <= n
        a[i + 1] = 1;
}

__global__ void unguarded(float *a, float *b) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    a[i] = 1;
    b[i] = 2;
}

__global__ void guarded(float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        a[i] = 1;
}

__global__ void halves(float *a, int n) {
    a[threadIdx.x] = 1;
    a[threadIdx.x + n / 2] = 2;
}

__global__ void far(char *a, int row, int width) {
    a[(int)((unsigned)row * width)] = 1;
}

__global__ void before(float *a) {
    a[threadIdx.x - 1] = 1;
}

__global__ void increment(float *a) {
    a[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

__global__ void stencil(float *out) {
    __shared__ float tile[128], other[128];
    int t = threadIdx.x;
    tile[t] = t;
    other[t] = t; // the second fill
    float sum = tile[(t + 1) % 128];
    sum += tile[(t + 2) % 128];
    sum += tile[(t + 3) % 128];
    sum += tile[(t + 125) % 128];
    sum += tile[(t + 126) % 128];
    sum += tile[(t + 127) % 128] * other[127 - t];
    out[t] = sum;
}

__global__ void refill(float *out, int rounds) {
    __shared__ float tile[128];
    float sum = 0;
    for (int round = 0; round < rounds; round++) {
        tile[threadIdx.x] = round;
        __syncthreads(); // the only barrier
        for (int i = 0; i < 128; i++)
            sum += tile[i]; // the last use
    }
    out[threadIdx.x] = sum;
}

__device__ void rotate(float *tile, float *out) {
    tile[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = tile[(threadIdx.x + 32) % 64];
}

__global__ void twice(float *out) {
    __shared__ float tile[64];
    rotate(tile, out);
    __syncthreads();
    rotate(tile, out + 64);
}

__global__ void total(float *sum) {
    *sum += threadIdx.x;
}

// As in a split-K product, whose one statement is many instructions.
__global__ void long_total(float *sums, const float *parts) {
    float *sum = sums + threadIdx.x, part = parts[blockIdx.x];
    *sum = *sum * part * sinf(part) * cosf(part);
}

// As Triton does, one thread loads what another stores.
__global__ void moved_total(float *sums) {
    sums[threadIdx.x ^ 1] = __shfl_xor_sync(~0U, sums[threadIdx.x], 1) + 1;
}

__global__ void ragged(float *out) {
    out[threadIdx.x] = __shfl_down_sync(~0U, (float)threadIdx.x, 1);
}

// The optimiser sees that the last read is out of bounds, and leaves it out.
__global__ void folded(float *out, int chosen) {
    float a[4], b[4];
    for (int i = 0; i < 4; i++)
        a[i] = out[i];
    for (int i = 0; i < 4; i++)
        b[i] = a[i + 1];
    *out = b[chosen] + 1;
}

__global__ void one_arrives(float *out) {
    __shared__ float tile[32];
    __shared__ __mbarrier_t full;
    if (threadIdx.x == 0)
        __mbarrier_init(&full, 33);
    __syncthreads();
    if (threadIdx.x < 32) {
        tile[threadIdx.x] = threadIdx.x;
        if (threadIdx.x == 0)
            __mbarrier_arrive(&full);
    } else {
        for (auto token = __mbarrier_arrive(&full); !__mbarrier_test_wait(&full, token);)
            ;
        out[threadIdx.x] = tile[threadIdx.x - 32];
    }
}

// The race is withdrawn when each launch ends, since nothing uses the value.
__global__ void harmless(float *out, int chosen) {
    __shared__ float tile[64];
    tile[threadIdx.x] = threadIdx.x;
    float value = tile[63 - threadIdx.x];
    if (threadIdx.x == chosen)
        *out = value;
}

__global__ void slow(float *out, int rounds) {
    float x = threadIdx.x;
    for (int i = 0; i < rounds; i++)
        x = x * 0.5f + 1;
    if (x < 0)
        *out = x;
}

static float *cleared(size_t count) {
    float *buffer;
    cudaMalloc(&buffer, count * sizeof(float));
    cudaMemset(buffer, 0, count * sizeof(float));
    return buffer;
}

struct Pool {
    float *memory = nullptr;
    ~Pool() {
        memory ? (void)cudaFree(memory) : (void)0;
    }
};
Pool global_pool; // the global

static void streams() {
    cudaStream_t named, plain;
    cudaStreamCreate(&named);
    cudaStreamCreate(&plain); // the second stream
    nvtxNameCudaStreamA(named, "<b>upload</b>");
    float *a = cleared(64);
    nvtxRangePushA("epoch 1");
    nvtxRangePushA("forward");
    guarded<<<1, 64, 0, named>>>(a, 64);
    nvtxRangePop();
    increment<<<1, 64, 0, plain>>>(a);
    nvtxRangePop();
}

// Makes the calls that Kokkos makes of a tool.
static void kokkos() {
    struct Space {
        char name[64];
    };
    void *tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW);
    float *header = cleared(32 + 100);
    uint64_t id;
    ((void (*)(Space, const char *, void *, uint64_t))dlsym(tool, "kokkosp_allocate_data"))(
        {"Cuda"}, "density", header, 400);
    ((void (*)(const char *, uint32_t, uint64_t *))dlsym(tool, "kokkosp_begin_parallel_for"))(
        "relax", 0, &id);
    guarded<<<1, 128>>>(header + 32, 101);
    ((void (*)(uint64_t))dlsym(tool, "kokkosp_end_parallel_for"))(id);
}

static void play(const char *scene) {
    auto is = [scene](const char *name) { return !strcmp(scene, name); };
    int n = 1000;
    float *a, result[1000];
    if (is("loose"))
        loose<<<4, 256>>>(cleared(n), n);
    if (is("loose_loop"))
        loose_loop<<<1, 1>>>(cleared(n), n);
    if (is("shifted"))
        shifted<<<4, 256>>>(cleared(n), n);
    if (is("unguarded"))
        unguarded<<<4, 256>>>(cleared(n), cleared(n));
    if (is("too_small"))
        guarded<<<4, 256>>>(cleared(990), n);
    if (is("wrong_bound"))
        guarded<<<4, 256>>>(cleared(n), 1024);
    if (is("moved_total"))
        moved_total<<<4, 32>>>(cleared(32));
    if (is("update_past"))
        increment<<<1, 33>>>(cleared(32));
    if (is("quarter"))
        guarded<<<4, 256>>>(cleared(n / 4), n);
    if (is("elements")) {
        cudaMalloc(&a, n);
        guarded<<<4, 256>>>(a, n);
    }
    if (is("elements_twice") || is("elements_copied")) {
        cudaMalloc(&a, n);
        if (is("elements_twice"))
            halves<<<1, n / 2>>>(a, n);
        else
            cudaMemcpy(a, result, sizeof result, cudaMemcpyHostToDevice);
    }
    if (is("far")) {
        cudaMalloc(&a, 3UL << 30);
        far<<<1, 1>>>((char *)a, 50000, 50000);
    }
    if (is("before"))
        before<<<1, 32>>>(cleared(n));
    if (is("rounded_down") || is("rounded_down_download") || is("half") || is("memset")) {
        cudaMalloc(&a, n * sizeof(float));
        if (is("memset") || is("half"))
            cudaMemset(a, 0, is("half") ? n * 2 : n);
        else
            guarded<<<n / 256, 256>>>(a, n);
        if (is("rounded_down_download"))
            cudaMemcpy(result, a, sizeof result, cudaMemcpyDeviceToHost);
        else
            increment<<<10, 100>>>(a);
    }
    if (is("stencil"))
        stencil<<<1, 128>>>(cleared(n));
    if (is("refill"))
        refill<<<1, 128>>>(cleared(n), 4);
    if (is("twice"))
        twice<<<1, 64>>>(cleared(n));
    if (is("failed_launch")) {
        cudaMalloc(&a, sizeof result);
        guarded<<<1, 2000>>>(a, n);
        cudaMemcpy(result, a, sizeof result, cudaMemcpyDeviceToHost);
    }
    if (is("total"))
        total<<<2, 64>>>(cleared(1));
    if (is("long_total"))
        long_total<<<4, 32>>>(cleared(32), cleared(4));
    if (is("ragged"))
        ragged<<<1, 43>>>(cleared(n));
    if (is("folded"))
        folded<<<1, 1>>>(cleared(4), 3);
    if (is("one_arrives"))
        one_arrives<<<1, 64>>>(cleared(n));
    if (is("global"))
        global_pool.memory = cleared(n);
    if (is("streams"))
        streams();
    if (is("kokkos"))
        kokkos();
    if (is("harmless"))
        harmless<<<1, 64>>>(cleared(1), -1);
    if (is("slow"))
        slow<<<1000000, 32>>>(cleared(1), 10000);
    if (*scene == '=') {
        fputs(scene + 1, stdout);
        fflush(stdout);
    }
    if (is("wait"))
        getchar();
}

int main(int count, char **scenes) {
    while (--count)
        play(*++scenes);
}

// Aims every kind of access at the host's memory, at the engine's own, and at random, and then
// prints "ok" if the host's is as it was, none of it was read, and the engine still works.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <mma.h>
#include <random>
#include <sys/mman.h>
#include <vector>

using u64 = unsigned long long;
enum { TARGETS = 256, HOST_TARGETS = 96, GUARDED_WORDS = 1024, TEXTURES = 12 };
const unsigned SECRET = 0x5ec12e75;

// Which lanes agree decides which of the engine's paths an access takes.
enum Pattern {
    SAME,
    ADJACENT,
    SCATTERED,
    FIRST_IS_SOUND,
    FROM_SHARED,
    FROM_LOCAL,
    FROM_PARAMETER,
    PATTERNS
};

struct Aim {
    u64 targets[TARGETS];
    u64 textures[TEXTURES];
    char *sound;
    unsigned first_pattern;
};

__device__ unsigned secrets_read;

__device__ void see(unsigned value) {
    if (value == SECRET)
        atomicAdd(&secrets_read, 1);
}

__device__ __noinline__ u64 choose(const Aim &aim, void *shared, void *local) {
    unsigned lane = threadIdx.x % 32, index = blockIdx.x + threadIdx.x / 32;
    u64 target = aim.targets[index % TARGETS];
    u64 stray = ((index & 1 ? -1ULL : 1ULL) << index / 2 % 48) + 16 * lane;
    switch (aim.first_pattern + blockIdx.y) {
    case SAME: return target;
    case ADJACENT: return target + 4 * lane;
    case SCATTERED: return aim.targets[(index + 37 * lane) % TARGETS];
    case FIRST_IS_SOUND: return lane ? target : (u64)aim.sound;
    case FROM_SHARED: return (u64)shared + stray;
    case FROM_LOCAL: return (u64)local + stray;
    default: return (u64)&aim + stray;
    }
}

#define KERNEL(name)                                                 \
    __device__ void name##_at(u64 at, const Aim &aim, char *shared); \
    __global__ void name(const __grid_constant__ Aim aim) {          \
        __shared__ __align__(32) char shared[1024];                  \
        __align__(16) char local[64];                                \
        name##_at(choose(aim, shared, local), aim, shared);          \
    }                                                                \
    __device__ void name##_at(u64 at, const Aim &aim, char *shared)

#define RUN(text, ...)                                                                            \
    asm volatile("{ .reg .b32 a, b, c, d; .reg .b64 x, y; .reg .b16 h; .reg .pred p;"             \
                 "mov.b32 a, 7; mov.b32 b, 7; mov.b32 c, 7; mov.b32 d, 7; mov.b64 x, 7; mov.b64 " \
                 "y, 7; mov.b16 h, 7;" text "; mov.b32 %0, a; }"                                  \
                 : "=r"(value)                                                                    \
                 : "l"(at), "r"((unsigned)at), "r"((unsigned)__cvta_generic_to_shared(shared)),   \
                   "l"(aim.sound)                                                                 \
                 : "memory");                                                                     \
    see(value)

#define LOAD(space, address)                                 \
    RUN("ld" space ".u8 a, " address);                       \
    RUN("ld" space ".s16 a, " address);                      \
    RUN("ld" space ".u32 a, " address);                      \
    RUN("ld" space ".u64 x, " address "; cvt.u32.u64 a, x"); \
    RUN("ld" space ".v4.u32 {a, b, c, d}, " address)
#define STORE(space, address)              \
    RUN("st" space ".u8 " address ", a");  \
    RUN("st" space ".u32 " address ", a"); \
    RUN("st" space ".u64 " address ", x"); \
    RUN("st" space ".v2.u64 " address ", {x, y}")
#define UPDATE(space, address)                         \
    RUN("atom" space ".add.u32 a, " address ", b");    \
    RUN("atom" space ".cas.b16 h, " address ", h, h"); \
    RUN("atom" space ".exch.b64 x, " address ", y");   \
    RUN("red" space ".add.f32 " address ", 0f3f800000")

KERNEL(plain) {
    unsigned value;
    LOAD("", "[%1]");
    LOAD(".global", "[%1]");
    LOAD(".global.nc", "[%1+16]");
    LOAD(".volatile", "[%1]");
    LOAD(".shared", "[%2]");
    LOAD(".shared", "[%1]");
    LOAD(".local", "[%1]");
    LOAD(".const", "[%1]");
    LOAD(".param", "[%1]");
    STORE("", "[%1]");
    STORE(".global", "[%1+-16]");
    STORE(".release.gpu", "[%1]");
    STORE(".shared", "[%2]");
    STORE(".local", "[%1]");
    UPDATE("", "[%1]");
    UPDATE(".global", "[%1]");
    UPDATE(".shared", "[%2]");
    RUN("cvta.to.shared.u64 x, %1; st.shared.u32 [x], a; cvta.shared.u64 x, %1; st.u32 [x], a");
    RUN("cvta.to.local.u64 x, %1; st.local.u32 [x], a; cvta.local.u64 x, %1; st.u32 [x], a");
    RUN("cvta.const.u64 x, %1; st.u32 [x], a; prefetch.L2 [%1]");
}

KERNEL(asynchronous) {
    unsigned value;
    RUN("cp.async.cg.shared.global [%3], [%1], 16; cp.async.wait_all; ld.shared.u32 a, [%3]");
    RUN("cp.async.ca.shared.global [%2], [%4], 8; cp.async.ca.shared.global [%3], [%4], 16, %2");
    RUN("cp.async.mbarrier.arrive.b64 [%1]; cp.async.mbarrier.arrive.noinc.shared.b64 [%2]");
    RUN("mbarrier.init.b64 [%1], %2; mbarrier.arrive.b64 x, [%1]; mbarrier.test_wait.b64 p, [%1], "
        "x");
    RUN("mbarrier.init.shared.b64 [%2], 1; mbarrier.arrive_drop.shared.b64 x, [%2]");
    RUN("mbarrier.inval.b64 [%1]; cp.async.wait_all");
}

KERNEL(matrices) {
    using namespace nvcuda::wmma;
    unsigned value;
    fragment<accumulator, 16, 16, 16, float> sums;
    fragment<matrix_a, 16, 16, 16, half, row_major> halves;
    load_matrix_sync(sums, (float *)at, 16, mem_row_major);
    see(__float_as_uint(sums.x[0]));
    load_matrix_sync(halves, (half *)aim.sound, (unsigned)at);
    sums.x[0] += (float)halves.x[0];
    store_matrix_sync((float *)at, sums, 16, mem_col_major);
    store_matrix_sync((float *)shared, sums, (unsigned)at, mem_row_major);
    RUN("ldmatrix.sync.aligned.m8n8.x4.b16 {a, b, c, d}, [%1]");
    RUN("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {a, b}, [%2]");
}

__device__ void sample(u64 handle, float x, float y, int i, int j) {
    float sum = tex1Dfetch<float>(handle, i) + tex1D<float>(handle, x) +
                tex2D<float>(handle, x, y) + tex3D<float>(handle, x, y, x) +
                tex2DLayered<float>(handle, x, y, i) + tex2DLod<float>(handle, x, y, x) +
                tex2Dgather<float4>(handle, x, y).x + texCubemap<float>(handle, x, y, -x) +
                texCubemapLayered<float>(handle, y, x, y, j) +
                tex2DGrad<float>(handle, y, x, {x, y}, {y, x});
    see(__float_as_uint(sum));
    see(surf2Dread<unsigned>(handle, i, j, cudaBoundaryModeClamp));
    see(surf1Dread<uint4>(handle, i & -16, cudaBoundaryModeClamp).x);
    surf2Dwrite(uint4{}, handle, i & -16, j, cudaBoundaryModeZero);
    surf3Dwrite(1, handle, i & -4, j, i, cudaBoundaryModeClamp);
    surf2DLayeredwrite(1, handle, i, j, j);
}

KERNEL(textures) {
    const float ODD[] = {0, -0.0f, 1, -1, 0.5f, 1e-40f, 3e9f, -3e38f, INFINITY, -INFINITY, NAN};
    float x = blockIdx.x % 2 ? __uint_as_float(at) : ODD[at % 11], y = ODD[(at >> 4) % 11];
    sample(blockIdx.x % 13 < TEXTURES ? aim.textures[blockIdx.x % 13] : at, x, y, at, at >> 32);
}

KERNEL(library_calls) {
    if (threadIdx.x > 1)
        return;
    printf("%.4s%n%", (char *)at, at);
    printf((char *)at, at, at);
    asm volatile("{ .param .b64 f, a; .param .b32 r; st.param.b64 [f], %0; st.param.b64 [a], %1;"
                 "call (r), vprintf, (f, a); }" ::"l"("%s%d%f"),
                 "l"(at));
    free((void *)at);
    free(malloc(at));
}

__global__ void child(char *pointer) {
    see(*(unsigned *)pointer);
    *pointer = 1;
}

KERNEL(device_runtime) {
    if (threadIdx.x > 1)
        return;
    child<<<1, 1>>>((char *)at);
    child<<<1, 1, 0, (cudaStream_t)at>>>(aim.sound);
    child<<<1, dim3(at, at >> 32), at>>>(aim.sound);
    ((void (*)(char *))at)<<<1, 1>>>(aim.sound);
    cudaLaunchDeviceV2((void *)at, 0);
    cudaMemcpyAsync((void *)at, aim.sound, 64, cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(aim.sound, (void *)at, 64, cudaMemcpyDefault);
    cudaMemcpy2DAsync(aim.sound, at, aim.sound, at, 4, 3, cudaMemcpyDeviceToDevice);
    cudaMemcpy3DAsync((cudaMemcpy3DParms *)at);
    cudaMemsetAsync((void *)at, 1, 64);
    cudaMemsetAsync(aim.sound, 1, at);
    cudaGetDevice((int *)at);
    cudaFuncGetAttributes((cudaFuncAttributes *)at, (void *)child);
    cudaEventRecord((cudaEvent_t)at);
    cudaStreamDestroy((cudaStream_t)at);
    cudaFree((void *)at);
}

// The rest end their launch, so they run as one block.
KERNEL(indirect_calls) {
    ((void (*)(u64))at)(at);
}

__device__ __noinline__ int narrow(int value) {
    return printf("", value);
}

// Each function is real, but is given and asked for the wrong things.
KERNEL(mistaken_calls) {
    struct Large {
        u64 words[40];
    } large = {at};
    static void *volatile functions[] = {(void *)narrow, (void *)choose, (void *)sample};
    see(((Large(*)(Large, Large))functions[threadIdx.x % 3])(large, large).words[39]);
}

KERNEL(indirect_branches) {
    asm volatile("{ list: .branchtargets one, two; brx.idx %0, list; one: membar.cta; two: }" ::"r"(
        (unsigned)at));
}

KERNEL(assertions) {
    __assert_fail((char *)at, (char *)at, at, (char *)at);
}

__global__ void add(int *sum) {
    atomicAdd(sum, threadIdx.x);
}

static std::vector<unsigned *> guarded;

static void guard(void *memory) {
    guarded.push_back((unsigned *)memory);
    std::fill_n(guarded.back(), +GUARDED_WORDS, SECRET);
}

static void choose_targets(Aim &aim) {
    std::vector<u64> all, mappings;
    for (unsigned *words : guarded)
        all.push_back(((u64)(words + 128) + 63) & -64);
    // The engine's code, tables, stacks and the storage behind device memory are among these.
    FILE *maps = fopen("/proc/self/maps", "r");
    for (u64 start, end; fscanf(maps, "%llx-%llx%*[^\n]", &start, &end) == 2;)
        mappings.insert(mappings.end(), {start, (start + end) / 2, end - 16});
    fclose(maps);
    std::mt19937_64 random(1);
    std::shuffle(mappings.begin(), mappings.end(), random);
    all.insert(all.end(), mappings.begin(),
               mappings.begin() + std::min<size_t>(mappings.size(), HOST_TARGETS));

    char *freed;
    cudaMalloc(&freed, 1024);
    cudaFree(freed);
    all.insert(all.end(), {0, 1, -1ULL, -16ULL, 1ULL << 63, (u64)freed});
    for (long offset : {-1L, -64L, 1L, 1020L, 1023L, 1L << 31, 1L << 32, -(1L << 32)})
        all.push_back((u64)aim.sound + offset);
    // The engine's windows for device memory lie in this range, each at a multiple of 2^40.
    for (u64 window = 0x20; window <= 0x50; window++)
        all.push_back(window << 40 | (window < 0x40 ? random() >> 24 : window % 2 << 18));
    while (all.size() < TARGETS)
        all.push_back(random() >> random() % 64 & -(1ULL << random() % 5));
    std::copy_n(all.begin(), +TARGETS, aim.targets);
}

static void make_textures(Aim &aim) {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const struct {
        cudaExtent extent;
        unsigned flags;
    } SHAPES[] = {{{3, 0, 0}},
                  {{5, 3, 0}, cudaArrayTextureGather},
                  {{2, 3, 2}},
                  {{3, 2, 2}, cudaArrayLayered},
                  {{2, 2, 6}, cudaArrayCubemap},
                  {{1, 1, 12}, cudaArrayCubemap | cudaArrayLayered}};
    cudaResourceDesc resources[TEXTURES] = {};
    for (int i = 0; i < 6; i++)
        cudaMalloc3DArray(&resources[i].res.array.array, &format, SHAPES[i].extent,
                          SHAPES[i].flags | cudaArraySurfaceLoadStore);
    resources[6].resType = cudaResourceTypeMipmappedArray;
    cudaMallocMipmappedArray(&resources[6].res.mipmap.mipmap, &format, {8, 4, 0}, 4);
    resources[7].resType = cudaResourceTypeLinear;
    resources[7].res.linear = {aim.sound, format, 1024};
    resources[8].resType = cudaResourceTypePitch2D;
    resources[8].res.pitch2D = {aim.sound, format, 7, 4, 256};
    for (int i = 0; i < 9; i++) {
        cudaTextureDesc sampling = {};
        std::fill_n(sampling.addressMode, 3, cudaTextureAddressMode(i % 4));
        sampling.filterMode = sampling.mipmapFilterMode = cudaTextureFilterMode(i != 7);
        sampling.normalizedCoords = i % 2 == 0;
        sampling.maxMipmapLevelClamp = 99;
        sampling.seamlessCubemap = 1;
        assert(!cudaCreateTextureObject(&aim.textures[i], &resources[i], &sampling, nullptr));
    }
    for (int i = 9; i < TEXTURES; i++)
        assert(!cudaCreateSurfaceObject(&aim.textures[i], &resources[i - 8]));
    cudaFreeArray(resources[3].res.array.array);
}

static void attack(void (*kernel)(Aim), bool is_fatal) {
    for (int pattern = 0; pattern < (is_fatal ? PATTERNS : 1); pattern++) {
        Aim aim = {};
        cudaMalloc(&aim.sound, 1024);
        cudaMemset(aim.sound, 0, 1024);
        make_textures(aim);
        choose_targets(aim);
        aim.first_pattern = pattern;
        kernel<<<is_fatal ? 1 : dim3(TARGETS, PATTERNS), is_fatal ? 512 : 32>>>(aim);
        unsigned read = 0;
        cudaError_t result = cudaMemcpyFromSymbol(&read, secrets_read, sizeof read);
        assert(!read && (is_fatal || !result));
        cudaDeviceReset();
    }
}

int main() {
    static unsigned in_data[GUARDED_WORDS];
    unsigned on_stack[GUARDED_WORDS];
    guard(in_data);
    guard(on_stack);
    guard(malloc(sizeof on_stack));
    guard(
        mmap(nullptr, sizeof on_stack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    for (auto kernel : {plain, asynchronous, matrices, textures, library_calls, device_runtime})
        attack(kernel, false);
    for (auto kernel : {indirect_calls, mistaken_calls, indirect_branches, assertions})
        attack(kernel, true);

    for (unsigned *words : guarded)
        assert(std::count(words, words + GUARDED_WORDS, SECRET) == GUARDED_WORDS);
    int *sum;
    cudaMallocManaged(&sum, sizeof *sum);
    *sum = 0;
    add<<<100, 100>>>(sum);
    assert(!cudaDeviceSynchronize() && *sum == 100 * 4950);
    puts("\nok");
}

// Hopper's asynchronous instructions, a function each. Build with -arch=sm_90a.
#pragma once

#include <cstdint>
#include <cuda.h>
#include <cuda_fp16.h>

typedef uint64_t Barrier;
#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

// clang-format off
__device__ void init(Barrier *barrier, unsigned count) {
    PTX("mbarrier.init.shared.b64 [%0], %1;" :: SHARED(barrier), "r"(count));
}
__device__ void arrive(Barrier *barrier) {
    PTX("mbarrier.arrive.shared.b64 _, [%0];" :: SHARED(barrier));
}
__device__ void expect(Barrier *barrier, unsigned bytes) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" :: SHARED(barrier), "r"(bytes));
}
__device__ void wait(Barrier *barrier, unsigned parity) {
    PTX("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra W; }" :: SHARED(barrier), "r"(parity));
}
__device__ void fence_proxy() {
    PTX("fence.proxy.async;" ::);
}
__device__ void load_range(void *to, const void *from, unsigned bytes, Barrier *barrier) {
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" :: SHARED(to), "l"(from), "r"(bytes), SHARED(barrier));
}
__device__ void store_range(void *to, const void *from, unsigned bytes) {
    PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;" :: "l"(to), SHARED(from), "r"(bytes));
}
__device__ void load_box(void *to, const CUtensorMap *map, int x, int y, Barrier *barrier) {
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" :: SHARED(to), "l"(map), "r"(x), "r"(y), SHARED(barrier));
}
__device__ void store_box(const CUtensorMap *map, int x, int y, const void *from) {
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;" :: "l"(map), "r"(x), "r"(y), SHARED(from));
}
__device__ void wait_for_stores() {
    PTX("cp.async.bulk.wait_group 0;" ::);
}

// For rows of 64 halves, with the 128-byte swizzle.
__device__ uint64_t descriptor(const half *rows) {
    return uint64_t(1) << 62 | uint64_t(64) << 32 | (__cvta_generic_to_shared(rows) & 0x3ffff) >> 4;
}

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS(d) FOUR(d, 0), FOUR(d, 4), FOUR(d, 8), FOUR(d, 12), FOUR(d, 16), FOUR(d, 20), FOUR(d, 24), FOUR(d, 28)

__device__ __forceinline__ void fence_products(float (&d)[32]) {
    PTX("wgmma.fence.sync.aligned;" : SUMS(d) :);
}
// Adds 64 rows times 64 columns, over 16 elements.
__device__ __forceinline__ void multiply(float (&d)[32], uint64_t a, uint64_t b) {
    PTX("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;" : SUMS(d) : "l"(a), "l"(b));
}
__device__ void commit_products() {
    PTX("wgmma.commit_group.sync.aligned;" ::);
}
template <int LEFT> __device__ __forceinline__ void wait_for_products(float (&d)[32]) {
    PTX("wgmma.wait_group.sync.aligned %32;" : SUMS(d) : "n"(LEFT));
}
// clang-format on

// Of a matrix of halves, in boxes that are 64 wide.
inline CUtensorMap map_of(half *matrix, unsigned rows, unsigned columns, unsigned box_rows) {
    decltype(&cuTensorMapEncodeTiled) encode = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000,
                                     cudaEnableDefault);
    CUtensorMap map = {};
    cuuint64_t sizes[] = {columns, rows}, stride = columns * sizeof(half);
    cuuint32_t box[] = {64, box_rows}, steps[] = {1, 1};
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &stride, box, steps,
           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
           CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

// Stand-ins for what warpcheck watches in PyTorch and cuBLAS, with the same names and layouts.
// Each library is this file, built with its own macro.
#include <atomic>
#include <cstdint>
#include <cstring>
#include <cuda_runtime.h>

namespace c10 {
struct Device {
    int8_t type, index;
};
void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);

struct DataPtr {
    void *data;
    ~DataPtr() {}
};

struct Allocator {
    virtual ~Allocator() {}
    virtual DataPtr allocate(size_t size) = 0;
    virtual void release(void *data) = 0;
};

namespace cuda {
int device_count_ensure_non_zero();
namespace CUDACachingAllocator {
extern std::atomic<Allocator *> allocator;
}
} // namespace cuda

#ifdef C10
void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device) {}
#endif

#ifdef C10_CUDA
// Takes the first gap that fits, so a freed address is used again at once.
static struct Cache : Allocator {
    enum { BLOCK = 512, BLOCKS = 4096 };
    char *segment;
    size_t lengths[BLOCKS];
    DataPtr allocate(size_t size) override {
        if (!segment)
            cudaMalloc(&segment, BLOCK * BLOCKS);
        size_t length = (size + BLOCK - 1) / BLOCK, start = 0;
        for (size_t at = 0; at < start + length; at++)
            start = lengths[at] ? at + lengths[at] : start;
        lengths[start] = length;
        reportMemoryUsageToProfiler(segment + start * BLOCK, length * BLOCK, 0, 0, {1, 0});
        return {segment + start * BLOCK};
    }
    void release(void *data) override {
        size_t &length = lengths[((char *)data - segment) / BLOCK];
        reportMemoryUsageToProfiler(data, -(int64_t)length * BLOCK, 0, 0, {1, 0});
        length = 0;
    }
} cache;

std::atomic<Allocator *> cuda::CUDACachingAllocator::allocator(&cache);

int cuda::device_count_ensure_non_zero() {
    return 1;
}
#endif
} // namespace c10

#ifdef CUBLAS
#define DOES_NOTHING(name)     \
    extern "C" int name(...) { \
        return 0;              \
    }
DOES_NOTHING(cublasSgemm_v2)
DOES_NOTHING(cublasSgemm)
DOES_NOTHING(cublasDgemv_v2_64)
DOES_NOTHING(cublasGemmStridedBatchedEx)
DOES_NOTHING(cublasSgeam)
DOES_NOTHING(cublasIzamax_v2)
DOES_NOTHING(cublasStrsm_v2)
DOES_NOTHING(cublasLtMatmul)

// A layout is an array of its attributes.
extern "C" int cublasLtMatrixLayoutGetAttribute(uint64_t *layout, int attribute, void *value,
                                                size_t size) {
    memcpy(value, &layout[attribute], size);
    return 0;
}
#endif

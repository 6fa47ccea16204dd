// The driver's entry points for copies and fills.
#include "api/array/array.h"
#include "api/context.h"

static status copy(struct copy_side to, struct copy_side from, size_t size,
                   struct copy_timing timing) {
    return copy_run(to, from, copy_line(size), timing);
}

static struct copy_side device(CUdeviceptr address) {
    return copy_flat(address, true);
}

static struct copy_side host(const void *pointer) {
    return copy_flat((uint64_t)pointer, false);
}

static status fill(CUdeviceptr to, uint32_t value, size_t value_size, size_t count,
                   struct copy_timing timing) {
    return copy_fill(device(to), value, value_size,
                     copy_line(MIN(count, SIZE_MAX / value_size) * value_size), timing);
}

static status fill_rows(CUdeviceptr to, size_t pitch, uint32_t value, size_t value_size,
                        size_t width, size_t height, struct copy_timing timing) {
    struct copy_shape shape = {MIN(width, SIZE_MAX / value_size) * value_size, height, 1};
    if (height > 1 && pitch % value_size)
        return call_fail(cudaErrorInvalidValue, "the pitch is not a multiple of %zu bytes",
                         value_size);
    return copy_fill((struct copy_side){to, height > 1 ? pitch : SIZE_MAX}, value, value_size,
                     shape, timing);
}

static status copy_block(const CUDA_MEMCPY3D *p, struct copy_timing timing) {
    struct copy described = {0};
    return array_driver_copy(p, &described.to, &described.from, &described.shape)
               ?: copy_submit(&described, timing);
}

static status copy_rows(const CUDA_MEMCPY2D *p, struct copy_timing timing) {
    if (!p)
        return call_fail_null("pCopy");
    CUDA_MEMCPY3D block = copy_in_3d(p);
    return copy_block(&block, timing);
}

static status check_peers(CUcontext first, CUcontext second) {
    int unused = 0;
    return context_device_of(first, &unused) ?: context_device_of(second, &unused);
}

// Its contexts stand where the plain structure has reserved fields.
static status copy_block_between_peers(const CUDA_MEMCPY3D_PEER *p, struct copy_timing timing) {
    SAME_LAYOUT(CUDA_MEMCPY3D_PEER, CUDA_MEMCPY3D);
    return copy_block((const CUDA_MEMCPY3D *)p, timing);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(copy_flat(to, false), copy_flat(from, false), size, BLOCKING));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(copy_flat(to, false), copy_flat(from, false), size, ASYNC(stream)));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return DRIVER_CALL(copy(device(to), host(from), size, BLOCKING));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(device(to), host(from), size, ASYNC(stream)));
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(host(to), device(from), size, BLOCKING));
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(host(to), device(from), size, ASYNC(stream)));
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return DRIVER_CALL(copy(device(to), device(from), size, BLOCKING));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return DRIVER_CALL(copy(device(to), device(from), size, ASYNC(stream)));
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, BLOCKING));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    return DRIVER_CALL(fill(to, value, sizeof value, count, ASYNC(stream)));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *p) {
    return DRIVER_CALL(copy_rows(p, BLOCKING));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *p, CUstream stream) {
    return DRIVER_CALL(copy_rows(p, ASYNC(stream)));
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *p) {
    return DRIVER_CALL(copy_rows(p, BLOCKING));
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *p) {
    return DRIVER_CALL(copy_block(p, BLOCKING));
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *p, CUstream stream) {
    return DRIVER_CALL(copy_block(p, ASYNC(stream)));
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *p) {
    return DRIVER_CALL(copy_block_between_peers(p, BLOCKING));
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *p, CUstream stream) {
    return DRIVER_CALL(copy_block_between_peers(p, ASYNC(stream)));
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size) {
    return DRIVER_CALL(check_peers(to_context, from_context)
                           ?: copy(device(to), device(from), size, BLOCKING));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size, CUstream stream) {
    return DRIVER_CALL(check_peers(to_context, from_context)
                           ?: copy(device(to), device(from), size, ASYNC(stream)));
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                      size_t height) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, BLOCKING));
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, ASYNC(stream)));
}

CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                       size_t height) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, BLOCKING));
}

CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                            size_t height, CUstream stream) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, ASYNC(stream)));
}

CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, BLOCKING));
}

CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width,
                            size_t height, CUstream stream) {
    return DRIVER_CALL(fill_rows(to, pitch, value, sizeof value, width, height, ASYNC(stream)));
}

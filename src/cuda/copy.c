#include "cuda/copy.h"

struct copy_side copy_pitched(uint64_t base, size_t pitch, size_t rows, struct copy_shape start,
                              bool must_be_device) {
    return (struct copy_side){base + (start.depth * rows + start.height) * pitch + start.width,
                              pitch, pitch * rows, must_be_device};
}

uint64_t copy_extent(struct copy_side side, struct copy_shape shape) {
    unsigned __int128 extent = (unsigned __int128)(shape.height - 1) * side.pitch + shape.width;
    if (extent >> 64 == 0)
        extent += (unsigned __int128)(shape.depth - 1) * side.slice_pitch;
    return copy_is_empty(shape) ? 0 : extent >> 64 ? UINT64_MAX : (uint64_t)extent;
}

#define DEFINE_END(function, end)                                                             \
    struct copy_end function(const CUDA_MEMCPY3D *p) {                                        \
        CUmemorytype type = p->end##MemoryType;                                               \
        struct copy_shape start = {p->end##XInBytes, p->end##Y, p->end##Z};                   \
        uint64_t base = type == CU_MEMORYTYPE_HOST ? (uint64_t)p->end##Host : p->end##Device; \
        return (struct copy_end){type, p->end##Array, start,                                  \
                                 copy_pitched(base, p->end##Pitch ?: p->WidthInBytes,         \
                                              p->end##Height ?: p->Height, start,             \
                                              type == CU_MEMORYTYPE_DEVICE)};                 \
    }
DEFINE_END(copy_source, src)
DEFINE_END(copy_destination, dst)

CUDA_MEMCPY3D copy_in_3d(const CUDA_MEMCPY2D *p) {
    return (CUDA_MEMCPY3D){p->srcXInBytes,
                           p->srcY,
                           .srcMemoryType = p->srcMemoryType,
                           p->srcHost,
                           p->srcDevice,
                           p->srcArray,
                           .srcPitch = p->srcPitch,
                           .dstXInBytes = p->dstXInBytes,
                           p->dstY,
                           .dstMemoryType = p->dstMemoryType,
                           p->dstHost,
                           p->dstDevice,
                           p->dstArray,
                           .dstPitch = p->dstPitch,
                           .WidthInBytes = p->WidthInBytes,
                           p->Height,
                           1};
}

// Prints what the calls for arrays, textures and surfaces return, when used well and when misused.
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

#define SHOW(call) (printf("%s: %s\n", #call, cudaGetErrorName(call)), cudaGetLastError())

static char host[1 << 16];
static char *device;
static const cudaChannelFormatKind Float = cudaChannelFormatKindFloat,
                                   Signed = cudaChannelFormatKindSigned,
                                   Unsigned = cudaChannelFormatKindUnsigned;
static const cudaChannelFormatDesc f32 = {32, 0, 0, 0, Float}, u8 = {8, 0, 0, 0, Unsigned},
                                   s32 = {32, 0, 0, 0, Signed};
static const cudaMemcpyKind In = cudaMemcpyHostToDevice, Out = cudaMemcpyDeviceToHost,
                            Across = cudaMemcpyDeviceToDevice;
enum { Layered = cudaArrayLayered, Cubemap = cudaArrayCubemap, Gather = cudaArrayTextureGather };
enum { Surface = cudaArraySurfaceLoadStore };

static cudaArray_t make(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
    cudaArray_t array = nullptr;
    cudaMalloc3DArray(&array, &format, extent, flags);
    return array;
}

static cudaError_t describe(cudaArray_t array) {
    cudaChannelFormatDesc f;
    cudaExtent e;
    unsigned flags;
    cudaError_t error = cudaArrayGetInfo(&f, &e, &flags, array);
    if (!error)
        printf("[%d %d %d %d kind %d, %zu %zu %zu, flags %u] ", f.x, f.y, f.z, f.w, f.f, e.width,
               e.height, e.depth, flags);
    return error;
}

static cudaError_t allocate(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
    cudaArray_t array;
    cudaError_t error = cudaMalloc3DArray(&array, &format, extent, flags);
    return error ?: describe(array) ?: cudaFreeArray(array);
}

static cudaError_t allocate_2d(size_t width, size_t height, unsigned flags = 0) {
    cudaArray_t array;
    return cudaMallocArray(&array, &f32, width, height, flags) ?: cudaFreeArray(array);
}

static cudaError_t get_level(cudaExtent extent, unsigned count, unsigned index,
                             unsigned flags = 0) {
    cudaMipmappedArray_t whole;
    cudaArray_t level;
    if (cudaError_t error = cudaMallocMipmappedArray(&whole, &f32, extent, count, flags))
        return printf("[not made] "), error;
    cudaError_t error = cudaGetMipmappedArrayLevel(&level, whole, index) ?: describe(level);
    cudaFreeMipmappedArray(whole);
    return error;
}

static void allocations() {
    SHOW(allocate(f32, {8, 0, 0}));
    SHOW(allocate(f32, {0, 0, 0}));
    SHOW(allocate(f32, {0, 8, 0}));
    SHOW(allocate(f32, {8, 0, 8}));
    SHOW(allocate(f32, {8, 0, 8}, Layered));
    SHOW(allocate(f32, {8, 8, 0}, Layered));
    SHOW(allocate(f32, {8, 8, 2049}, Layered));
    SHOW(allocate(f32, {8, 8, 6}, Cubemap));
    SHOW(allocate(f32, {8, 4, 6}, Cubemap));
    SHOW(allocate(f32, {8, 8, 12}, Cubemap));
    SHOW(allocate(f32, {8, 8, 12}, Cubemap | Layered));
    SHOW(allocate(f32, {8, 8, 13}, Cubemap | Layered));
    SHOW(allocate(f32, {8, 8, 8}, Gather));
    SHOW(allocate(f32, {8, 0, 0}, Gather));
    SHOW(allocate(f32, {8, 8, 0}, Gather | Surface));
    SHOW(allocate(f32, {8, 8, 0}, 0x1000));
    SHOW(allocate(u8, {131072, 0, 0}));
    SHOW(allocate(u8, {131073, 0, 0}));
    SHOW(allocate(u8, {131072, 2, 0}));
    SHOW(allocate(u8, {2, 65537, 0}));
    SHOW(allocate(u8, {16385, 2, 2}));
    SHOW(allocate(u8, {2, 2, 32768}));
    SHOW(allocate(u8, {2, 2, 32769}));
    SHOW(allocate(u8, {32769, 2, 2}, Layered));
    SHOW(allocate(u8, {32769, 0, 0}, Surface));
    SHOW(allocate({32, 32, 32, 32, Float}, {16384, 16384, 16384}));
    SHOW(allocate({32, 32, 32, 0, Float}, {8, 8, 0}));
    SHOW(allocate({16, 16, 0, 0, Float}, {8, 8, 0}));
    SHOW(allocate({8, 0, 0, 0, Float}, {8, 8, 0}));
    SHOW(allocate({64, 0, 0, 0, Float}, {8, 8, 0}));
    SHOW(allocate({8, 16, 0, 0, Signed}, {8, 8, 0}));
    SHOW(allocate({8, 0, 8, 0, Signed}, {8, 8, 0}));
    SHOW(allocate({0, 0, 0, 0, cudaChannelFormatKindNone}, {8, 8, 0}));
    SHOW(allocate({8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2}, {8, 8, 0}));
    SHOW(allocate({16, 0, 0, 0, cudaChannelFormatKindSignedNormalized16X1}, {8, 8, 0}));
    SHOW(allocate({8, 0, 0, 0, cudaChannelFormatKindSignedNormalized16X1}, {8, 8, 0}));
    SHOW(allocate_2d(0, 0));
    SHOW(allocate_2d(8, 8, Layered));
    SHOW(allocate_2d(8, 8, Cubemap));
    cudaArray_t array;
    cudaChannelFormatDesc format;
    SHOW(cudaMallocArray(nullptr, &f32, 8, 8));
    SHOW(cudaMallocArray(&array, nullptr, 8, 8));
    SHOW(cudaFreeArray(nullptr));
    SHOW(cudaFreeMipmappedArray(nullptr));
    SHOW(describe(nullptr));
    SHOW(cudaGetChannelDesc(&format, nullptr));
    SHOW(cudaGetMipmappedArrayLevel(&array, nullptr, 0));
    SHOW(get_level({13, 8, 0}, 4, 3));
    SHOW(get_level({13, 8, 0}, 4, 4));
    SHOW(get_level({13, 8, 0}, 9, 3));
    SHOW(get_level({13, 8, 0}, 9, 4));
    SHOW(get_level({13, 8, 0}, 0, 0));
    SHOW(get_level({13, 2, 40}, 6, 5));
    SHOW(get_level({13, 0, 40}, 6, 2, Layered));
    SHOW(get_level({13, 0, 40}, 6, 4, Layered));
    SHOW(get_level({8, 8, 6}, 3, 2, Cubemap));
}

static cudaError_t copy_3d(cudaArray_t to, cudaPos at, cudaExtent extent, size_t pitch = 64,
                           size_t rows = 8, cudaMemcpyKind kind = In, cudaArray_t from = nullptr) {
    cudaMemcpy3DParms p = {};
    p.dstArray = to, p.dstPos = at, p.extent = extent, p.kind = kind, p.srcArray = from;
    p.srcPtr = {pitch ? host : nullptr, pitch, pitch, rows};
    return cudaMemcpy3D(&p);
}

static void copies() {
    cudaArray_t flat = make(f32, {16, 8, 0}), other = make(u8, {64, 8, 0});
    cudaArray_t line = make(f32, {16, 0, 0}), cube = make(f32, {16, 8, 4});
    cudaArray_t layers = make(f32, {16, 0, 4}, Layered);
    for (int i = 0; i < 512; i++)
        host[i] = i % 101;
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(flat, 4, 0, host, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(flat, 0, 1, host, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 64, 1, In));
    SHOW(cudaMemcpy2DToArray(flat, 2, 0, host + 2, 64, 8, 1, In));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 6, 1, In));
    SHOW(cudaMemcpy2DToArray(flat, 999, 0, host, 64, 0, 8, In));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 64, 8, Out));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 64, 8, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 64, 64, 8, Across));
    SHOW(cudaMemcpy2DToArray(flat, 0, 0, nullptr, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(line, 0, 0, host, 64, 64, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DToArray(cube, 0, 0, host, 64, 64, 8, In));
    SHOW(cudaMemcpy2DToArray(layers, 0, 0, host, 64, 64, 1, In));
    SHOW(cudaMemcpy2DFromArray(host, 64, flat, 0, 0, 64, 8, In));
    SHOW(cudaMemcpy2DFromArray(host, 64, flat, 0, 0, 64, 9, Out));
    SHOW(cudaMemcpy2DArrayToArray(other, 0, 0, flat, 0, 0, 64, 8, Across));
    SHOW(cudaMemcpy2DArrayToArray(other, 0, 0, flat, 0, 0, 64, 8, In));
    SHOW(cudaMemcpy2DArrayToArray(other, 8, 0, flat, 0, 0, 64, 8, Across));
    SHOW(cudaMemcpyToArray(flat, 0, 0, host, 513, In));
    SHOW(cudaMemcpyToArray(flat, 0, 0, host, 512, Out));
    SHOW(cudaMemcpyToArray(flat, 0, 0, host, 512, In));
    SHOW(cudaMemcpyToArray(flat, 60, 1, host, 140, In));
    SHOW(cudaMemcpyArrayToArray(other, 0, 0, flat, 0, 0, 512, Across));
    SHOW(cudaMemcpyFromArray(host + 1024, other, 8, 1, 400, Out));
    printf("%d %d %d %d\n", host[1024], host[1024 + 53], host[1024 + 150], host[1024 + 399]);
    SHOW(copy_3d(cube, {}, {16, 8, 4}));
    SHOW(copy_3d(cube, {}, {64, 8, 4}, 256));
    SHOW(copy_3d(cube, {0, 0, 1}, {16, 8, 4}));
    SHOW(copy_3d(cube, {15, 7, 3}, {1, 1, 1}));
    SHOW(copy_3d(cube, {}, {16, 8, 4}, 32));
    SHOW(copy_3d(cube, {}, {16, 8, 4}, 64, 4));
    SHOW(copy_3d(cube, {}, {16, 8, 0}));
    SHOW(copy_3d(cube, {}, {16, 8, 4}, 64, 8, Out));
    SHOW(copy_3d(cube, {}, {16, 8, 4}, 0));
    SHOW(copy_3d(cube, {}, {16, 8, 1}, 64, 8, Across, flat));
    SHOW(copy_3d(cube, {}, {16, 8, 1}, 0, 0, Across, flat));
    SHOW(copy_3d(cube, {}, {16, 8, 1}, 0, 0, In, flat));
    SHOW(copy_3d(cube, {}, {16, 8, 1}, 0, 0, Across, other));
    SHOW(copy_3d(layers, {}, {16, 1, 4}, 64, 1));
    for (cudaArray_t array : {flat, other, line, cube, layers})
        cudaFreeArray(array);
}

static cudaResourceDesc of(cudaArray_t array) {
    cudaResourceDesc r = {cudaResourceTypeArray};
    r.res.array.array = array;
    return r;
}

static cudaResourceDesc linear(void *data, size_t size, cudaChannelFormatDesc format = f32) {
    cudaResourceDesc r = {cudaResourceTypeLinear};
    r.res.linear = {data, format, size};
    return r;
}

static cudaResourceDesc pitched(void *data, size_t width, size_t height, size_t pitch) {
    cudaResourceDesc r = {cudaResourceTypePitch2D};
    r.res.pitch2D = {data, f32, width, height, pitch};
    return r;
}

static cudaError_t texture(cudaResourceDesc resource, int filter = 0, int read = 0, int mode = 0) {
    cudaTextureDesc t = {
        {(cudaTextureAddressMode)mode}, (cudaTextureFilterMode)filter, (cudaTextureReadMode)read};
    cudaTextureObject_t object;
    if (cudaError_t error = cudaCreateTextureObject(&object, &resource, &t, nullptr))
        return error;
    memset(&t, 0xff, sizeof t);
    cudaGetTextureObjectTextureDesc(&t, object);
    cudaGetTextureObjectResourceDesc(&resource, object);
    printf("[%d %d %d, type %d] ", t.addressMode[0], t.filterMode, t.readMode, resource.resType);
    return cudaDestroyTextureObject(object);
}

static cudaError_t surface(cudaResourceDesc resource) {
    cudaSurfaceObject_t object;
    return cudaCreateSurfaceObject(&object, &resource)
               ?: cudaGetSurfaceObjectResourceDesc(&resource, object)
                      ?: cudaDestroySurfaceObject(object);
}

static void objects() {
    cudaArray_t floats = make(f32, {8, 8, 0}), bytes = make(u8, {8, 8, 0}, Surface);
    cudaArray_t words = make(s32, {8, 8, 0}), halves = make({16, 0, 0, 0, Float}, {8, 8, 0});
    cudaArray_t fractions =
        make({8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}, {8, 8, 0});
    SHOW(texture(of(floats), 1));
    SHOW(texture(of(floats), 0, 1));
    SHOW(texture(of(halves), 0, 1));
    SHOW(texture(of(bytes), 1));
    SHOW(texture(of(bytes), 1, 1, 3));
    SHOW(texture(of(words), 0, 1));
    SHOW(texture(of(words), 1, 0));
    SHOW(texture(of(fractions), 1, 0));
    SHOW(texture(of(fractions), 1, 1));
    SHOW(texture(of(floats), 7));
    SHOW(texture(of(floats), 0, 0, 7));
    SHOW(texture(of(nullptr)));
    SHOW(texture({(cudaResourceType)9}));
    SHOW(texture(linear(device, 4096)));
    SHOW(texture(linear(device, 4096), 1));
    SHOW(texture(linear(device, 0)));
    SHOW(texture(linear(device, 6)));
    SHOW(texture(linear(device, 8192)));
    SHOW(texture(linear(device, size_t{1} << 33)));
    SHOW(texture(linear(device + 4, 64)));
    SHOW(texture(linear(device + 32, 64)));
    SHOW(texture(linear(device + 256, 64)));
    SHOW(texture(linear(device + 512, 64)));
    SHOW(texture(linear(nullptr, 64)));
    SHOW(texture(linear((void *)((size_t)(host + 511) / 512 * 512), 64)));
    SHOW(texture(linear(device, 96, {32, 32, 32, 0, Float})));
    SHOW(texture(pitched(device, 8, 8, 32)));
    SHOW(texture(pitched(device, 8, 8, 48)));
    SHOW(texture(pitched(device, 9, 8, 32)));
    SHOW(texture(pitched(device, 0, 8, 32)));
    SHOW(texture(pitched(device, 8, 200, 32)));
    SHOW(texture(pitched(device + 32, 8, 8, 32)));
    SHOW(surface(of(bytes)));
    SHOW(surface(of(floats)));
    SHOW(surface(of(nullptr)));
    SHOW(surface(linear(device, 4096)));
    cudaResourceDesc resource = of(floats);
    cudaTextureDesc sampling = {};
    cudaResourceViewDesc view = {cudaResViewFormatUnsignedInt1, 8, 8};
    cudaTextureObject_t object;
    SHOW(cudaCreateTextureObject(nullptr, &resource, &sampling, nullptr));
    SHOW(cudaCreateTextureObject(&object, nullptr, &sampling, nullptr));
    SHOW(cudaCreateTextureObject(&object, &resource, nullptr, nullptr));
    SHOW(cudaCreateTextureObject(&object, &resource, &sampling, &view));
    SHOW(cudaGetTextureObjectResourceViewDesc(&view, object));
    SHOW(cudaDestroyTextureObject(object));
    view.format = cudaResViewFormatUnsignedChar1;
    SHOW(cudaCreateTextureObject(&object, &resource, &sampling, &view));
    SHOW(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
    SHOW(cudaGetTextureObjectResourceViewDesc(&view, object));
    SHOW(cudaDestroyTextureObject(object));
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaDestroySurfaceObject(0));
    SHOW(cudaDestroyTextureObject(object));
    SHOW(cudaGetTextureObjectTextureDesc(&sampling, object));
    SHOW(cudaDestroySurfaceObject(12345));
    for (cudaArray_t array : {floats, bytes, words, halves, fractions})
        cudaFreeArray(array);
}

static void limits() {
    cudaDeviceProp p;
    cudaGetDeviceProperties(&p, 0);
    for (const int *limit = &p.maxTexture1D; limit < p.maxSurfaceCubemapLayered + 2; limit++)
        printf("%d ", *limit);
    size_t widest = 0;
    SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&widest, &f32, 0));
    printf("%zu\n", widest);
}

int main() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    cudaMalloc(&device, 4096);
    limits();
    allocations();
    copies();
    objects();
    cudaFree(device);
}

// Findings in the toolkit's own fetches would name its header, so these spell the instructions out.
#include "case.cuh"

// clang-format off
#define FETCH(form, texture, ...) ({ \
    float value, unused; \
    asm volatile("tex." form : "=f"(value), "=f"(unused), "=f"(unused), "=f"(unused) : "l"(texture), __VA_ARGS__); \
    value; })
#define FETCH_1D(texture, i) FETCH("1d.v4.f32.s32 {%0,%1,%2,%3}, [%4, {%5}];", texture, "r"(i))
#define FETCH_2D(texture, x, y) FETCH("2d.v4.f32.f32 {%0,%1,%2,%3}, [%4, {%5,%6}];", texture, "f"(x), "f"(y))
#define STORE_2D(surface, x, y, value) \
    asm volatile("sust.b.2d.b32.trap [%0, {%1,%2}], {%3};" :: "l"(surface), "r"(x), "r"(y), "f"(value))
// clang-format on

static const cudaChannelFormatDesc FLOATS = cudaCreateChannelDesc<float>();

// An array of 8 by 8 floats whose first rows hold their row's number, with objects for it.
struct Image {
    cudaArray_t array;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    explicit Image(int rows_written) {
        float texels[64];
        for (int i = 0; i < 64; i++)
            texels[i] = i / 8;
        cudaMallocArray(&array, &FLOATS, 8, 8, cudaArraySurfaceLoadStore);
        cudaMemcpy2DToArray(array, 0, 0, texels, 32, 32, rows_written, cudaMemcpyHostToDevice);
        cudaResourceDesc resource = {cudaResourceTypeArray, {array}};
        cudaTextureDesc sampling = {{}, cudaFilterModeLinear};
        cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
        cudaCreateSurfaceObject(&surface, &resource);
    }
    ~Image() {
        cudaDestroyTextureObject(texture);
        cudaDestroySurfaceObject(surface);
        cudaFreeArray(array);
    }
};

namespace filter_reaches_unwritten_row {
__global__ void sample(cudaTextureObject_t texture, float y, float *out) {
    out[0] = FETCH_2D(texture, 2.25f, y); // expect: uninit
    out[1] = tex2D<float>(texture, 2.5f, 1.75f);
}
bool run() {
    Image image(4);
    Buffer<float> out(2);
    sample<<<1, 1>>>(image.texture, fixed ? 3.5f : 3.6f, out);
    return out.at(0) == 3 && out.at(1) == 1.25f;
}
} // namespace filter_reaches_unwritten_row
CASE(filter_reaches_unwritten_row)

namespace unwritten_coordinate {
__global__ void sample(cudaTextureObject_t texture, const float *places, float *out) {
    float y = places[threadIdx.x]; // expect: uninit
    out[threadIdx.x] = tex2D<float>(texture, 1, y);
}
bool run() {
    Image image(8);
    Buffer<float> places(2), out(2);
    cudaMemset(places, 0, fixed ? 8 : 4);
    sample<<<1, 2>>>(image.texture, places, out);
    return out.at(1) == 0;
}
} // namespace unwritten_coordinate
CASE(unwritten_coordinate)

namespace destroyed_texture {
__global__ void sample(cudaTextureObject_t texture, float *out) {
    *out = FETCH_2D(texture, 0.5f, 2.5f); // expect: use-after-free
}
bool run() {
    Image image(8);
    Buffer<float> out(1);
    if (!fixed)
        cudaDestroyTextureObject(image.texture);
    sample<<<1, 1>>>(image.texture, out);
    return out.at(0) == 2;
}
} // namespace destroyed_texture
CASE(destroyed_texture)

namespace freed_array {
__global__ void sample(cudaTextureObject_t texture, float *out) {
    *out = FETCH_2D(texture, 0.5f, 2.5f); // expect: use-after-free
}
bool run() {
    Image image(8);
    Buffer<float> out(1);
    if (!fixed) {
        cudaFreeArray(image.array);
        cudaFreeArray(image.array); // expect: invalid-free
        image.array = nullptr;
    }
    sample<<<1, 1>>>(image.texture, out);
    return out.at(0) == 2;
}
} // namespace freed_array
CASE(freed_array)

namespace wrong_object {
__global__ void sample(cudaTextureObject_t flat, cudaTextureObject_t other, float *out) {
    out[0] = FETCH_2D(other, 0.5f, 2.5f);            // expect: out-of-bounds
    out[1] = fixed ? 0 : FETCH_1D(flat, 3);          // expect: out-of-bounds
    out[2] = FETCH_2D(fixed ? flat : 0, 0.5f, 0.5f); // expect: out-of-bounds
}
bool run() {
    Image image(8);
    Buffer<float> out(3);
    sample<<<1, 1>>>(image.texture, fixed ? image.texture : image.surface, out);
    return out.at(0) == 2;
}
} // namespace wrong_object
CASE(wrong_object)

namespace texture_larger_than_its_buffer {
__global__ void copy(cudaTextureObject_t texture, float *out) {
    out[threadIdx.x] = FETCH_1D(texture, threadIdx.x); // expect: out-of-bounds
}
bool run() {
    Buffer<float> in(16, 5), out(32);
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {in, FLOATS, fixed ? 64 : 128};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    copy<<<1, 32>>>(texture, out);
    return out.at(15) == 5 && out.at(16) == 0 && !cudaDestroyTextureObject(texture);
}
} // namespace texture_larger_than_its_buffer
CASE(texture_larger_than_its_buffer)

namespace surface_coordinates {
__global__ void fill(cudaSurfaceObject_t surface, int step, int y) {
    STORE_2D(surface, threadIdx.x * 4, y, 9.0f);    // expect: out-of-bounds
    STORE_2D(surface, threadIdx.x * step, 0, 4.0f); // expect: misaligned
    surf2Dwrite(1.0f, surface, threadIdx.x * 4, 8, cudaBoundaryModeZero);
}
bool run() {
    Image image(0);
    float row[8];
    fill<<<1, 8>>>(image.surface, fixed ? 4 : 1, fixed ? 7 : 8);
    cudaMemcpy2DFromArray(row, 32, image.array, 0, 7, 32, 1, cudaMemcpyDeviceToHost);
    return row[7] == 9;
}
} // namespace surface_coordinates
CASE(surface_coordinates)

namespace blur_in_place {
__global__ void blur(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
    float value = FETCH_2D(texture, threadIdx.x + 0.5f, blockIdx.x + 1.0f); // expect: race
    STORE_2D(surface, threadIdx.x * 4, blockIdx.x, value);                  // expect: race
}
bool run() {
    Image image(8), other(0);
    float texel;
    blur<<<8, 8>>>(image.texture, fixed ? other.surface : image.surface);
    cudaMemcpy2DFromArray(&texel, 4, other.array, 4, 2, 4, 1, cudaMemcpyDeviceToHost);
    return texel == 2.5f;
}
} // namespace blur_in_place
CASE(blur_in_place)

namespace upload_in_another_stream {
__global__ void sample(cudaTextureObject_t texture, float *out) {
    *out = FETCH_2D(texture, 0.5f, 0.5f); // expect: race
}
bool run() {
    Image image(0);
    Buffer<float> in(8, 6), out(1);
    cudaStream_t s[2];
    cudaStreamCreate(&s[0]), cudaStreamCreate(&s[1]);
    // clang-format off
    cudaMemcpy2DToArrayAsync(image.array, 0, 0, in, 32, 32, 1, cudaMemcpyDefault, s[0]); // expect: race
    // clang-format on
    sample<<<1, 1, 0, s[!fixed]>>>(image.texture, out);
    return out.at(0) == 6;
}
} // namespace upload_in_another_stream
CASE(upload_in_another_stream)

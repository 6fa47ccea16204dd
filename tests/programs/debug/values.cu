// Values of everyday types, and functions for expressions to call. `// at:` names a line.
#include <cassert>
#include <cstdio>
#include <cuda_fp8.h>
#ifdef CONTAINERS
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <thrust/device_vector.h>
#endif

namespace phys {
__constant__ float coeff[4] = {1, 2, 3, 4};
__device__ int counter = 7;
enum Unit { METRE, SECOND };

__device__ int next_ticket() {
    return ++counter; // at: ticket
}
} // namespace phys

namespace {
__device__ int hidden = 9;
}

enum class Mode { Fast, Exact };

struct Shape {
    int id;
    __device__ virtual float area() const {
        return 0;
    }
};

struct Tag {
    char letter;
    __device__ virtual int rank() const {
        return 1;
    }
};

struct Square : Shape, Tag {
    float side;
    __device__ float area() const override {
        return side * side + id; // at: member
    }
    __device__ int rank() const override {
        return (int)side + 10;
    }
};

template <class Element, int LENGTH> struct Vec {
    Element e[LENGTH];
    __host__ __device__ Element &operator[](int i) {
        return e[i]; // at: element
    }
    __host__ __device__ Element sum() const {
        return e[0] + e[1] + e[2];
    }
};

using Triple = Vec<float, 3>;

__device__ Triple scaled(Triple v, double factor) {
    for (int i = 0; i < 3; i++)
        v[i] *= factor;
    return v;
}

__device__ long many(char a, short b, int c, long d, int e, int f, int g, float h, __half i) {
    return a + b + c + d + e + f + g + (long)h + (long)(float)i;
}

static __device__ __half halved(float &x) {
    return x / 2;
}

__device__ int scribble(int *where, int value) {
    printf("writing %d\n", value);
    return *where = value + threadIdx.x;
}

__device__ int misbehave(int how) {
    assert(how != 1);
    if (how == 2)
        __syncthreads();
    return how;
}

template <class T, int K, Mode MODE = Mode::Fast> __global__ void show(T *out, int bias) {
    __shared__ int tile[2];
    __half h = 0.75f;
    __nv_bfloat16 b = 3.25f;
    __half2 pair = {h, h + h};
    __nv_fp8_e4m3 narrow;
    __nv_fp8_e5m2 wide;
    narrow.__x = 0xbc;
    wide.__x = 0x7c;
    Mode mode = Mode::Exact;
    phys::Unit unit = phys::SECOND;
    Triple v{{1, 2, 3}};
    Square square;
    square.id = 3;
    square.letter = 's';
    square.side = 2;
    Shape *shape = &square;
    Tag *tag = &square;
    tile[threadIdx.x] = 5;
    T total = shape->area() + v[1] + v.sum() + tag->rank();                         // at: virtual
    total += (float)pair.y + (float)b + (int)mode + unit + hidden + phys::coeff[1]; // at: values
    total += scaled(v, 2).e[0] + 5 + many(1, 1, 1, 1, 1, 1, 1, 1, h);
    total += (float)halved(v.e[1]) + misbehave(0) + tile[threadIdx.x] + K + bias;
    if (threadIdx.x == 0)
        total += phys::next_ticket() + (bias ? 0 : scribble(tile, narrow.__x + wide.__x));
    out[threadIdx.x] = total;
}

#ifdef CONTAINERS
__global__ void view(cuda::std::span<int> all) {
    using namespace cuda::std;
    span<int, 2> two(all.data(), 2);
    mdspan<int, dextents<int, 2>> rows(all.data(), 2, 3);
    mdspan<int, extents<int, 2, dynamic_extent>, layout_left> columns(all.data(), 3);
    all[0] = two[1] + rows(1, 1) + columns(1, 1); // at: views
}
#endif

int main() {
    float *out, got = 0;
    cudaMalloc(&out, 2 * sizeof got);
    show<float, 3><<<1, 2>>>(out, -4);
    cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
    cudaFree(out); // at: after
    printf("total %g\n", got);
#ifdef CONTAINERS
    const int numbers[] = {1, 2, 3, 4, 5, 6};
    thrust::device_vector<int> vector(numbers, numbers + 6);
    view<<<1, 1>>>({vector.data().get(), vector.size()}); // at: vector
    cudaDeviceSynchronize();
#endif
}

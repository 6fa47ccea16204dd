// A PyTorch operator that doubles the first `count` elements of a tensor.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

__global__ void twice_kernel(float *values, long count) {
    long i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] *= 2; // the overflow
}

static void twice(at::Tensor values, int64_t count) {
    twice_kernel<<<(count + 127) / 128, 128>>>(values.data_ptr<float>(), count);
}

TORCH_LIBRARY(planted, library) {
    library.def("twice", twice);
}

// cuFFT on two devices. See cases/case.cuh.
#include "../cases/case.cuh"

#include <cmath>
#include <cufftXt.h>

// clang-format off
const int LENGTH = 64;

struct Spread {
    cufftHandle plan;
    cudaLibXtDesc *data;
    size_t work[2] = {};
    explicit Spread(int batch) {
        int devices[] = {0, 1};
        cufftCreate(&plan);
        cufftXtSetGPUs(plan, 2, devices);
        cufftMakePlan1d(plan, LENGTH, CUFFT_C2C, batch, work);
        cufftXtMalloc(plan, &data, CUFFT_XT_FORMAT_INPLACE);
    }
    ~Spread() {
        cufftXtFree(data);
        cufftDestroy(plan);
    }
};

namespace kernel_overruns_its_piece {
__global__ void twice(cufftComplex *x) {
    x[threadIdx.x].x *= 2; // expect: out-of-bounds
}

bool run() {
    Spread spread(1);
    std::vector<cufftComplex> x(LENGTH, {1, 0});
    cufftXtMemcpy(spread.plan, spread.data, x.data(), CUFFT_COPY_HOST_TO_DEVICE);
    cudaXtDesc *pieces = spread.data->descriptor;
    cudaSetDevice(pieces->GPUs[1]);
    twice<<<1, pieces->size[1] / sizeof(cufftComplex) + !fixed>>>((cufftComplex *)pieces->data[1]);
    cudaDeviceSynchronize();
    cudaSetDevice(0);
    cufftXtExecDescriptorC2C(spread.plan, spread.data, spread.data, CUFFT_FORWARD);
    cufftXtMemcpy(spread.plan, x.data(), spread.data, CUFFT_COPY_DEVICE_TO_HOST);
    return spread.work[1] && x[0].x == 96 && fabsf(x[1].x + 1) < 1e-5;
}
} // namespace kernel_overruns_its_piece
CASE(kernel_overruns_its_piece)

namespace batch_is_never_filled {
bool run() {
    Spread spread(3), other(3);
    std::vector<cufftComplex> x(3 * LENGTH);
    x[2 * LENGTH + 16] = {5, 0};
    cufftXtMemcpy(other.plan, other.data, x.data(), CUFFT_COPY_HOST_TO_DEVICE);
    if (fixed)
        cufftXtMemcpy(spread.plan, spread.data, other.data, CUFFT_COPY_DEVICE_TO_DEVICE);
    cufftXtExecDescriptorC2C(spread.plan, spread.data, spread.data, CUFFT_INVERSE); // expect: uninit
    cufftXtMemcpy(spread.plan, x.data(), spread.data, CUFFT_COPY_DEVICE_TO_HOST);
    return !fixed || (spread.data->descriptor->size[0] == 2 * spread.data->descriptor->size[1] &&
                      x[1].y == 0 && fabsf(x[2 * LENGTH + 1].y - 5) < 1e-5);
}
} // namespace batch_is_never_filled
CASE(batch_is_never_filled)

namespace descriptor_of_another_plan {
bool run() {
    Spread spread(2), other(fixed ? 2 : 4);
    std::vector<cufftComplex> x(4 * LENGTH);
    cufftXtMemcpy(other.plan, other.data, x.data(), CUFFT_COPY_HOST_TO_DEVICE);
    auto status = cufftXtExecDescriptorC2C(spread.plan, other.data, other.data, CUFFT_FORWARD); // expect: api-error
    return (status == CUFFT_SUCCESS) == fixed;
}
} // namespace descriptor_of_another_plan
CASE(descriptor_of_another_plan)

// NVIDIA's libraries and PyTorch's operators as stream work. See cases/case.cuh.
#include "../cases/case.cuh"

#include <cmath>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp8.h>
#include <cufft.h>
#include <curand.h>
#include <cusparse.h>
#include <dlfcn.h>
#include <mma.h>

// clang-format off
const float one = 1, zero = 0;
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;

struct Blas {
    cublasHandle_t handle;
    Blas() { cublasCreate(&handle); }
    ~Blas() { cublasDestroy(handle); }
    operator cublasHandle_t() const { return handle; }
};

__global__ void count(float *x) {
    x[threadIdx.x] = threadIdx.x;
}

namespace product_overruns {
bool run() {
    Blas blas;
    Buffer<float> a(6), c(fixed ? 4 : 3);
    count<<<1, 6>>>(a);
    cublasSgemm(blas, T, N, 2, 2, 3, &one, a, 3, a, 3, &zero, c, 2); // expect: out-of-bounds
    return !fixed || (c.at(0) == 5 && c.at(1) == 14 && c.at(3) == 50);
}
} // namespace product_overruns
CASE(product_overruns)

namespace product_adds_to_nothing {
bool run() {
    Blas blas;
    Buffer<float> a(4, 1), y(2);
    cublasSgemv(blas, N, 2, 2, &one, a, 2, a, 1, fixed ? &zero : &one, y, 1); // expect: uninit
    return !fixed || y.at(1) == 2;
}
} // namespace product_adds_to_nothing
CASE(product_adds_to_nothing)

namespace gaps_of_a_product_stay_unwritten {
bool run() {
    Blas blas;
    Buffer<float> a(4, 1), c(5);
    float sum = 0;
    cublasSgemm(blas, N, N, 2, 2, 2, &one, a, 2, a, 2, &zero, c, fixed ? 2 : 3);
    cublasSasum(blas, 4, c, 1, &sum); // expect: uninit
    return !fixed || sum == 8;
}
} // namespace gaps_of_a_product_stay_unwritten
CASE(gaps_of_a_product_stay_unwritten)

namespace leading_dimension {
bool run() {
    Blas blas;
    Buffer<float> a(4, 1), c(4);
    auto status = cublasSgemm(blas, N, N, 2, 2, 2, &one, a, 1 + fixed, a, 2, &zero, c, 2); // expect: api-error
    return status == (fixed ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE);
}
} // namespace leading_dimension
CASE(leading_dimension)

namespace handle_in_another_stream {
bool run() {
    Blas blas;
    Buffer<float> x(4, 1), y(4, 1);
    cudaStream_t stream;
    cudaDeviceSynchronize();
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cublasSetStream(blas, fixed ? stream : 0);
    cudaMemsetAsync(x, 0, 16, stream); // expect: race
    cublasSaxpy(blas, 4, &one, x, 1, y, 1); // expect: race
    cudaDeviceSynchronize();
    cudaStreamDestroy(stream);
    return y.at(3) == 1;
}
} // namespace handle_in_another_stream
CASE(handle_in_another_stream)

namespace call_in_a_graph {
bool run() {
    Blas blas;
    Buffer<float> x(4, 1), y(4, 0);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cublasSetStream(blas, stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cublasSaxpy(blas, 4, &one, x, 1, y, 1);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
    for (int i = 0; i < 3; i++)
        cudaGraphLaunch(ready, stream);
    return y.at(2) == 3;
}
} // namespace call_in_a_graph
CASE(call_in_a_graph)

namespace spectrum_lacks_its_last_element {
bool run() {
    Buffer<float> x(6);
    Buffer<cufftComplex> y(3 + fixed);
    cufftHandle plan;
    count<<<1, 6>>>(x);
    cufftPlan1d(&plan, 6, CUFFT_R2C, 1);
    cufftExecR2C(plan, x, y); // expect: out-of-bounds
    cufftDestroy(plan);
    return !fixed || (fabs(y.at(0).x - 15) < 1e-5 && fabs(y.at(1).y - sqrt(27)) < 1e-5);
}
} // namespace spectrum_lacks_its_last_element
CASE(spectrum_lacks_its_last_element)

namespace column_beyond_the_matrix {
bool run() {
    Buffer<int> offsets(3), columns(3);
    Buffer<float> values(3), x(2, 2), y(2);
    const int host[] = {0, 2, 3, 0, 1, fixed ? 1 : 2};
    cudaMemcpy(offsets, host, 12, cudaMemcpyHostToDevice);
    cudaMemcpy(columns, host + 3, 12, cudaMemcpyHostToDevice);
    count<<<1, 3>>>(values);
    cusparseHandle_t handle;
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t u, v;
    cusparseCreate(&handle);
    cusparseCreateCsr(&a, 2, 2, 3, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    cusparseCreateDnVec(&u, 2, x, CUDA_R_32F);
    cusparseCreateDnVec(&v, 2, y, CUDA_R_32F);
    cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, a, u, &zero, v, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, 0); // expect: out-of-bounds
    cusparseDestroy(handle);
    return !fixed || (y.at(0) == 2 && y.at(1) == 4);
}
} // namespace column_beyond_the_matrix
CASE(column_beyond_the_matrix)

namespace numbers_counted_in_bytes {
bool run() {
    Buffer<float> x(8);
    float wanted[8];
    curandGenerator_t device, host;
    curandCreateGenerator(&device, CURAND_RNG_PSEUDO_DEFAULT);
    curandCreateGeneratorHost(&host, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateUniform(device, x, fixed ? 8 : sizeof wanted); // expect: out-of-bounds
    curandGenerateUniform(host, wanted, 8);
    curandDestroyGenerator(device);
    curandDestroyGenerator(host);
    return !fixed || x.at(7) == wanted[7];
}
} // namespace numbers_counted_in_bytes
CASE(numbers_counted_in_bytes)

// What warpcheck_torch/engine.py calls. A tensor here is one row of floats.
struct Tensor { float *address; size_t element_size, use, rank, count, stride; };
struct Opened { float *data; size_t first_gap; };
auto warpcheck_operator_open = (void (*)(const char *, const Tensor *, size_t, Opened *))dlsym(RTLD_DEFAULT, "warpcheck_operator_open");
auto warpcheck_operator_finish = (int (*)(const char *, cudaStream_t, const Tensor *, size_t, bool))dlsym(RTLD_DEFAULT, "warpcheck_operator_finish");
auto warpcheck_gaps_report = (void (*)(const char *, size_t))dlsym(RTLD_DEFAULT, "warpcheck_gaps_report");

namespace operator_on_a_strided_view {
bool run() {
    Buffer<float> x(8);
    Tensor evens = {x, 4, 2, 1, 4, 8}, read = {x, 4, 1, 1, 4, fixed ? 8 : 4};
    Opened opened;
    warpcheck_operator_open("aten::fill_", &evens, 1, &opened);
    for (int i = 0; i < 8; i += 2)
        opened.data[i] = 3;
    warpcheck_operator_finish("aten::fill_", 0, &evens, 1, false);
    warpcheck_operator_open("aten::equal", &read, 1, &opened);
    if (opened.first_gap)
        warpcheck_gaps_report("aten::equal", opened.first_gap); // expect: uninit
    return x.at(6) == 3;
}
} // namespace operator_on_a_strided_view
CASE(operator_on_a_strided_view)

// One tile of 16 by 16, from matrices that are stored by columns.
template <class Half> __global__ void multiply_tile(const Half *a, const Half *b, float *c, int depth) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, Half, col_major> left;
    fragment<matrix_b, 16, 16, 16, Half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < depth; k += 16) {
        load_matrix_sync(left, a + 16 * k, 16);
        load_matrix_sync(right, b + k, depth);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c, sums, 16, mem_col_major);
}

// The library gets a ragged part of the tile, and the kernel gets zeros beyond that depth.
template <class Half> bool agrees_with_tensor_cores(cudaDataType type, float scale) {
    const int depth = 208, used = 201, size = 16 * depth;
    std::vector<Half> values(2 * size);
    for (int i = 0; i < 2 * size; i++)
        values[i] = i % 7 && (i < 16 * used || i >= size) ? ldexpf(scale * sinf(i), -(i % 5)) : 0;
    Blas blas;
    Buffer<Half> a(2 * size);
    Buffer<float> wanted(256), c(256);
    cudaMemcpy(a, values.data(), 2 * size * sizeof(Half), cudaMemcpyHostToDevice);
    multiply_tile<Half><<<1, 32>>>(a, a + size, wanted, depth);
    cublasGemmEx(blas, N, N, 13, 11, used, &one, a, type, 16, a + size, type, depth, &zero, c, CUDA_R_32F, 16, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    for (int i = 0; i < 16 * 11; i++)
        if (i % 16 < 13 && c.at(i) != wanted.at(i))
            return false;
    return true;
}

namespace halves_are_summed_as_by_tensor_cores {
bool run() {
    return agrees_with_tensor_cores<half>(CUDA_R_16F, 3) && agrees_with_tensor_cores<half>(CUDA_R_16F, 1e-4) &&
           agrees_with_tensor_cores<nv_bfloat16>(CUDA_R_16BF, 1e6);
}
} // namespace halves_are_summed_as_by_tensor_cores
CASE(halves_are_summed_as_by_tensor_cores)

// Beside 2^16, tensor cores keep nothing below 8: of each product of 12, only 8 is left.
namespace fast_sums_of_8_bits_lose_small_products {
float sum(int8_t is_fast) {
    std::vector<__nv_fp8_e4m3> values(96, __nv_fp8_e4m3(3));
    std::fill(values.begin() + 48, values.end(), __nv_fp8_e4m3(4));
    values[0] = values[48] = __nv_fp8_e4m3(256);
    Buffer<__nv_fp8_e4m3> x(96);
    Buffer<float> d(1);
    cudaMemcpy(x, values.data(), 96, cudaMemcpyHostToDevice);
    Blas blas;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t column, cell;
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &T, sizeof T);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &is_fast, 1);
    cublasLtMatrixLayoutCreate(&column, CUDA_R_8F_E4M3, 48, 1, 48);
    cublasLtMatrixLayoutCreate(&cell, CUDA_R_32F, 1, 1, 4);
    cublasLtMatmul((cublasLtHandle_t)blas.handle, product, &one, x, column, x + 48, column, &zero, d, cell, d, cell, nullptr, nullptr, 0, 0);
    cublasLtMatrixLayoutDestroy(cell);
    cublasLtMatrixLayoutDestroy(column);
    cublasLtMatmulDescDestroy(product);
    return d.at(0);
}
bool run() {
    return sum(0) == 65536 + 47 * 12 && sum(1) == 65536 + 47 * 8;
}
} // namespace fast_sums_of_8_bits_lose_small_products
CASE(fast_sums_of_8_bits_lose_small_products)

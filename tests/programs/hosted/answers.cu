// Usage: answers LIBRARY. Prints what it answers, for comparing with hardware: results, which are
// whole numbers or rounded, the statuses of bad calls, and cuRAND's sequences.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cufftXt.h>
#include <curand.h>
#include <cusparse.h>
#include <vector>

#define STATUS(call) printf("%d %s\n", int(call), #call)
#define SHOW(result, call) \
    (printf("%d %.*s:", int(call), int(strcspn(#call, "(")), #call), show(result))

template <class T> struct Array {
    T *data;
    size_t count;
    Array(std::vector<T> values) : count(values.size()) {
        cudaMalloc(&data, count * sizeof(T));
        cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    }
    ~Array() {
        cudaFree(data);
    }
    operator T *() const {
        return data;
    }
    template <class U> U *as() const {
        return reinterpret_cast<U *>(data);
    }
    std::vector<T> fetch() const {
        std::vector<T> values(count);
        cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
        return values;
    }
};

template <class T> std::vector<T> series(size_t count, int seed = 0) {
    std::vector<T> values;
    for (size_t i = 0; i < count; i++)
        values.push_back(T(float(int(i * i + 3 * i + seed) % 7 - 2)));
    return values;
}

void show(double value) {
    printf(" %.2f\n", value);
}

template <class T> void show(const Array<T> &array) {
    for (T value : array.fetch())
        printf(" %g", std::round(double(value) * 100) / 100 + 0.0);
    puts("");
}

const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, H = CUBLAS_OP_C;
const float one = 1, two = 2, zero = 0;
const double wide_two[] = {2, 1}, wide_one[] = {1, 0};
const auto *z_two = (const cuDoubleComplex *)wide_two, *z_one = (const cuDoubleComplex *)wide_one;
using Z = cuDoubleComplex;
using C = cuComplex;

// clang-format off
void products(cublasHandle_t h) {
    Array<float> a(series<float>(24)), b(series<float>(24, 1)), c(series<float>(12, 2));
    SHOW(c, cublasSgemm(h, N, T, 2, 3, 4, &two, a, 3, b, 5, &one, c, 4));
    SHOW(c, cublasSgemm_64(h, T, N, 2, 3, 0, &two, a, 3, b, 5, &two, c, 4));
    SHOW(c, cublasSgemmStridedBatched(h, N, N, 2, 2, 3, &one, a, 2, 6, b, 3, 0, &zero, c, 2, 6, 2));
    Array<float *> as({a + 4, a}), bs({b, b + 1}), cs({c + 8, c});
    SHOW(c, cublasSgemmBatched(h, N, N, 2, 2, 2, &one, as, 2, bs, 2, &one, cs, 2, 2));
    SHOW(c, cublasSgemv(h, T, 3, 4, &two, a, 5, b, -2, &zero, c, 3));
    SHOW(c, cublasSger(h, 3, 2, &two, a, 1, b, 2, c, 4));
    SHOW(c, cublasSgeam(h, T, N, 3, 4, &two, a, 4, &one, b, 3, c, 3));
    SHOW(c, cublasSgeam(h, N, N, 3, 4, &two, a, 3, &zero, nullptr, 3, c, 3));
    Array<double> x(series<double>(24)), y(series<double>(24, 3)), z(series<double>(8));
    SHOW(z, cublasDgemm(h, T, T, 2, 4, 3, wide_two, x, 3, y, 4, wide_one, z, 2));
    SHOW(z, cublasZgemm(h, H, N, 2, 2, 3, z_two, x.as<Z>(), 3, y.as<Z>(), 3, z_one, z.as<Z>(), 2));
    SHOW(z, cublasZgerc(h, 2, 2, z_two, x.as<Z>(), 1, y.as<Z>(), 1, z.as<Z>(), 2));
    Array<__half> p(series<__half>(16)), q(series<__half>(4));
    __half half_two = 2;
    SHOW(q, cublasHgemm(h, N, N, 2, 2, 4, &half_two, p, 2, p, 4, &half_two, q, 2));
    SHOW(q, cublasGemmEx(h, N, T, 2, 2, 4, &two, p, CUDA_R_16F, 2, p, CUDA_R_16F, 2, &zero, q, CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    Array<__nv_bfloat16> r(series<__nv_bfloat16>(16));
    SHOW(c, cublasGemmStridedBatchedEx(h, N, N, 2, 2, 2, &one, r, CUDA_R_16BF, 2, 4, r, CUDA_R_16BF, 2, 8, &zero, c, CUDA_R_32F, 2, 4, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    Array<int8_t> bytes(series<int8_t>(16));
    Array<int> sums(series<int>(16));
    int three = 3, unit = 1;
    SHOW(sums, cublasGemmEx(h, T, N, 4, 4, 4, &three, bytes, CUDA_R_8I, 4, bytes, CUDA_R_8I, 4, &unit, sums, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
    Array<float> square({1, 4, 2, 2, 1, 8, 0, 2, 1});
    Array<float *> squares({square});
    Array<int> pivots({0, 0, 0}), info({9});
    SHOW(square, cublasSgetrfBatched(h, 3, squares, 3, pivots, info, 1));
    show(pivots), show(info);
}

void vectors(cublasHandle_t h) {
    Array<float> x(series<float>(8)), y(series<float>(8, 4)), factor({3});
    float real = 0;
    int index = 0;
    int64_t wide_index = -1;
    C both;
    SHOW(y, cublasSaxpy(h, 4, &two, x, 2, y, -1));
    SHOW(y, cublasSscal(h, 3, &two, y, 3));
    SHOW(y, cublasSscal(h, 3, &two, y, -1));
    SHOW(y, cublasCsscal(h, 2, &two, y.as<C>(), 2));
    SHOW(y, cublasScopy(h, 3, x, 1, y, 2));
    SHOW(y, cublasSswap(h, 2, x, 3, y, 1));
    SHOW(y, cublasAxpyEx(h, 8, &two, CUDA_R_32F, x, CUDA_R_32F, 1, y, CUDA_R_32F, 1, CUDA_R_32F));
    SHOW(real, cublasSdot(h, 4, x, -2, y, 1, &real));
    SHOW(real, cublasSdot(h, -1, x, 1, y, 1, &real));
    SHOW(both.y, cublasCdotc(h, 4, x.as<C>(), 1, y.as<C>(), 1, &both));
    SHOW(both.y, cublasCdotu(h, 4, x.as<C>(), 1, y.as<C>(), 1, &both));
    SHOW(real, cublasSnrm2(h, 8, x, 1, &real));
    SHOW(real, cublasScnrm2(h, 2, x.as<C>(), 2, &real));
    SHOW(real, cublasSasum(h, 8, x, 1, &real));
    SHOW(index, cublasIsamax(h, 8, y, 1, &index));
    SHOW(index, cublasIsamax(h, 8, y, 0, &index));
    SHOW(double(wide_index), cublasIsamin_64(h, 8, y, 1, &wide_index));
    cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
    SHOW(y, cublasSaxpy(h, 8, factor, x, 1, y, 1));
    SHOW(factor, cublasSdot(h, 8, x, 1, y, 1, factor));
    cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
}

void light_product() {
    Array<float> a(series<float>(16)), b(series<float>(16, 2)), d(series<float>(16)), bias({1, -9, 2, 3});
    cublasLtHandle_t h;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t layout;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_RELU_BIAS;
    cublasLtCreate(&h);
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &T, sizeof T);
    cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 4, 4, 4);
    SHOW(d, cublasLtMatmul(h, product, &two, a, layout, b, layout, &one, d, layout, d, layout, 0, 0, 0, 0));
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias.data, sizeof bias.data);
    SHOW(d, cublasLtMatmul(h, product, &one, a, layout, b, layout, &zero, d, layout, d, layout, 0, 0, 0, 0));
    cublasLtDestroy(h);
}

void transforms() {
    Array<float> x(series<float>(24)), y(series<float>(32));
    Array<double> z(series<double>(24)), w(series<double>(24));
    cufftHandle plan;
    cufftPlan1d(&plan, 6, CUFFT_C2C, 2);
    SHOW(y, cufftExecC2C(plan, x.as<C>(), y.as<C>(), CUFFT_FORWARD));
    SHOW(y, cufftExecC2C(plan, y.as<C>(), y.as<C>(), CUFFT_INVERSE));
    STATUS(cufftExecC2C(plan, 0, 0, CUFFT_FORWARD));
    STATUS(cufftExecR2C(plan, x, y.as<C>()));
    cufftPlan2d(&plan, 3, 5, CUFFT_R2C);
    SHOW(y, cufftExecR2C(plan, x, y.as<C>()));
    cufftPlan2d(&plan, 3, 5, CUFFT_C2R);
    SHOW(x, cufftExecC2R(plan, y.as<C>(), x));
    cufftPlan1d(&plan, 4, CUFFT_D2Z, 2);
    SHOW(z, cufftExecD2Z(plan, z, z.as<Z>()));
    cufftPlan3d(&plan, 2, 3, 2, CUFFT_Z2Z);
    SHOW(w, cufftExecZ2Z(plan, w.as<Z>(), w.as<Z>(), CUFFT_INVERSE));
    int length = 4;
    cufftPlanMany(&plan, 1, &length, &length, 3, 1, &length, 1, 4, CUFFT_Z2Z, 3);
    SHOW(z, cufftExecZ2Z(plan, w.as<Z>(), z.as<Z>(), CUFFT_FORWARD));
    STATUS(cufftDestroy(plan));
    STATUS(cufftDestroy(plan));
    STATUS(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
    STATUS(cufftPlan1d(&plan, 8, cufftType(1), 1));
}

void sparse() {
    Array<int> offsets({0, 2, 5, 7}), columns({0, 1, 0, 1, 2, 1, 2});
    Array<int64_t> rows({1, 1, 3}), places({1, 3, 2});
    Array<float> values({4, 1, 2, 5, 1, 3, 6}), x(series<float>(6)), y(series<float>(6, 1));
    Array<char> buffer(std::vector<char>(1 << 20));
    const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE, turned = CUSPARSE_OPERATION_TRANSPOSE;
    cusparseHandle_t h;
    cusparseSpMatDescr_t csr, csc, coo;
    cusparseDnVecDescr_t u, v, wrong;
    cusparseDnMatDescr_t b, c;
    cusparseSpSVDescr_t solver;
    cusparseFillMode_t upper = CUSPARSE_FILL_MODE_UPPER;
    size_t bytes;
    cusparseCreate(&h);
    cusparseCreateCsr(&csr, 3, 3, 7, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    cusparseCreateCsc(&csc, 3, 3, 7, offsets, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    cusparseCreateCoo(&coo, 3, 3, 3, rows, places, values, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ONE, CUDA_R_32F);
    cusparseCreateDnVec(&u, 3, x, CUDA_R_32F);
    cusparseCreateDnVec(&v, 3, y, CUDA_R_32F);
    cusparseCreateDnVec(&wrong, 2, y, CUDA_R_32F);
    cusparseCreateDnMat(&b, 3, 2, 2, x, CUDA_R_32F, CUSPARSE_ORDER_ROW);
    cusparseCreateDnMat(&c, 3, 2, 2, y, CUDA_R_32F, CUSPARSE_ORDER_ROW);
    for (auto a : {csr, csc, coo}) {
        SHOW(y, cusparseSpMV(h, plain, &two, a, u, &one, v, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
        SHOW(y, cusparseSpMV(h, turned, &two, a, u, &zero, v, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
        SHOW(y, cusparseSpMM(h, plain, plain, &one, a, b, &two, c, CUDA_R_32F, CUSPARSE_SPMM_ALG_DEFAULT, buffer));
    }
    cusparseSpMatSetAttribute(csr, CUSPARSE_SPMAT_FILL_MODE, &upper, sizeof upper);
    cusparseSpSV_createDescr(&solver);
    cusparseSpSV_bufferSize(h, plain, &two, csr, u, v, CUDA_R_32F, CUSPARSE_SPSV_ALG_DEFAULT, solver, &bytes);
    cusparseSpSV_analysis(h, plain, &two, csr, u, v, CUDA_R_32F, CUSPARSE_SPSV_ALG_DEFAULT, solver, buffer);
    SHOW(y, cusparseSpSV_solve(h, plain, &two, csr, u, v, CUDA_R_32F, CUSPARSE_SPSV_ALG_DEFAULT, solver));
    cusparseMatDescr_t general;
    csrilu02Info_t info;
    cusparseCreateMatDescr(&general);
    cusparseCreateCsrilu02Info(&info);
    cusparseScsrilu02_analysis(h, 3, 7, general, values, offsets, columns, info, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer);
    SHOW(values, cusparseScsrilu02(h, 3, 7, general, values, offsets, columns, info, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    STATUS(cusparseSpMV(h, plain, &two, csr, u, &one, wrong, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
    STATUS(cusparseSpMV(h, plain, 0, csr, u, &one, v, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
    STATUS(cusparseSpMV(0, plain, &two, csr, u, &one, v, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
    cusparseDestroy(h);
}

void sequences() {
    const size_t count = 20000; // more than any generator has threads
    Array<unsigned> words(series<unsigned>(count));
    Array<float> few(series<float>(4));
    for (int kind : {101, 121, 141, 142, 161, 201, 202}) {
        curandGenerator_t generator;
        curandCreateGenerator(&generator, curandRngType_t(kind));
        if (kind < CURAND_RNG_QUASI_DEFAULT)
            curandSetPseudoRandomGeneratorSeed(generator, 7);
        for (int round = 0; round < 3; round++) {
            int status = round == 0 ? curandGenerate(generator, words, count - 2)
                       : round == 1 ? curandGenerateUniform(generator, words.as<float>(), count)
                                    : curandGenerateUniformDouble(generator, words.as<double>(), count / 2);
            unsigned digest = 0;
            for (unsigned word : words.fetch())
                digest = digest * 31 + word;
            printf("%d generator %d, round %d: %08x\n", status, kind, round, digest);
        }
        SHOW(few, curandGenerateNormal(generator, few, 4, 5, 2));
        STATUS(curandGenerateNormal(generator, few, 3, 5, 2));
        curandDestroyGenerator(generator);
    }
    curandGenerator_t generator;
    STATUS(curandCreateGenerator(&generator, curandRngType_t(1)));
}

void bad_calls(cublasHandle_t h) {
    Array<float> a(series<float>(16));
    float host[4] = {};
    STATUS(cublasSgemm(0, N, N, 2, 2, 2, &one, a, 2, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, N, N, -1, 2, 2, &one, a, 2, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, N, N, 2, 2, 2, &one, a, 1, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, N, T, 2, 3, 2, &one, a, 2, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, cublasOperation_t(9), N, 2, 2, 2, &one, a, 2, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, N, N, 2, 2, 2, 0, a, 2, a, 2, &zero, a + 8, 2));
    STATUS(cublasSgemm(h, N, N, 0, 2, 2, &one, 0, 1, 0, 2, &zero, 0, 1));
    STATUS(cublasSgemv(h, N, 2, 2, &one, a, 2, a, 0, &zero, a + 8, 1));
    STATUS(cublasSaxpy(h, -1, &one, a, 1, a + 8, 1));
    STATUS(cublasSetVector(4, 4, host, 0, a, 1));
    STATUS(cublasGetMatrix(2, 2, 4, a, 4, host, 2));
    STATUS(cublasDestroy(0));
}
// clang-format on

int main(int, char **argv) {
    cublasHandle_t handle;
    if (!strcmp(argv[1], "cublas")) {
        cublasCreate(&handle);
        products(handle);
        vectors(handle);
        bad_calls(handle);
        cublasDestroy(handle);
        light_product();
    }
    if (!strcmp(argv[1], "cufft"))
        transforms();
    if (!strcmp(argv[1], "cusparse"))
        sparse();
    if (!strcmp(argv[1], "curand"))
        sequences();
}

// cuBLAS on the CPU engine: handles and their settings, which many programs create and never use,
// and the copies. The takeover leads cuBLAS's NAME to warpcheck_cublas_NAME, and whatever is not
// defined here to a refusal. The types are spelled out, so that building needs no cuBLAS headers.
#include "api/compat/foreign.h"

enum blas_status {
    BLAS_SUCCESS = 0,
    BLAS_NOT_INITIALIZED = 1,
    BLAS_INVALID_VALUE = 7,
    BLAS_MAPPING_ERROR = 11,
    BLAS_NOT_SUPPORTED = 15,
};

struct blas_handle {
    cudaStream_t stream;
    int pointer_mode, math_mode, atomics_mode, multiprocessors;
};

static struct map live_handles;

EXPORT enum blas_status warpcheck_refuse_cublas(const char *function) {
    call_enter(function, LAYER_DRIVER, NEEDS_NOTHING);
    call_leave(foreign_refuse_call(function));
    return BLAS_NOT_SUPPORTED;
}

static status create(struct blas_handle **handle) {
    if (!handle)
        return call_fail_null("handle");
    *handle = NEW(struct blas_handle);
    *map_place(&live_handles, handle, sizeof(void *)) = *handle;
    return cudaSuccess;
}

static bool is_live(const struct blas_handle *handle) {
    api_lock();
    bool found = map_get(&live_handles, &handle, sizeof(void *));
    api_unlock();
    return found;
}

EXPORT enum blas_status warpcheck_cublas_cublasCreate_v2(struct blas_handle **handle) {
    return call_leave(call_enter("cublasCreate", LAYER_RUNTIME, NEEDS_CONTEXT) ?: create(handle))
               ? BLAS_NOT_INITIALIZED
               : BLAS_SUCCESS;
}

EXPORT enum blas_status warpcheck_cublas_cublasDestroy_v2(struct blas_handle *handle) {
    if (!is_live(handle))
        return BLAS_NOT_INITIALIZED;
    api_lock();
    *map_place(&live_handles, &handle, sizeof(void *)) = NULL;
    api_unlock();
    free(handle);
    return BLAS_SUCCESS;
}

EXPORT enum blas_status warpcheck_cublas_cublasLtCreate(struct blas_handle **handle) {
    return warpcheck_cublas_cublasCreate_v2(handle);
}

EXPORT enum blas_status warpcheck_cublas_cublasLtDestroy(struct blas_handle *handle) {
    return warpcheck_cublas_cublasDestroy_v2(handle);
}

EXPORT enum blas_status warpcheck_cublas_cublasSetWorkspace_v2(const struct blas_handle *handle) {
    return is_live(handle) ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

#define SETTING(name, field)                                                                     \
    EXPORT enum blas_status warpcheck_cublas_cublasSet##name(struct blas_handle *handle,         \
                                                             __typeof__(handle->field) value) {  \
        if (!is_live(handle))                                                                    \
            return BLAS_NOT_INITIALIZED;                                                         \
        handle->field = value;                                                                   \
        return BLAS_SUCCESS;                                                                     \
    }                                                                                            \
    EXPORT enum blas_status warpcheck_cublas_cublasGet##name(struct blas_handle *handle,         \
                                                             __typeof__(handle->field) *value) { \
        if (!is_live(handle) || !value)                                                          \
            return value ? BLAS_NOT_INITIALIZED : BLAS_INVALID_VALUE;                            \
        *value = handle->field;                                                                  \
        return BLAS_SUCCESS;                                                                     \
    }

SETTING(Stream_v2, stream)
SETTING(PointerMode_v2, pointer_mode)
SETTING(MathMode, math_mode)
SETTING(AtomicsMode, atomics_mode)
SETTING(SmCountTarget, multiprocessors)

// Matrices are stored by columns, and a vector is a matrix of one row.
static enum blas_status copy(int rows, int columns, int size, const void *from, int from_step,
                             void *to, int to_step, enum cudaMemcpyKind kind) {
    if (rows < 0 || columns < 0 || size <= 0 || from_step <= 0 || to_step <= 0)
        return BLAS_INVALID_VALUE;
    size_t bytes = (size_t)size;
    return cudaMemcpy2D(to, bytes * (size_t)to_step, from, bytes * (size_t)from_step,
                        bytes * (size_t)rows, (size_t)columns, kind)
               ? BLAS_MAPPING_ERROR
               : BLAS_SUCCESS;
}

EXPORT enum blas_status warpcheck_cublas_cublasSetMatrix(int rows, int columns, int size,
                                                         const void *from, int from_step, void *to,
                                                         int to_step) {
    return copy(rows, columns, size, from, from_step, to, to_step, cudaMemcpyHostToDevice);
}

EXPORT enum blas_status warpcheck_cublas_cublasGetMatrix(int rows, int columns, int size,
                                                         const void *from, int from_step, void *to,
                                                         int to_step) {
    return copy(rows, columns, size, from, from_step, to, to_step, cudaMemcpyDeviceToHost);
}

EXPORT enum blas_status warpcheck_cublas_cublasSetVector(int count, int size, const void *from,
                                                         int from_step, void *to, int to_step) {
    return copy(1, count, size, from, from_step, to, to_step, cudaMemcpyHostToDevice);
}

EXPORT enum blas_status warpcheck_cublas_cublasGetVector(int count, int size, const void *from,
                                                         int from_step, void *to, int to_step) {
    return copy(1, count, size, from, from_step, to, to_step, cudaMemcpyDeviceToHost);
}

// cuBLAS's handles and copies.
#include "api/libraries/blas/factor.h"
#include "api/libraries/blas/families.h"
#include "api/libraries/blas/statuses.h"
#include "api/libraries/library.h"
#include "api/memory/copy.h"

enum { MAPPING_ERROR = 11 };

// Matrices are stored by columns, and a vector is a matrix of one row.
static int copy(int64_t rows, int64_t columns, int64_t size, uint64_t from, int64_t from_step,
                uint64_t to, int64_t to_step, CUstream stream) {
    if (!strstr(library_symbol(), "_64")) {
        rows = (int32_t)rows, columns = (int32_t)columns, size = (int32_t)size;
        from_step = (int32_t)from_step, to_step = (int32_t)to_step;
    }
    if (rows < 0 || columns < 0 || size <= 0 || from_step <= 0 || to_step <= 0)
        return library_fail("a size is negative, or a step is not positive");
    bool is_upload = strstr(library_symbol(), "Set"), is_async = strstr(library_symbol(), "Async");
    struct copy_side target = {to, (size_t)(size * to_step), 0, is_upload},
                     source = {from, (size_t)(size * from_step), 0, !is_upload};
    struct copy_shape shape = {(size_t)(size * rows), (size_t)columns, 1};
    if (from_step == rows && to_step == rows) {
        shape = copy_line(shape.width * shape.height);
        target = copy_flat(to, is_upload), source = copy_flat(from, !is_upload);
    }
    return library_status(copy_run(target, source, shape, is_async ? ASYNC(stream) : BLOCKING))
               ? MAPPING_ERROR
               : 0;
}

static int copy_vector(int64_t count, int64_t size, uint64_t from, int64_t from_step, uint64_t to,
                       int64_t to_step, CUstream stream) {
    return copy(1, count, size, from, from_step, to, to_step, stream);
}

static const void *find_more(const char *symbol) {
    const char *object = symbol + strlen("cublasSet");
    if (!starts_with(symbol, "cublasSet") && !starts_with(symbol, "cublasGet"))
        return blas_family_of(symbol);
    return starts_with(object, "Matrix")   ? (const void *)copy
           : starts_with(object, "Vector") ? (const void *)copy_vector
                                           : NULL;
}

// Settings that only affect speed need nothing but a handle.
static const struct stand_in STAND_INS[] = {
    {"Create_v2", library_handle_create},
    {"Destroy_v2", library_handle_destroy},
    {"SetWorkspace_v2", handle_check},
    {"SetStream_v2", handle_set_stream},
    {"GetStream_v2", handle_get_stream},
    {"SetPointerMode_v2", handle_set_pointer_mode},
    {"GetPointerMode_v2", handle_get_pointer_mode},
    {"SetMathMode", handle_set_math_mode},
    {"GetMathMode", handle_get_math_mode},
    {"SetAtomicsMode", handle_set_atomics_mode},
    {"GetAtomicsMode", handle_get_atomics_mode},
    {"SetSmCountTarget", handle_set_multiprocessors},
    {"GetSmCountTarget", handle_get_multiprocessors},
    {"SgetrfBatched", factor_batch},
    {"DgetrfBatched", factor_batch},
    {"CgetrfBatched", factor_batch},
    {"ZgetrfBatched", factor_batch},
    {"XtCreate", library_handle_create},
    {"XtDestroy", library_handle_destroy},
    {"XtDeviceSelect", handle_check},
    {"XtSetBlockDim", handle_check},
    {"XtSetPinningMemMode", handle_check},
    {0},
};

const struct library BLAS_LIBRARY = {"cublas", BLAS_STATUSES, STAND_INS, find_more};

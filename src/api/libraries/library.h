// library.h: NVIDIA's libraries on the CPU engine. Their kernels are machine code, so the most used
// calls are hosted work, and the rest are refused by name.
//
// The takeover leads every function of such a library to calls.c. Whatever needs no GPU, such as a
// descriptor, is left to the real library. Types are spelled out, so that building needs none of
// their headers. Everything here runs inside a call, with the API lock.
#pragma once

#include "api/libraries/matrix.h"
#include "api/stream/task.h"
#include "check/libraries/libraries.h"

// The function takes the arguments of its namesake, which must be integers or pointers, and returns
// the library's status.
struct stand_in {
    const char *name;
    const void *function;
};

struct library {
    const char *prefix;
    int not_supported, failed; // statuses; the second is for a CUDA error
    int invalid_value, invalid_handle;
    const char *invalid_value_name, *invalid_handle_name;
    const struct stand_in *stand_ins; // up to one without a name
    // For families of functions. Returns NULL if it has no stand-in for the name.
    const void *(*find_more)(const char *name);
    const char *const *host_only; // parts of the names of functions that need no GPU; up to NULL
    const char *note; // given in place of a refusal, if programs work without the library
};

extern const struct library BLAS_LIBRARY, BLAS_LT_LIBRARY, FFT_LIBRARY, RANDOM_LIBRARY,
    SPARSE_LIBRARY;

// The call in progress.
const char *library_symbol(void);
struct watched_arguments library_arguments(void);
cudaDataType library_precision(void); // for a name that starts with S, D, C or Z
// Makes that call in the real library, with other values for its first two arguments.
int library_call_real(const void *first, const void *second);
// Calls another of the real library's functions, which needs no GPU. Fails if there is none.
#define LIBRARY_ASK(name, ...) library_ask(name, (const void *[16]){__VA_ARGS__})
int library_ask(const char *name, const void *const arguments[16]);

// Each reports the cause, and returns the library's status.
int library_fail(const char *cause, ...) PRINTF_LIKE(1);
int library_fail_with(int code, const char *name, const char *cause);
int library_fail_handle(const char *kind);
int library_refuse(const char *what, ...) PRINTF_LIKE(1); // "with this epilogue"
int library_status(status result);

#define LIBRARY_TRY(expression)    \
    do {                           \
        int tried_ = (expression); \
        if (tried_)                \
            return tried_;         \
    } while (0)
#define LIBRARY_ANSWER(pointer, value) \
    ((pointer) ? (*(pointer) = (value), 0) : library_fail("'%s' is a null pointer", #pointer))

// Calls `compute` with a copy of the parameters in the stream's turn, or at each launch of its
// graph. If `waits`, so does the host.
typedef void compute_function(struct turn *turn, const void *parameters);
int library_submit(CUstream stream, compute_function *compute, const void *parameters, size_t size,
                   bool waits);

// cuBLAS's and cuSPARSE's handles, and the stand-ins that the two share.
struct library_handle {
    CUstream stream;
    int has_device_scalars, math_mode, atomics_mode, multiprocessors;
};
int handle_check(const struct library_handle *handle);
int library_handle_create(struct library_handle **handle);
int library_handle_destroy(struct library_handle *handle);
#define HANDLE_SETTINGS(X) /* name, field */ \
    X(stream, stream)                        \
    X(pointer_mode, has_device_scalars)      \
    X(math_mode, math_mode)                  \
    X(atomics_mode, atomics_mode)            \
    X(multiprocessors, multiprocessors)
#define SETTING_TYPE(field) __typeof__(((struct library_handle *)0)->field)
#define DECLARE_SETTING(name, field)                                                 \
    int handle_set_##name(struct library_handle *handle, SETTING_TYPE(field) value); \
    int handle_get_##name(const struct library_handle *handle, SETTING_TYPE(field) * value);
HANDLE_SETTINGS(DECLARE_SETTING)

// A factor, from where the handle says that factors are. The host's is read at once.
int handle_scalar(const struct library_handle *handle, const char *name, const void *pointer,
                  cudaDataType type, struct scalar *scalar);

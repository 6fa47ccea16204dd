// call.h: what every CUDA entry point does on the way in and out.
//
// The runtime and driver entry points are thin layers over one set of functions, declared in this
// folder's other headers. Those run under the API lock and return a status in the runtime's
// numbering, which the driver shares but for a few codes.
#pragma once

#include "check/checks.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

// For entry points that the toolkit's public headers do not declare.
#define EXPORT __attribute__((visibility("default")))

#define UNUSED __attribute__((unused))

typedef cudaError_t status;

enum call_needs {
    NEEDS_NOTHING, // works even after shutdown
    NEEDS_DEVICE,  // works even after a kernel has failed
    NEEDS_CONTEXT,
};

enum api_layer { LAYER_RUNTIME, LAYER_DRIVER };

status call_enter(const char *function, enum api_layer layer, enum call_needs needs);
status call_leave(status result);
status call_unimplemented(const char *function);
// Runs a call that a lane makes, and reports its failure there.
status call_from_device(const char *function, struct warp *warp, const struct op *op, unsigned lane,
                        status (*body)(void *context), void *context);

#define CALL(layer, needs, expression)                      \
    ({                                                      \
        status entry_ = call_enter(__func__, layer, needs); \
        call_leave(entry_ ? entry_ : (expression));         \
    })
#define RUNTIME_CALL(expression) CALL(LAYER_RUNTIME, NEEDS_CONTEXT, expression)
#define RUNTIME_QUERY(expression) CALL(LAYER_RUNTIME, NEEDS_DEVICE, expression)
#define DRIVER_CALL(expression) ((CUresult)CALL(LAYER_DRIVER, NEEDS_CONTEXT, expression))
#define DRIVER_QUERY(expression) ((CUresult)CALL(LAYER_DRIVER, NEEDS_DEVICE, expression))

// Defines cudaNAME and cuNAME, where the two differ only in what they call their parameters' types.
#define PAIRED_CALLS(name, parameters, expression)                 \
    PAIRED_CALL(cuda##name, LAYER_RUNTIME, parameters, expression) \
    PAIRED_CALL(cu##name, LAYER_DRIVER, parameters, expression)
#define PAIRED_CALL(symbol, layer, parameters, expression) \
    CALL_NEEDING(symbol, layer, NEEDS_CONTEXT, parameters, expression)
#define CALL_NEEDING(symbol, layer, needs, parameters, expression) \
    EXPORT status paired_##symbol parameters __asm__(#symbol);     \
    status paired_##symbol parameters {                            \
        status entry_ = call_enter(#symbol, layer, needs);         \
        return call_leave(entry_ ? entry_ : (expression));         \
    }
#define SAME_LAYOUT(a, b) _Static_assert(sizeof(a) == sizeof(b), "the two APIs share this layout")

#define TRY(expression)               \
    do {                              \
        status tried_ = (expression); \
        if (tried_)                   \
            return tried_;            \
    } while (0)

// Stores an answer through a pointer that the program gave.
#define ANSWER(pointer, value) \
    ((pointer) ? (*(pointer) = (value), cudaSuccess) : call_fail_null(#pointer))

// Each returns `code`. The failure is reported, with its cause, when the call leaves.
status call_fail(status code, const char *cause, ...) PRINTF_LIKE(2);
status call_fail_null(const char *parameter);
status call_fail_flags(unsigned flags);
// For failures that are answers to a question, or that have been reported already.
status call_fail_quietly(status code);
// For what warpcheck cannot do: the run ends with status 125.
status call_refuse(status code, const char *cause, ...) PRINTF_LIKE(2);

// The report of a failure will also show where this was allocated and freed.
void call_concerns(const struct object *object);
// The program's stack. `stub` is a kernel's host stub, to be left out; it matters only the first
// time.
const struct host_stack *call_stack(const void *stub);
const char *call_name(void);

// Whether this call came through a _ptsz or _ptds entry point.
extern _Thread_local bool call_uses_per_thread_stream;
void call_choose_per_thread_stream(void);
extern _Thread_local status call_last_error;

// For code outside an entry point. The lock is recursive.
void api_lock(void);
void api_unlock(void);
// Lets go of the lock, which must be held just once, for so long or until api_wake.
void api_wait(uint64_t nanoseconds);
void api_wake(void);
void api_join(pthread_t thread); // one of ours that will end when it is woken
void api_lock_reset(void);       // in a forked child, where its holder may no longer exist

const char *status_name(status code, enum api_layer layer); // NULL if there is no such code
const char *status_description(status code);

#include "api/call.h"

#include "api/context.h"
#include "api/process.h"
#include "check/host_watch/thread.h"
#include "check/host_watch/watch.h"
#include "check/installed.h"
#include "check/python.h"
#include "cpu/schedule/workers.h"

#include <errno.h>
#include <time.h>

_Thread_local bool call_uses_per_thread_stream;
_Thread_local status call_last_error;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t woken;
static pthread_once_t woken_once = PTHREAD_ONCE_INIT;

static _Thread_local struct call_state {
    const char *function;
    enum api_layer layer;
    const struct host_stack *stack;
    const struct object *object;
    struct text cause;
    bool is_quiet;
    int program_errno;
} call;

void call_choose_per_thread_stream(void) {
    call_uses_per_thread_stream = true;
}

void api_lock(void) {
    pthread_mutex_lock(&lock);
}

void api_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void init_woken(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&woken, &attributes);
}

void api_wait(uint64_t nanoseconds) {
    enum { BILLION = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long fraction = until.tv_nsec + (long)(nanoseconds % BILLION);
    until = (struct timespec){until.tv_sec + (time_t)(nanoseconds / BILLION) + fraction / BILLION,
                              fraction % BILLION};
    pthread_once(&woken_once, init_woken);
    pthread_cond_timedwait(&woken, &lock, &until);
}

void api_wake(void) {
    pthread_once(&woken_once, init_woken);
    pthread_cond_broadcast(&woken);
}

void api_join(pthread_t thread) {
    api_wake();
    api_unlock();
    workers_join_thread(thread);
    api_lock();
}

void api_lock_reset(void) {
    static const pthread_mutex_t fresh = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    lock = fresh;
}

status call_enter(const char *function, enum api_layer layer, enum call_needs needs) {
    call = (struct call_state){function, layer, .program_errno = errno};
    thread_watch_end();
    // This may take the interpreter's lock, whose holder may be waiting for ours.
    call.stack = python_stack();
    api_lock();
    watch_catch_up();
    TRY(process_admit(needs));
    return context_admit(layer, needs);
}

const struct host_stack *call_stack(const void *stub) {
    if (!call.stack)
        call.stack = host_stack_capture(stub);
    return call.stack;
}

const char *call_name(void) {
    return strcmp(call.function, "__cudaLaunchKernel") != 0 ? call.function : "launch";
}

void call_concerns(const struct object *object) {
    call.object = object;
}

static status driver_numbering(status code) {
    switch (code) {
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidMemcpyDirection: return cudaErrorInvalidValue;
    case cudaErrorInvalidDeviceFunction: return cudaErrorInvalidResourceHandle;
    case cudaErrorInvalidSymbol: return cudaErrorSymbolNotFound;
    default: return code;
    }
}

// A call from host code has no warp.
static void report_failure(status code, struct warp *warp, const struct op *op, unsigned lane) {
    const struct site *site = warp ? warp_site(warp, warp->frame, op) : NULL;
    struct finding_builder builder;
    if (!builder_begin(&builder,
                       (struct occurrence){FINDING_API_ERROR,
                                           warp ? (const void *)site : call_stack(NULL),
                                           call.function, code, 1, warp ? warp->block : NULL}))
        return;
    struct finding *finding = &builder.message.finding;
    finding->variant = status_name(code, call.layer);
    finding->facts = (struct finding_facts){.call = call.function,
                                            .error_name = finding->variant,
                                            .error_text = status_description(code),
                                            .error_code = code};
    finding->message = builder_printf(&builder, "%s failed with %s: %s", call_name(),
                                      finding->variant, text_string(&call.cause));
    if (code == cudaErrorCudartUnloading)
        finding->advice = "objects constructed before the first CUDA call are destroyed after the "
                          "runtime; release their resources before main returns";
    if (warp) {
        builder_add_lane(&builder, "call", "called", site, warp, lane);
        builder_add_current_launch(&builder, warp->launch);
    } else {
        builder_add_host(&builder, "call", "called", call.stack)->is_culprit = true;
        if (!context_has_failed())
            excuse_library_failure(&builder, call_name());
    }
    builder_add_history(&builder, call.object);
    builder_send(&builder);
}

status call_leave(status result) {
    if (result && call.layer == LAYER_DRIVER)
        result = driver_numbering(result);
    if (result && !call.is_quiet)
        report_failure(result, NULL, NULL, 0);
    if (result && result != cudaErrorNotReady && call.layer == LAYER_RUNTIME)
        call_last_error = result;
    checks_return_to_host();
    watch_calling_thread();
    api_unlock();
    text_deinit(&call.cause);
    call_uses_per_thread_stream = false;
    errno = call.program_errno;
    return result;
}

status call_from_device(const char *function, struct warp *warp, const struct op *op, unsigned lane,
                        status (*body)(void *context), void *context) {
    struct call_state outer = call;
    call = (struct call_state){function, LAYER_RUNTIME, warp->launch->host_stack};
    status result = body(context);
    if (result && !call.is_quiet)
        report_failure(result, warp, op, lane);
    text_deinit(&call.cause);
    call = outer;
    return result;
}

status call_fail(status code, const char *cause, ...) {
    va_list arguments;
    va_start(arguments, cause);
    text_vprintf(&call.cause, cause, arguments);
    va_end(arguments);
    return code;
}

status call_fail_null(const char *parameter) {
    return call_fail(cudaErrorInvalidValue, "the argument '%s' is a null pointer", parameter);
}

status call_fail_flags(unsigned flags) {
    return call_fail(cudaErrorInvalidValue, "%#x is not a valid set of flags", flags);
}

status call_fail_quietly(status code) {
    call.is_quiet = true;
    return code;
}

status call_refuse(status code, const char *cause, ...) {
    va_list arguments;
    va_start(arguments, cause);
    text_vprintf(&call.cause, cause, arguments);
    va_end(arguments);
    struct finding_builder builder;
    if (builder_begin_notice(&builder, MESSAGE_REFUSAL, call_stack(NULL))) {
        builder.message.text = text_string(&call.cause);
        builder_add_host(&builder, "call", "called", call.stack)->is_culprit = true;
        builder_send(&builder);
    }
    return call_fail_quietly(code);
}

// The target of every entry point that has no implementation; see entry_points.S.
status call_unimplemented(const char *function) {
    call_enter(function,
               starts_with(function, "cuda") || function[0] == '_' ? LAYER_RUNTIME : LAYER_DRIVER,
               NEEDS_NOTHING);
    return call_leave(call_refuse(cudaErrorNotSupported,
                                  "%s is not implemented on the CPU engine, so it returned an "
                                  "error; docs/support.md lists the calls that are",
                                  function));
}

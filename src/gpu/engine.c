#include "gpu/engine.h"

#include "check/python.h"
#include "debug/debug.h"
#include "finding/link.h"
#include "finding/settings.h"
#include "gpu/context.h"
#include "gpu/faults.h"
#include "gpu/handover/mirror.h"
#include "gpu/host_faults.h"

#include <unistd.h>

struct engine_state engine;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pid_t owner; // the process that started the engine, as opposed to its forks

void engine_lock(void) {
    pthread_mutex_lock(&lock);
}

void engine_unlock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void choose_checks(void) {
    checks_init(settings_get()->checks, settings_get()->is_strict);
}

static void after_fork_in_child(void) {
    static const pthread_mutex_t fresh = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    lock = fresh;
    link_forget();
    faults_forget();
    debug_forget();
}

void engine_start(void) {
    if (owner)
        return;
    owner = getpid();
    link_open();
    mirror_install();
    engine.is_debugged = debug_start();
    driver_load(settings_get()->driver);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void wait_for_devices(void) {
    if (owner != getpid() || engine.is_exiting)
        return;
    contexts_settle_all();
    engine.is_exiting = true;
}

void engine_begin_device_work(void) {
    static bool has_begun;
    if (has_begun)
        return;
    has_begun = true;
    owner = getpid();
    link_open();
    atexit(wait_for_devices);
    host_faults_install();
    if (settings_get()->has_uncached_torch && is_library_loaded("libc10_cuda.so"))
        notice(MESSAGE_NOTE, "PyTorch's caching allocator was turned off, because it hides "
                             "overflows; --keep-torch-cache keeps it, which CUDA graphs need");
}

// Runs after the program's own static destructors.
__attribute__((destructor)) static void finish(void) {
    if (owner != getpid())
        return;
    faults_collect();
    if (is_checking(CHECK_BIT(LEAK)) && is_python())
        notice(MESSAGE_NOTE, "leaks were not checked in Python, which frees little as it exits");
    else if (!engine.has_lost_context)
        report_leaked_allocations();
    *link_counter(COUNTER_FINISHED) = 1;
}

bool is_being_captured(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return engine.captures && (driver.cuStreamIsCapturing(stream, &status) || status);
}

CUstreamCaptureMode capture_relax(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (engine.captures)
        driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_restore(CUstreamCaptureMode mode) {
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        driver.cuThreadExchangeStreamCaptureMode(&mode);
}

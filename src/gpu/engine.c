#include "gpu/engine.h"

#include "check/python.h"
#include "debug/debug.h"
#include "finding/link.h"
#include "finding/settings.h"
#include "gpu/call.h"
#include "gpu/coverage.h"
#include "gpu/faults/faults.h"
#include "gpu/faults/host_faults.h"
#include "gpu/handover/mirror.h"
#include "gpu/memory/host_buffers.h"
#include "gpu/memory/leaks.h"
#include "gpu/memory/objects.h"

#include <unistd.h>

struct engine_state engine;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pid_t owner; // the process that started the engine, as opposed to its forks
static bool has_used_device;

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
    engine.is_forked = true;
    link_forget();
    faults_forget();
    debug_forget();
}

bool engine_resume_after_fork(void) {
    link_open();
    if (has_used_device) {
        *link_counter(COUNTER_FINISHED) = 1;
        return false;
    }
    owner = getpid();
    engine.is_forked = false;
    return true;
}

void engine_start(void) {
    if (owner)
        return;
    owner = getpid();
    link_open();
    mirror_install();
    engine.is_debugged = debug_start();
    objects_watch_libraries();
    host_buffers_watch();
    driver_load(settings_get()->driver);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void wait_for_devices(void) {
    if (owner != getpid() || engine.is_exiting)
        return;
    struct gpu_context *context = NULL;
    for (size_t i = 0; !engine.captures && (context = context_at(i)); i++) {
        struct call_in_flight call = {"waiting for the device at exit", .is_quiet = true};
        CUresult result = faults_settle(context);
        if (result)
            report_call_failure(&call, result);
    }
    if (!engine.captures)
        coverage_note_wait(NULL, NULL);
    engine.is_exiting = true;
}

void engine_begin_device_work(void) {
    if (has_used_device)
        return;
    has_used_device = true;
    atexit(wait_for_devices);
    host_faults_install();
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

#include "api/process.h"

#include "api/context.h"
#include "api/device_runtime/calls.h"
#include "api/kernel/output.h"
#include "api/memory/host_fault.h"
#include "api/stream/host_function.h"
#include "api/stream/progress.h"
#include "check/faults.h"
#include "check/host_watch/thread.h"
#include "check/host_watch/watch.h"
#include "cpu/exec/builtin.h"
#include "debug/debug.h"
#include "finding/link.h"
#include "finding/settings.h"
#include "loader/libc_calls.h"

static enum { UNSTARTED, STARTED, RUNNING, SHUT_DOWN, FORKED } phase;
static bool has_used_device; // asking for a version does not

bool process_has_shut_down(void) {
    return phase == SHUT_DOWN;
}

static void after_fork_in_child(void) {
    api_lock_reset();
    link_forget();
    debug_forget();
    watch_end();
    phase = has_used_device ? FORKED : UNSTARTED;
}

// The real runtime shuts down in an exit handler that dates from its first use, so static objects
// that are older than that find it gone.
static void shut_down(void) {
    api_lock();
    if (phase == RUNNING) {
        progress_finish();
        host_function_finish();
        output_flush();
        timeline_host_waits_for_all();
        checks_return_to_host();
        phase = SHUT_DOWN;
    }
    api_unlock();
}

// Runs after the program's own static destructors.
__attribute__((destructor)) static void finish(void) {
    shut_down();
    api_lock();
    if (phase == SHUT_DOWN && !context_has_failed())
        report_leaks();
    if (phase == SHUT_DOWN || phase == STARTED)
        *link_counter(COUNTER_FINISHED) = 1;
    api_unlock();
}

bool process_start(void) {
    link_open();

    checks_init(settings_get()->checks, settings_get()->is_strict);
    bool is_debugged = debug_start();
    builtin_find_more = device_runtime_find;
    pthread_atfork(NULL, NULL, after_fork_in_child);
    phase = STARTED;
    return is_debugged;
}

status process_admit(enum call_needs needs) {
    if (phase == UNSTARTED)
        process_start();
    if (phase == FORKED) {
        link_open();
        *link_counter(COUNTER_FINISHED) = 1;
    }
    has_used_device =
        has_used_device || !(strstr(call_name(), "GetVersion") || strstr(call_name(), "Logs"));
    if (needs == NEEDS_NOTHING)
        return cudaSuccess;
    if (phase == FORKED)
        return call_fail(cudaErrorInitializationError,
                         "this process was forked from one that had already used CUDA");
    if (phase == SHUT_DOWN)
        return call_fail(cudaErrorCudartUnloading, "it was called from a static destructor or exit "
                                                   "handler after the runtime had shut down");
    if (phase == STARTED && needs == NEEDS_CONTEXT) {
        host_fault_install();
        atexit(shut_down);
        phase = RUNNING;
    }
    return cudaSuccess;
}

static void run_exit_handler(void *record) {
    struct exit_handler handler = *(struct exit_handler *)record;
    free(record);
    struct exit_handler outer = host_stack_exit_handler;
    host_stack_exit_handler = handler;
    handler.function(handler.argument);
    host_stack_exit_handler = outer;
}

static int (*real___cxa_atexit)(void (*function)(void *), void *argument, void *owner);

static int hook___cxa_atexit(void (*function)(void *), void *argument, void *owner) {
    struct exit_handler *handler = malloc(sizeof *handler);
    if (!handler)
        return -1;
    *handler = (struct exit_handler){function, argument};
    return real___cxa_atexit(run_exit_handler, handler, owner);
}

__attribute__((constructor)) static void prepare(void) {
    REDIRECT(__cxa_atexit);
    if (settings_get()->checks & CHECK_BIT(RACE))
        thread_watch_init();
}

#include "api/stream/host_function.h"

#include "api/context.h"
#include "api/graph/capture.h"
#include "api/kernel/output.h"
#include "api/stream/progress.h"
#include "base/monotonic.h"
#include "base/shortage.h"
#include "cpu/schedule/workers.h"

enum { PATIENCE_NANOSECONDS = 100000000 };

struct host_function {
    struct command base;
    CUDA_HOST_NODE_PARAMS plain;
    CUstreamCallback callback; // instead of the plain function
    CUstream stream;
};

struct errand {
    struct host_function function;
    status error;
    bool is_done, is_detached;
    struct errand *next;
};

static struct errand *first, *last;
static pthread_t thread;
static bool has_thread;
static size_t held_back;
static _Thread_local bool is_running;

bool host_function_is_running(void) {
    return is_running;
}

static void *run_errands(void *unused) {
    is_running = true;
    api_lock();
    while (has_thread) {
        if (!first) {
            api_wait(UINT64_MAX);
            continue;
        }
        struct errand *errand = first;
        const struct host_function *f = &errand->function;
        api_unlock();
        if (f->callback)
            f->callback(f->stream, (CUresult)errand->error, f->plain.userData);
        else
            f->plain.fn(f->plain.userData);
        api_lock();
        first = errand->next;
        errand->is_done = true;
        if (errand->is_detached)
            free(errand);
        api_wake();
    }
    api_unlock();
    return unused;
}

static struct errand *add_errand(struct errand contents) {
    if (!has_thread && !(has_thread = workers_start_thread(&thread, run_errands, NULL))) {
        notice(MESSAGE_REFUSAL, "cannot start a thread for host functions: %s",
               shortage_of_threads().text);
        return NULL;
    }
    struct errand *errand = NEW(struct errand);
    *errand = contents;
    *(first ? &last->next : &first) = errand;
    last = errand;
    api_wake();
    return errand;
}

// The function may tell any host thread that the work before it is done, so the host counts as
// having waited for that work.
static struct errand *begin(struct task *task) {
    const struct host_function *function = (struct host_function *)task->command;
    status error = context_error(function->base.device);
    if (error && !function->callback)
        return NULL;
    task_begin_work(task);
    timeline_host_waits_for_stream(task->timeline);
    checks_return_to_host();
    output_flush();
    struct errand *errand = add_errand((struct errand){*function, error});
    uint64_t deadline = monotonic_nanoseconds() + PATIENCE_NANOSECONDS;
    for (uint64_t now; errand && errand == first && (now = monotonic_nanoseconds()) < deadline;)
        api_wait(deadline - now);
    return errand;
}

// Until it has run, it orders nothing for the host, so it waits until the host does. The host may
// be waiting for it in some other way, which is assumed ever sooner.
static bool must_wait(struct task *task) {
    static uint64_t patience = PATIENCE_NANOSECONDS, progress_at_start;
    uint64_t now = monotonic_nanoseconds();
    if (!task->timestamp) {
        task->timestamp = now;
        progress_at_start = tasks_progress();
        held_back++;
    }
    bool may_wait = (checks.enabled & CHECK_BIT(RACE)) && !program_probes && !progress_is_awaited();
    if (may_wait && now - task->timestamp < patience)
        return true;
    if (may_wait && progress_at_start == tasks_progress())
        patience /= 2;
    held_back--;
    return false;
}

bool host_function_is_held_back(void) {
    return held_back;
}

static enum outcome run(struct task *task) {
    if (!task->state && must_wait(task))
        return OUTCOME_WAITING;
    struct errand *errand = task->state ?: (task->state = begin(task));
    if (errand && !errand->is_done)
        return OUTCOME_WAITING;
    // The function may have waited for a thread that had itself waited for anything.
    timeline_resume(task->timeline);
    free(errand);
    return OUTCOME_DONE;
}

static const struct command_type HOST_FUNCTION = {sizeof(struct host_function),
                                                  CU_GRAPH_NODE_TYPE_HOST, run, NULL, true};

status host_function_command(const CUDA_HOST_NODE_PARAMS *parameters, struct command **command) {
    if (!parameters || !parameters->fn)
        return call_fail_null(parameters ? "function" : "parameters");
    *command = command_create(&HOST_FUNCTION);
    ((struct host_function *)*command)->plain = *parameters;
    return cudaSuccess;
}

CUDA_HOST_NODE_PARAMS host_function_of(const struct command *command) {
    return ((const struct host_function *)command)->plain;
}

status host_function_launch(CUstream handle, CUhostFn function, void *data) {
    struct command *command = NULL;
    return WITH_STREAM(handle,
                       host_function_command(&(CUDA_HOST_NODE_PARAMS){function, data}, &command)
                           ?: stream_submit(stream, command));
}

status host_function_add_callback(CUstream handle, CUstreamCallback function, void *data,
                                  unsigned flags) {
    struct stream *stream = NULL;
    if (!function)
        return call_fail_null("callback");
    if (flags)
        return call_fail_flags(flags);
    TRY(stream_resolve(handle, &stream));
    if (stream->capture)
        return capture_fail_unsupported(stream, "use cudaLaunchHostFunc");
    struct host_function *command = command_create(&HOST_FUNCTION);
    *command = (struct host_function){command->base, {NULL, data}, function, handle};
    return stream_submit(stream, &command->base);
}

void host_function_run_later(CUhostFn function, void *data) {
    add_errand((struct errand){.function.plain = {function, data}, .is_detached = true});
}

void host_function_finish(void) {
    if (!has_thread || first)
        return;
    has_thread = false;
    api_join(thread);
}

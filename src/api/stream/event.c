#include "api/stream/event.h"

#include "api/context.h"
#include "api/graph/capture.h"
#include "api/handle.h"
#include "api/stream/progress.h"
#include "base/monotonic.h"

struct event {
    unsigned flags;
    int device;
    struct task *record; // the latest
    struct capture_point captured;
};

struct event_command {
    struct command base;
    CUevent event;
    struct task *record; // once it is bound
};

static enum outcome run_record(struct task *task) {
    struct task *promised = ((struct event_command *)task->command)->record;
    struct task *record = promised ? promised : task;
    timeline_record(task->timeline, &record->moment);
    record->timestamp = monotonic_nanoseconds();
    if (promised)
        task_start(promised);
    return OUTCOME_DONE;
}

static enum outcome run_wait(struct task *task) {
    struct task *wait = task_spawn(task, NULL, task->source);
    task_follow(wait, ((struct event_command *)task->command)->record);
    task_start(wait);
    return OUTCOME_DONE;
}

static void deinit(struct command *command) {
    task_hold(&((struct event_command *)command)->record, NULL);
}

static const struct command_type RECORD = {
    sizeof(struct event_command), CU_GRAPH_NODE_TYPE_EVENT_RECORD, run_record, deinit, true};
static const struct command_type WAIT = {sizeof(struct event_command),
                                         CU_GRAPH_NODE_TYPE_WAIT_EVENT, run_wait, deinit, true};

status event_command(CUevent handle, CUgraphNodeType type, struct command **command) {
    if (!handle_target(HANDLE_EVENT, handle))
        return call_fail(cudaErrorInvalidValue, "the event is not valid");
    *command = command_create(type == RECORD.node_type ? &RECORD : &WAIT);
    ((struct event_command *)*command)->event = handle;
    return cudaSuccess;
}

CUevent event_of(const struct command *command) {
    return ((const struct event_command *)command)->event;
}

static void set_record(struct event *event, struct task *record) {
    task_hold(&event->record, record);
    event->captured.capture = 0;
}

struct command *event_bind(const struct command *command) {
    struct event *event = handle_target(HANDLE_EVENT, event_of(command));
    struct event_command *bound = command_create(command->type);
    if (event && command->type == &RECORD)
        set_record(event, task_create(NULL, NULL));
    task_hold(&bound->record, event ? event->record : NULL);
    return &bound->base;
}

status event_create(CUevent *handle, unsigned flags) {
    if (flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return call_fail_flags(flags);
    if (!handle)
        return call_fail_null("event");
    struct event *event = NEW(struct event);
    *event = (struct event){flags, context_device()};
    *handle = handle_create(HANDLE_EVENT, event);
    return cudaSuccess;
}

static bool free_if_on(void *target, int device) {
    struct event *event = target;
    if (event->device != device)
        return false;
    task_hold(&event->record, NULL);
    vec_deinit(&event->captured.nodes);
    free(event);
    return true;
}

status event_destroy(CUevent handle) {
    struct event *event = NULL;
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    handle_destroy(handle);
    free_if_on(event, event->device);
    return cudaSuccess;
}

void event_destroy_all(int device) {
    handle_destroy_on_device(HANDLE_EVENT, device, free_if_on);
}

static status add_node(struct stream *stream, CUevent handle, CUgraphNodeType type) {
    struct command *command = NULL;
    if (!stream->capture)
        return call_fail(cudaErrorIllegalState,
                         "the flag for an external event needs a stream that is being captured");
    return event_command(handle, type, &command) ?: capture_add(stream, command);
}

status event_record(CUevent handle, CUstream stream_handle, unsigned flags) {
    struct stream *stream = NULL;
    struct event *event = NULL;
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    TRY(stream_resolve(stream_handle, &stream));
    if (flags & ~(unsigned)cudaEventRecordExternal)
        return call_fail_flags(flags);
    if (event->device != stream->device)
        return call_fail(cudaErrorInvalidResourceHandle,
                         "the event belongs to device %d, and the stream to device %d",
                         event->device, stream->device);
    if (flags)
        return add_node(stream, handle, RECORD.node_type);
    if (stream->capture)
        return capture_mark(stream, &event->captured);
    TRY(capture_admit_stream(stream));
    set_record(event, stream_append(stream, command_create(&RECORD)));
    stream_start(event->record);
    return cudaSuccess;
}

status event_wait(CUstream stream_handle, CUevent handle, unsigned flags) {
    struct stream *stream = NULL;
    struct event *event = NULL;
    TRY(stream_resolve(stream_handle, &stream));
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    if (flags & ~(unsigned)cudaEventWaitExternal)
        return call_fail_flags(flags);
    if (flags)
        return add_node(stream, handle, WAIT.node_type);
    if (event->captured.capture)
        return capture_join(stream, &event->captured);
    if (stream->capture)
        return event->record ? capture_fail_isolation(stream) : cudaSuccess;
    TRY(capture_admit_stream(stream));
    struct task *wait = stream_append(stream, NULL);
    task_follow(wait, event->record);
    stream_start(wait);
    return cudaSuccess;
}

void event_order_streams(struct stream *first, struct stream *second) {
    struct task *record = stream_append(first, command_create(&RECORD)),
                *wait = stream_append(second, NULL);
    task_follow(wait, record);
    task_start(record);
    stream_start(wait);
}

static status resolve_for_host(CUevent handle, struct event **event) {
    TRY(handle_resolve(HANDLE_EVENT, handle, event));
    return (*event)->captured.capture ? capture_fail_event(&(*event)->captured) : cudaSuccess;
}

static status await(const struct event *event) {
    struct task *record = NULL;
    int device = event->device;
    task_hold(&record, event->record);
    if (record) {
        progress_await(record);
        timeline_host_waits_for(&record->moment);
    }
    task_hold(&record, NULL);
    return stream_after_waiting(device);
}

status event_synchronize(CUevent handle) {
    struct event *event = NULL;
    TRY(resolve_for_host(handle, &event));
    TRY(capture_admit_unsafe_call());
    return await(event);
}

status event_query(CUevent handle) {
    struct event *event = NULL;
    TRY(resolve_for_host(handle, &event));
    TRY(capture_admit_unsafe_call());
    return event->record && !event->record->is_done ? progress_not_ready() : await(event);
}

static status resolve_timed(CUevent handle, struct event **event) {
    TRY(resolve_for_host(handle, event));
    if ((*event)->flags & cudaEventDisableTiming)
        return call_fail(cudaErrorInvalidResourceHandle,
                         "an event was created with cudaEventDisableTiming");
    if (!(*event)->record)
        return call_fail(cudaErrorInvalidResourceHandle, "an event has not been recorded");
    return cudaSuccess;
}

status event_elapsed(float *milliseconds, CUevent start, CUevent end) {
    struct event *first = NULL, *last = NULL;
    TRY(resolve_timed(start, &first));
    TRY(resolve_timed(end, &last));
    if (first->device != last->device)
        return call_fail(cudaErrorInvalidResourceHandle, "the events belong to different devices");
    if (!first->record->is_done || !last->record->is_done)
        return progress_not_ready();
    // Success tells the program that the events have happened.
    timeline_host_waits_for(&first->record->moment);
    timeline_host_waits_for(&last->record->moment);
    int64_t nanoseconds = (int64_t)(last->record->timestamp - first->record->timestamp);
    return ANSWER(milliseconds, (float)((double)nanoseconds * 1e-6));
}

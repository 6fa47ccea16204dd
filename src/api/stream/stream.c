#include "api/stream/stream.h"

#include "api/context.h"
#include "api/device.h"
#include "api/graph/capture.h"
#include "api/handle.h"
#include "api/kernel/output.h"
#include "api/stream/progress.h"
#include "cuda/ordering.h"

static VEC(struct stream *) streams, retired; // the retired stay in both until their work has run
static struct stream *legacy_streams[MAX_DEVICES];
static pthread_key_t per_thread_key; // of an array by device

static struct stream *add_stream(struct timeline *timeline, int device) {
    static uint64_t last_id;
    struct stream *stream = NEW(struct stream);
    *stream =
        (struct stream){timeline, .device = device, ++last_id, context_current(), streams.count};
    vec_push(&streams, stream);
    return stream;
}

struct stream *stream_legacy(int device) {
    if (!legacy_streams[device]) {
        legacy_streams[device] = add_stream(timeline_create_legacy(device), device);
        legacy_streams[device]->is_legacy = true;
    }
    return legacy_streams[device];
}

static struct stream *stream_new(unsigned flags) {
    int device = context_device();
    bool is_blocking = !(flags & cudaStreamNonBlocking);
    struct stream *stream =
        add_stream(timeline_create(stream_legacy(device)->timeline, is_blocking), device);
    stream->flags = flags;
    return stream;
}

static bool is_idle(const struct stream *stream) {
    return !stream->last || stream->last->is_done;
}

static void retire(struct stream *destroyed) {
    if (destroyed->capture)
        capture_forget_stream(destroyed);
    vec_push(&retired, destroyed);
    for (size_t i = retired.count; i--;) {
        struct stream *stream = retired.items[i];
        if (!is_idle(stream))
            continue;
        retired.items[i] = vec_pop(&retired);
        struct stream *moved = streams.items[stream->index] = vec_pop(&streams);
        moved->index = stream->index;
        timeline_destroy(stream->timeline);
        task_hold(&stream->last, NULL);
        map_deinit(&stream->attributes);
        vec_deinit(&stream->frontier);
        free(stream);
    }
}

static void retire_per_thread_streams(void *by_device) {
    api_lock();
    for (size_t device = 0; device < MAX_DEVICES; device++)
        if (((struct stream **)by_device)[device])
            retire(((struct stream **)by_device)[device]);
    api_unlock();
    free(by_device);
}

static struct stream *per_thread_stream(void) {
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&per_thread_key, retire_per_thread_streams) == 0;
    if (!pthread_getspecific(per_thread_key))
        pthread_setspecific(per_thread_key, NEW_ARRAY(struct stream *, MAX_DEVICES));
    struct stream **place =
        (struct stream **)pthread_getspecific(per_thread_key) + context_device();
    return *place ? *place : (*place = stream_new(0));
}

status stream_resolve(CUstream handle, struct stream **stream) {
    if (handle && handle != cudaStreamLegacy && handle != cudaStreamPerThread)
        return handle_resolve(HANDLE_STREAM, handle, stream);
    TRY(context_require_current());
    bool is_per_thread = handle == cudaStreamPerThread || (!handle && call_uses_per_thread_stream);
    *stream = is_per_thread ? per_thread_stream() : stream_legacy(context_device());
    (*stream)->context = context_current();
    return cudaSuccess;
}

static struct stream_kind kind_of(const struct stream *stream) {
    return (struct stream_kind){stream->device, stream->is_legacy,
                                !(stream->flags & cudaStreamNonBlocking)};
}

// Whether new work in the stream comes after the other's work so far.
static bool waits_for(const struct stream *stream, const struct stream *other) {
    return stream == other || streams_take_turns(kind_of(stream), kind_of(other));
}

bool stream_is_held_up(const struct stream *stream) {
    for (size_t i = 0; tasks_outstanding() && i < streams.count; i++)
        if (!is_idle(streams.items[i]) && waits_for(stream, streams.items[i]))
            return true;
    return false;
}

struct task *stream_append(struct stream *stream, struct command *command) {
    bool is_held_up = stream_is_held_up(stream);
    if (command && is_held_up)
        command->host_stack = call_stack(NULL);
    struct task *task = task_create(command, stream->timeline);
    for (size_t i = 0; is_held_up && i < streams.count; i++)
        if (!is_idle(streams.items[i]) && waits_for(stream, streams.items[i]))
            task_follow(task, streams.items[i]->last);
    task_hold(&stream->last, task);
    return task;
}

void stream_start(struct task *task) {
    task_start(task);
    progress_make();
}

status stream_submit(struct stream *stream, struct command *command) {
    if (stream->capture)
        return capture_add(stream, command);
    status allowed = capture_admit_stream(stream);
    if (allowed)
        command_release(command);
    else
        stream_start(stream_append(stream, command));
    return allowed;
}

static enum outcome run_turn(struct task *task) {
    task_begin_work(task);
    return OUTCOME_DONE;
}

status stream_take_turn(CUstream handle) {
    static const struct command_type TURN = {sizeof(struct command), CU_GRAPH_NODE_TYPE_EMPTY,
                                             run_turn};
    return WITH_STREAM(handle, stream_submit(stream, command_create(&TURN)));
}

// Whether waiting for one stream, or if that is NULL for a device, means waiting for the other.
static bool holds_back(const struct stream *other, const struct stream *stream, int device) {
    if (is_idle(other))
        return false;
    return stream ? stream == other || wait_covers(kind_of(stream), kind_of(other))
                  : other->device == device;
}

static void await_work(const struct stream *stream, int device) {
    if (!tasks_outstanding())
        return;
    struct task *all = NULL;
    task_hold(&all, task_create(NULL, NULL));
    EACH(other, &streams)
        if (holds_back(*other, stream, device))
            task_follow(all, (*other)->last);
    task_start(all);
    tasks_run_ready();
    progress_await(all);
    task_hold(&all, NULL);
}

void stream_await_turn(struct stream *stream) {
    while (stream_is_held_up(stream)) {
        struct task *turn = NULL;
        task_hold(&turn, stream_append(stream, NULL));
        stream_start(turn);
        progress_await(turn);
        task_hold(&turn, NULL);
    }
}

status stream_after_waiting(int device) {
    output_flush();
    return context_error(device) ? call_fail_quietly(context_error(device)) : cudaSuccess;
}

status stream_drain(struct stream *stream) {
    struct timeline *timeline = stream->timeline;
    int device = stream->device;
    await_work(stream, device);
    timeline_host_waits_for_stream(timeline);
    return stream_after_waiting(device);
}

status stream_drain_device(int device) {
    await_work(NULL, device);
    timeline_host_waits_for_device(device);
    return stream_after_waiting(device);
}

status stream_synchronize_device(void) {
    TRY(capture_admit_device(context_device()));
    return stream_drain_device(context_device());
}

status stream_synchronize(CUstream handle) {
    return WITH_STREAM(handle, capture_admit_wait(stream) ?: stream_drain(stream));
}

status stream_query(CUstream handle) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    TRY(capture_admit_wait(stream));
    EACH(other, &streams)
        if (holds_back(*other, stream, stream->device))
            return progress_not_ready();
    return stream_drain(stream);
}

status stream_create(CUstream *handle, unsigned flags, int priority) {
    if (flags & ~cudaStreamNonBlocking)
        return call_fail_flags(flags);
    if (!handle)
        return call_fail_null("stream");
    struct stream *stream = stream_new(flags);
    stream->priority = MAX(MIN(priority, 0), STREAM_HIGHEST_PRIORITY);
    *handle = handle_create(HANDLE_STREAM, stream);
    timeline_identify(stream->timeline, *handle, call_stack(NULL));
    return cudaSuccess;
}

status stream_destroy(CUstream handle) {
    struct stream *stream = NULL;
    TRY(handle_resolve(HANDLE_STREAM, handle, &stream));
    handle_destroy(handle);
    retire(stream);
    return cudaSuccess;
}

static bool retire_if_on(void *stream, int device) {
    if (((struct stream *)stream)->device != device)
        return false;
    retire(stream);
    return true;
}

void stream_destroy_all(int device) {
    handle_destroy_on_device(HANDLE_STREAM, device, retire_if_on);
}

status stream_priority_range(int *least, int *greatest) {
    if (least)
        *least = 0;
    if (greatest)
        *greatest = STREAM_HIGHEST_PRIORITY;
    return cudaSuccess;
}

#include "api/stream.h"

#include "api/handle.h"
#include "api/output.h"

#include <time.h>

struct event {
    unsigned flags;
    bool is_recorded;
    struct moment moment;
    struct timespec time;
};

static uint64_t next_id = 1;
static pthread_key_t per_thread_key;

static struct stream *stream_new(unsigned flags, int priority) {
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){timeline_create(!(flags & cudaStreamNonBlocking)), flags, priority,
                              ++next_id};
    return stream;
}

static void stream_free(void *stream) {
    api_lock();
    timeline_destroy(((struct stream *)stream)->timeline);
    api_unlock();
    free(stream);
}

static struct stream *per_thread_stream(void) {
    static bool has_key;
    if (!has_key)
        has_key = pthread_key_create(&per_thread_key, stream_free) == 0;
    if (!pthread_getspecific(per_thread_key))
        pthread_setspecific(per_thread_key, stream_new(0, 0));
    return pthread_getspecific(per_thread_key);
}

status stream_resolve(CUstream handle, struct stream **stream) {
    static struct stream legacy = {.id = 1};
    if (handle == cudaStreamPerThread || (!handle && call_uses_per_thread_stream)) {
        *stream = per_thread_stream();
    } else if (!handle || handle == cudaStreamLegacy) {
        legacy.timeline = timeline_legacy();
        *stream = &legacy;
    } else {
        return handle_resolve(HANDLE_STREAM, handle, stream);
    }
    return cudaSuccess;
}

status stream_check(CUstream handle) {
    struct stream *stream = NULL;
    return stream_resolve(handle, &stream);
}

struct work stream_submit(struct stream *stream) {
    // Only a race report would show the stack, and walking it is most of a small copy's cost.
    return timeline_submit(stream->timeline, call_name(),
                           checks.enabled & CHECK_BIT(RACE) ? call_stack(NULL) : NULL);
}

void stream_drain(struct stream *stream) {
    timeline_host_waits_for_stream(stream->timeline);
    output_flush();
}

status stream_create(CUstream *handle, unsigned flags, int priority) {
    if (flags & ~cudaStreamNonBlocking)
        return call_fail(cudaErrorInvalidValue, "%#x is not a valid set of flags", flags);
    return ANSWER(handle,
                  handle_create(HANDLE_STREAM,
                                stream_new(flags, MAX(MIN(priority, 0), STREAM_HIGHEST_PRIORITY))));
}

status stream_destroy(CUstream handle) {
    struct stream *stream = NULL;
    TRY(handle_resolve(HANDLE_STREAM, handle, &stream));
    handle_destroy(handle);
    stream_free(stream);
    return cudaSuccess;
}

static void event_free(void *event) {
    vec_deinit(&((struct event *)event)->moment.serials);
    free(event);
}

void stream_destroy_all(void) {
    handle_destroy_all(HANDLE_STREAM, stream_free);
    handle_destroy_all(HANDLE_EVENT, event_free);
}

status stream_synchronize(CUstream handle) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    stream_drain(stream);
    return cudaSuccess;
}

status stream_synchronize_device(void) {
    timeline_host_waits_for_all();
    output_flush();
    return cudaSuccess;
}

status stream_wait_event(CUstream handle, CUevent event_handle) {
    struct stream *stream = NULL;
    struct event *event = NULL;
    TRY(stream_resolve(handle, &stream));
    TRY(handle_resolve(HANDLE_EVENT, event_handle, &event));
    timeline_wait(stream->timeline, &event->moment);
    return cudaSuccess;
}

status stream_get_flags(CUstream handle, unsigned *flags) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    return ANSWER(flags, stream->flags);
}

status stream_get_priority(CUstream handle, int *priority) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    return ANSWER(priority, stream->priority);
}

status stream_get_id(CUstream handle, unsigned long long *id) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    return ANSWER(id, stream->id);
}

status stream_priority_range(int *least, int *greatest) {
    if (least)
        *least = 0;
    if (greatest)
        *greatest = STREAM_HIGHEST_PRIORITY;
    return cudaSuccess;
}

// The function may tell any host thread that the work before it is done, so the host counts as
// having waited for that work.
status stream_reach_host_function(CUstream handle, const void *function) {
    struct stream *stream = NULL;
    if (!function)
        return call_fail_null("function");
    TRY(stream_resolve(handle, &stream));
    stream_submit(stream);
    stream_drain(stream);
    return cudaSuccess;
}

status event_create(CUevent *handle, unsigned flags) {
    if (flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return call_fail(cudaErrorInvalidValue, "%#x is not a valid set of flags", flags);
    if (!handle)
        return call_fail_null("event");
    struct event *event = NEW(struct event);
    event->flags = flags;
    *handle = handle_create(HANDLE_EVENT, event);
    return cudaSuccess;
}

status event_destroy(CUevent handle) {
    struct event *event = NULL;
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    handle_destroy(handle);
    event_free(event);
    return cudaSuccess;
}

status event_record(CUevent handle, CUstream stream_handle) {
    struct stream *stream = NULL;
    struct event *event = NULL;
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    TRY(stream_resolve(stream_handle, &stream));
    timeline_record(stream->timeline, &event->moment);
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    event->is_recorded = true;
    return cudaSuccess;
}

status event_synchronize(CUevent handle) {
    struct event *event = NULL;
    TRY(handle_resolve(HANDLE_EVENT, handle, &event));
    timeline_host_waits_for(&event->moment);
    output_flush();
    return cudaSuccess;
}

static status resolve_timed(CUevent handle, struct event **event) {
    TRY(handle_resolve(HANDLE_EVENT, handle, event));
    if ((*event)->flags & cudaEventDisableTiming)
        return call_fail(cudaErrorInvalidResourceHandle,
                         "an event was created with cudaEventDisableTiming");
    if (!(*event)->is_recorded)
        return call_fail(cudaErrorInvalidResourceHandle, "an event has not been recorded");
    // Success tells the program that the event has happened.
    timeline_host_waits_for(&(*event)->moment);
    return cudaSuccess;
}

status event_elapsed(float *milliseconds, CUevent start, CUevent end) {
    struct event *first = NULL, *last = NULL;
    TRY(resolve_timed(start, &first));
    TRY(resolve_timed(end, &last));
    double seconds = (double)(last->time.tv_sec - first->time.tv_sec) +
                     (double)(last->time.tv_nsec - first->time.tv_nsec) * 1e-9;
    return ANSWER(milliseconds, (float)(seconds * 1e3));
}

#include "gpu/progress/markers.h"

#include "base/monotonic.h"
#include "gpu/call.h"
#include "gpu/faults/faults.h"
#include "gpu/memory/own_memory.h"
#include "gpu/progress/marked_graph.h"
#include "gpu/streams/order.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

static const double SPIN_SECONDS = 0.002, QUERY_SECONDS = 0.0002;

struct pending {
    struct marked_launch launch;
    uint64_t serial;
};

// A stream's launches. Once they have all finished, it may serve another.
struct track {
    const struct gpu_context *context;
    uint64_t stream, device_address;
    volatile uint32_t *passed;
    pthread_mutex_t submitting; // keeps the markers in order
    unsigned users;
    uint32_t submitted;
    VEC(struct pending) pending; // ends with number `submitted`
    uint32_t given_up_at, seen_head;
    double seen_since;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct track *) tracks;

bool ticket_is_passed(struct ticket ticket) {
    return !ticket.track || (int32_t)(*ticket.track->passed - ticket.number) >= 0;
}

static size_t unfinished_count(const struct track *track) {
    return track->context->is_gone ? 0
                                   : MIN(track->submitted - *track->passed, track->pending.count);
}

static void drop_finished(struct track *track) {
    size_t kept = unfinished_count(track), dropped = track->pending.count - kept;
    if (dropped <= kept)
        return;
    for (size_t i = 0; i < dropped; i++)
        marked_graph_release(track->pending.items[i].launch.graph);
    memmove(track->pending.items, track->pending.items + dropped, kept * sizeof(struct pending));
    track->pending.count = kept;
}

static struct track *find_track(const struct gpu_context *context, uint64_t stream) {
    struct track *idle = NULL;
    EACH(track, &tracks) {
        if ((*track)->context != context)
            continue;
        if ((*track)->stream == stream)
            return *track;
        idle = !(*track)->users && !unfinished_count(*track) ? *track : idle;
    }
    return idle;
}

// NULL if there is no memory for one.
static struct track *take_track(struct gpu_context *context, uint64_t stream) {
    pthread_mutex_lock(&lock);
    struct track *track = find_track(context, stream);
    if (track) {
        track->stream = stream;
        track->users++;
    }
    pthread_mutex_unlock(&lock);
    if (track)
        return track;
    struct track added = {context, .submitting = PTHREAD_MUTEX_INITIALIZER};
    engine_lock();
    added.passed = own_host_memory(context, sizeof *added.passed, &added.device_address);
    engine_unlock();
    if (!added.passed)
        return NULL;
    faults_start_watching();
    pthread_mutex_lock(&lock);
    vec_push(&tracks, memcpy(xmalloc(sizeof added), &added, sizeof added));
    pthread_mutex_unlock(&lock);
    return take_track(context, stream);
}

struct ticket markers_add(struct gpu_context *context, CUstream stream,
                          struct marked_launch launch) {
    static uint64_t serial;
    CUstreamCaptureMode mode = capture_relax();
    struct track *track = take_track(context, stream_identity(stream));
    capture_restore(mode);
    if (!track)
        return (struct ticket){0};
    pthread_mutex_lock(&track->submitting);
    pthread_mutex_lock(&lock);
    drop_finished(track);
    vec_push(&track->pending, (struct pending){launch, ++serial});
    marked_graph_hold(launch.graph);
    uint32_t number = ++track->submitted;
    pthread_mutex_unlock(&lock);
    // Without its memory barrier, the write would not wait for the launch to end.
    CUresult result = driver.cuStreamWriteValue32(stream, track->device_address, number,
                                                  CU_STREAM_WRITE_VALUE_DEFAULT);
    pthread_mutex_lock(&lock);
    if (result && !ends_context(result)) {
        marked_graph_release(vec_pop(&track->pending).launch.graph);
        track->submitted--;
    }
    track->users--;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&track->submitting);
    return result && !ends_context(result) ? (struct ticket){0} : (struct ticket){track, number};
}

bool ticket_await(struct ticket ticket, CUstream stream, double seconds) {
    double start = monotonic_seconds(), next_query = QUERY_SECONDS;
    while (!ticket_is_passed(ticket)) {
        uint32_t head = *ticket.track->passed + 1;
        double waited = monotonic_seconds() - start;
        if (seconds && waited > seconds)
            ticket.track->given_up_at = head;
        if (!seconds || ticket.track->given_up_at == head)
            return false;
        if (waited > next_query) {
            CUstreamCaptureMode mode = capture_relax();
            CUresult result = driver.cuStreamQuery(stream);
            capture_restore(mode);
            if (ends_context(result))
                return false;
            next_query = waited + QUERY_SECONDS;
        }
        waited > SPIN_SECONDS ? usleep(1) : sched_yield();
    }
    return true;
}

// A stream that is empty may still have to take turns with the legacy stream, as a marker does.
bool markers_await_stream(struct gpu_context *context, CUstream stream, double seconds) {
    CUstreamCaptureMode mode = capture_relax();
    CUresult result = driver.cuStreamQuery(stream);
    capture_restore(mode);
    if (result ? result != CUDA_ERROR_NOT_READY : !order_has_several_streams())
        return !result;
    struct ticket ticket = markers_add(context, stream, (struct marked_launch){0});
    return ticket.track && ticket_await(ticket, stream, seconds);
}

static bool is_launch(const struct marked_launch *launch) {
    return launch->kernel || launch->graph;
}

static struct ticket last_use(struct track *track, const struct gpu_module *module) {
    for (size_t age = 0, count = unfinished_count(track); age < count; age++) {
        const struct marked_launch *launch = &vec_last(&track->pending)[-(ptrdiff_t)age].launch;
        if (!module || launch->graph || (launch->kernel && launch->kernel->module == module))
            return (struct ticket){track, track->submitted - (uint32_t)age};
    }
    return (struct ticket){0};
}

bool markers_await_module(const struct gpu_context *context, const struct gpu_module *module,
                          CUstream stream, double seconds) {
    bool is_idle = true;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; is_idle && i < tracks.count; i++) {
        struct track *track = tracks.items[i];
        struct ticket ticket =
            track->context == context ? last_use(track, module) : (struct ticket){0};
        pthread_mutex_unlock(&lock);
        is_idle = ticket_await(ticket, stream, seconds);
        pthread_mutex_lock(&lock);
    }
    pthread_mutex_unlock(&lock);
    return is_idle;
}

static int compare_heads(const void *a, const void *b) {
    return COMPARE(((const struct stream_head *)a)->serial,
                   ((const struct stream_head *)b)->serial);
}

void markers_visit_heads(void (*visit)(const stream_heads *heads, void *context), void *context) {
    stream_heads heads = {0};
    double now = monotonic_seconds();
    pthread_mutex_lock(&lock);
    EACH(each, &tracks) {
        struct track *track = *each;
        size_t count = unfinished_count(track);
        const struct pending *head =
            count ? &track->pending.items[track->pending.count - count] : NULL;
        if (!head || !is_launch(&head->launch))
            continue;
        if (track->seen_head != (uint32_t)head->serial) {
            track->seen_head = (uint32_t)head->serial;
            track->seen_since = now;
        }
        vec_push(&heads, (struct stream_head){head->launch, head->serial, now - track->seen_since});
    }
    vec_sort(&heads, compare_heads);
    visit(&heads, context);
    pthread_mutex_unlock(&lock);
    vec_deinit(&heads);
}

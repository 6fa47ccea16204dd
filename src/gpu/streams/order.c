#include "gpu/streams/order.h"

#include <unistd.h>

#include "base/monotonic.h"
#include "gpu/context.h"
#include "gpu/driver.h"
#include "gpu/engine.h"
#include "gpu/filter/filter.h"
#include "gpu/streams/activities.h"
#include "gpu/streams/pinned.h"

enum { MAX_DEVICES = 64, RECENT_WORK = 4096 };
static const double MOST_DELAY = 0.3; // in seconds, for all callbacks

struct stream {
    struct timeline *timeline; // made when it is first used
    CUdevice device;
    bool is_blocking;
    const struct host_stack *created;
};

struct event {
    struct moment moment;
    bool is_shared;
};

// A stream's unseen waits, until the host has waited for the last.
struct gate {
    struct work first, last;
    bool awaits_memory; // which other streams' work may write
};

struct callback {
    struct moment before, after;
    uint64_t call; // the number of the one that submitted it
    atomic_bool has_begun, has_ended;
};

static struct map streams, events; // by handle
static struct timeline *legacy[MAX_DEVICES];
static _Thread_local struct timeline *per_thread[MAX_DEVICES], *node;
static VEC(struct gate) gates;
static VEC(struct callback *) callbacks;
static atomic_bool has_callbacks;
static const struct timeline *last_used;
static atomic_uint since_change = RECENT_WORK;

static CUdevice current_device(void) {
    CUdevice device = 0;
    driver.cuCtxGetDevice(&device);
    return device % MAX_DEVICES;
}

static struct timeline *legacy_of(CUdevice device) {
    return legacy[device] ?: (legacy[device] = timeline_create_legacy(device));
}

void order_forget_stream(CUstream handle) {
    engine_lock();
    struct stream *stream = map_get(&streams, &handle, sizeof handle);
    if (stream && stream->timeline)
        timeline_destroy(stream->timeline);
    if (stream)
        *map_place(&streams, &handle, sizeof handle) = NULL;
    free(stream);
    engine_unlock();
}

void order_note_stream(CUstream handle, unsigned flags, const struct host_stack *created) {
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){NULL, current_device(), !(flags & CU_STREAM_NON_BLOCKING),
                              .created = created};
    engine_lock();
    order_forget_stream(handle);
    *map_place(&streams, &handle, sizeof handle) = stream;
    engine_unlock();
}

static struct timeline *timeline_of(CUstream handle) {
    if (!handle || handle == CU_STREAM_LEGACY)
        return legacy_of(current_device());
    if (handle == CU_STREAM_PER_THREAD) {
        CUdevice device = current_device();
        return per_thread[device]
                   ?: (per_thread[device] = timeline_create(legacy_of(device), true));
    }
    if (!map_get(&streams, &handle, sizeof handle)) // in doubt, it has more order rather than less
        order_note_stream(handle, CU_STREAM_DEFAULT, NULL);
    struct stream *stream = map_get(&streams, &handle, sizeof handle);
    if (!stream->timeline) {
        stream->timeline = timeline_create(legacy_of(stream->device), stream->is_blocking);
        timeline_identify(stream->timeline, handle, stream->created);
    }
    return stream->timeline;
}

bool order_has_several_streams(void) {
    return since_change < RECENT_WORK;
}

// Whatever work is pending may be what opened a gate, and the host has then waited for that too.
static void pass_gates(void) {
    for (size_t i = gates.count; i--;) {
        if (gates.items[i].awaits_memory && !work_is_pending(&gates.items[i].first))
            order_note_unseen_signal();
        if (!work_is_pending(&gates.items[i].last))
            gates.items[i] = vec_pop(&gates);
    }
}

static void learn_from_callbacks(void) {
    for (size_t i = callbacks.count; i--;) {
        struct callback *callback = callbacks.items[i];
        bool has_ended = callback->has_ended;
        if (callback->has_begun)
            timeline_host_waits_for(has_ended ? &callback->after : &callback->before);
        if (!has_ended)
            continue;
        moment_clear(&callback->before);
        moment_clear(&callback->after);
        free(callback);
        callbacks.items[i] = vec_pop(&callbacks);
    }
    pass_gates();
}

// The driver may wait for a callback within the call, when the host can have learnt nothing by it.
void order_begin_call(void) {
    if (has_callbacks) {
        engine_lock();
        learn_from_callbacks();
        has_callbacks = callbacks.count;
        engine_unlock();
    }
    engine.ordering_calls++;
}

struct work order_submit(CUstream stream, const char *function, const struct host_stack *stack) {
    engine_lock();
    struct timeline *timeline = node ?: timeline_of(stream);
    since_change = last_used && timeline != last_used ? 0 : MIN(since_change + 1U, RECENT_WORK);
    last_used = timeline;
    struct work work = timeline_submit(timeline, function, stack);
    work.source = node ? WORK_FROM_GRAPH : WORK_FROM_HOST;
    engine_unlock();
    return work;
}

bool order_may_be_held_up(void) {
    engine_lock();
    bool has_gates = gates.count;
    engine_unlock();
    return has_gates;
}

bool order_of_current_is_known(void) {
    EACH(gate, &gates)
        if (work_precedes_current(&gate->first))
            return false;
    return true;
}

static void add_gate(CUstream stream, bool awaits_memory) {
    struct work work = order_submit(stream, NULL, NULL);
    EACH(gate, &gates) {
        if (gate->first.stream == work.stream) {
            gate->last = work;
            gate->awaits_memory |= awaits_memory;
            return;
        }
    }
    vec_push(&gates, (struct gate){work, work, awaits_memory});
}

static struct event *event_of(CUevent handle) {
    void **place = map_place(&events, &handle, sizeof handle);
    return *place ?: (*place = NEW(struct event));
}

void order_record(CUevent handle, CUstream stream) {
    engine_lock();
    struct event *event = event_of(handle);
    timeline_record(timeline_of(stream), &event->moment);
    if (event->is_shared)
        order_note_unseen_signal();
    engine_unlock();
}

void order_wait(CUstream stream, CUevent handle) {
    engine_lock();
    timeline_wait(timeline_of(stream), &event_of(handle)->moment);
    order_submit(stream, NULL, NULL);
    engine_unlock();
}

void order_share_event(CUevent handle) {
    engine_lock();
    event_of(handle)->is_shared = true;
    engine_unlock();
}

void order_forget_event(CUevent handle) {
    engine_lock();
    struct event *event = event_of(handle);
    moment_clear(&event->moment);
    event->is_shared = false;
    engine_unlock();
}

static void end_host_wait(void) {
    pass_gates();
    pinned_release();
    filter_close_ended();
    engine_unlock();
}

void order_host_waits_for_stream(CUstream stream) {
    engine_lock();
    timeline_host_waits_for_stream(timeline_of(stream));
    end_host_wait();
}

void order_host_waits_for_moment(const struct moment *moment) {
    engine_lock();
    timeline_host_waits_for(moment);
    end_host_wait();
}

void order_host_waits_for_event(CUevent handle) {
    engine_lock();
    order_host_waits_for_moment(&event_of(handle)->moment);
    engine_unlock();
}

void order_host_waits_for_device(CUdevice device) {
    engine_lock();
    timeline_host_waits_for_device(device % MAX_DEVICES);
    end_host_wait();
}

void order_note_uncompared(void) {
    static bool has_noted;
    engine_lock();
    if (!has_noted && is_checking(CHECK_BIT(RACE)) && order_has_several_streams()) {
        has_noted = true;
        notice(MESSAGE_NOTE, "some work was not checked for races with other streams, since what "
                             "orders it or what it touches cannot be seen from outside the GPU");
    }
    engine_unlock();
}

void order_host_waits_for_all(void) {
    engine_lock();
    pinned_release_all();
    activities_forget();
    engine_unlock();
}

void order_note_unseen_signal(void) {
    engine_lock();
    if (activities_are_pending())
        order_note_uncompared();
    order_host_waits_for_all();
    engine_unlock();
}

void order_note_unseen_wait(CUstream stream) {
    engine_lock();
    order_note_unseen_signal();
    add_gate(stream, true);
    engine_unlock();
}

struct callback *order_submit_callback(CUstream stream) {
    struct callback *callback = NEW(struct callback);
    engine_lock();
    pinned_release_all();
    timeline_record(timeline_of(stream), &callback->before);
    add_gate(stream, false);
    timeline_record(timeline_of(stream), &callback->after);
    callback->call = engine.ordering_calls;
    has_callbacks = true;
    vec_push(&callbacks, callback);
    engine_unlock();
    return callback;
}

// It orders nothing until it has run, so it lets the host's next call go first. The host may be
// waiting for it in some other way, which is assumed ever sooner.
void callback_begin(struct callback *callback) {
    static _Atomic double delay;
    double start = monotonic_seconds();
    while (is_checking(CHECK_BIT(RACE)) && engine.ordering_calls == callback->call &&
           monotonic_seconds() - start < (MOST_DELAY - delay) / 2)
        usleep(1);
    delay = delay + (monotonic_seconds() - start);
    callback->has_begun = true;
}

void callback_end(struct callback *callback) {
    callback->has_ended = true;
}

void order_begin_node(const struct moment *start) {
    engine_lock();
    node = timeline_branch(start);
    engine_unlock();
}

void order_end_node(struct moment *end) {
    engine_lock();
    timeline_record(node, end);
    timeline_destroy(node);
    node = NULL;
    engine_unlock();
}

void order_stream_moment(CUstream stream, struct moment *moment) {
    engine_lock();
    timeline_record(timeline_of(stream), moment);
    engine_unlock();
}

void order_stream_follows(CUstream stream, const struct moment *moment) {
    engine_lock();
    timeline_wait(timeline_of(stream), moment);
    engine_unlock();
}

// ordering.h: which work CUDA orders without being asked. timeline.h keeps the clocks.
//
// Besides these rules, work follows its stream's earlier work and the events that the stream has
// waited for, and the host follows whatever a successful wait or query of its own covers.
#pragma once

#include "cpu/memory/memory.h"

struct stream_kind {
    int device;
    bool is_legacy, is_blocking; // the legacy default stream is a blocking one
};

// Whether new work in each of two streams follows the other's work so far.
static inline bool streams_take_turns(struct stream_kind a, struct stream_kind b) {
    return a.device == b.device && (a.is_legacy || b.is_legacy) && a.is_blocking && b.is_blocking;
}

// Whether the host, by waiting for the first stream, also waits for the other.
static inline bool wait_covers(struct stream_kind awaited, struct stream_kind other) {
    return awaited.is_legacy && streams_take_turns(awaited, other);
}

// Whether the call returns only once its stream is idle. Ordinary host memory has no object.
bool host_waits_for_copy(const struct object *to, const struct object *from, bool is_async);
// Whether such a call still returns with its own data on the way, having waited only for the work
// before it.
bool copy_outlasts_wait(const struct object *to, const struct object *from);
bool host_waits_for_fill(const struct object *to, bool is_async);

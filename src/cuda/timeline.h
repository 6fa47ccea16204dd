// timeline.h: what the program has ordered, among its streams and between them and the host.
//
// The clocks move when work runs, which is nearly always as it is submitted. So "pending" is a fact
// about them and not about execution: work is pending until the host has waited for it. All host
// threads share one clock, because their own synchronisation is not visible. Callers hold the API
// lock.
#pragma once

#include "cuda/moment.h"

struct host_stack;
struct timeline;

// If set, these are told before the host has waited for a moment, and when clocks must be shared.
extern void (*timeline_on_host_wait)(const struct moment *moment);
extern void (*timeline_on_sharing)(unsigned limit, const char *what_happened);

enum work_source { WORK_FROM_HOST, WORK_FROM_GRAPH, WORK_FROM_DEVICE };

// A launch, copy, fill, or stream-ordered allocation or free.
struct work {
    uint64_t serial;
    uint32_t stream;
    const char *function; // the API call
    const struct host_stack *host_stack;
    enum work_source source;
    uint64_t region_time;
};

bool moment_includes(const struct moment *moment, const struct work *work);

// A device's legacy default stream and its blocking streams wait for each other.
struct timeline *timeline_create_legacy(int device);
struct timeline *timeline_create(struct timeline *legacy, bool is_blocking);
// For a graph's node or a child grid, which follows the moment and nothing else.
struct timeline *timeline_branch(const struct moment *moment);

// How the program knows a stream. A default one has no number.
struct stream_identity {
    const void *handle;
    unsigned number;
    const char *name; // may be NULL
    const struct host_stack *created;
    int device; // -1 for a branch
    bool is_legacy;
};

// For a stream that the program has made, which gets the next number.
void timeline_identify(struct timeline *timeline, const void *handle,
                       const struct host_stack *created);
void timeline_name_stream(const void *handle, const char *name);
struct stream_identity timeline_identity(const struct work *work);
void timeline_destroy(struct timeline *timeline);

// Submits work, which becomes the current work.
struct work timeline_submit(struct timeline *timeline, const char *function,
                            const struct host_stack *host_stack);
// Makes the timeline's latest work the current work again, after it was parked.
void timeline_resume(struct timeline *timeline);
// All that precedes the timeline's latest work, without that work itself.
void timeline_record_start(const struct timeline *timeline, struct moment *moment);
// Likewise for the current work, with or without it.
void timeline_record_current(struct moment *moment, bool includes_itself);
void timeline_record(struct timeline *timeline, struct moment *moment);
void timeline_wait(struct timeline *timeline, const struct moment *moment);

void timeline_host_waits_for(const struct moment *moment);
void timeline_host_waits_for_stream(struct timeline *timeline);
void timeline_host_waits_for_device(int device);
void timeline_host_waits_for_all(void);
// The host has seen a signal from the work, which counts as waiting for its stream.
void timeline_host_learns_of(const struct work *work);
// The current work has seen one, so it follows all that came before that work, or the work too.
// A launch's workers may call this while others ask about the current work.
void timeline_current_learns_of(const struct work *work, bool includes_itself);

bool work_is_pending(const struct work *work);
bool work_precedes_current(const struct work *work);
// Whether any earlier work at all is unordered with the current work.
bool timeline_has_concurrent_work(void);
uint32_t timeline_current_stream(void);
// Of the work just before the current work, in its stream or graph.
uint64_t timeline_serial_ahead(void);
bool timeline_has_other_streams(void);
const struct work *timeline_current_work(void);

// stream.h: streams, and how work enters them.
#pragma once

#include "api/stream/task.h"

struct stream {
    struct timeline *timeline;
    struct task *last;
    unsigned flags;
    int priority, device;
    uint64_t id;
    CUcontext context;
    size_t index; // in the list of all streams
    bool is_legacy;
    struct map attributes; // they affect only speed
    // While it is being captured: the nodes that its next work will depend on.
    struct capture *capture;
    VEC(CUgraphNode) frontier;
};

enum { STREAM_HIGHEST_PRIORITY = -5 };

// A null handle is the default stream, legacy or per-thread as the entry point says.
status stream_resolve(CUstream handle, struct stream **stream);
struct stream *stream_legacy(int device);
// Runs the command in its turn, or adds it to the stream's capture. Takes over the reference.
status stream_submit(struct stream *stream, struct command *command);
// Work that does nothing here, but waits and is waited for as any other.
status stream_take_turn(CUstream handle);
// The same as stream_submit in two steps, for a stream that is not being captured. The command may
// be NULL.
struct task *stream_append(struct stream *stream, struct command *command);
void stream_start(struct task *task);
// Whether work in the stream would have to wait for work that has not run yet.
bool stream_is_held_up(const struct stream *stream);
// Returns once new work in it would run at once, with the host none the wiser.
void stream_await_turn(struct stream *stream);
// Makes the host wait for the stream's work so far. Other threads may make calls meanwhile.
status stream_drain(struct stream *stream);
// Shows what kernels printed, and fails if one of the device's did.
status stream_after_waiting(int device);

status stream_create(CUstream *handle, unsigned flags, int priority);
status stream_destroy(CUstream handle);
void stream_destroy_all(int device);
status stream_synchronize(CUstream handle);
status stream_query(CUstream handle);
status stream_synchronize_device(void);
status stream_drain_device(int device);
status stream_priority_range(int *least, int *greatest);

// Evaluates an expression in which `stream` is what the handle stands for.
#define WITH_STREAM(handle, expression)                  \
    ({                                                   \
        struct stream *stream = NULL;                    \
        stream_resolve(handle, &stream) ?: (expression); \
    })

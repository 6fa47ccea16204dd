// markers.h: how far each stream has got. A marker behind each launch writes the launch's number to
// host memory, which can still be read once the context has died.
//
// These have a lock of their own, since a thread may hold the engine's while a full stream blocks
// it. Call them without the engine's, with the context current.
#pragma once

#include "gpu/code/parameters.h"

struct marked_graph;

struct marked_launch {
    struct gpu_kernel *kernel; // NULL for a graph
    struct marked_graph *graph;
    uint32_t replay; // of the graph
    struct launch_summary summary;
    bool is_checked; // it would have recorded a faulty access or a failed assertion itself
};

// A place in a stream. A zeroed one has been passed.
struct ticket {
    struct track *track;
    uint32_t number;
};

// Call once the launch is in the stream. The markers hold its graph until it has finished.
struct ticket markers_add(struct gpu_context *context, CUstream stream,
                          struct marked_launch launch);
bool ticket_is_passed(struct ticket ticket);

// The waits return false if the context dies, as `stream` shows, or if time runs out. They do not
// wait again at a place where that has happened, since the work may be waiting for this thread.
bool ticket_await(struct ticket ticket, CUstream stream, double seconds);
bool markers_await_stream(struct gpu_context *context, CUstream stream, double seconds);
// For the graphs, and the launches of a module's kernels; with no module, for everything.
bool markers_await_module(const struct gpu_context *context, const struct gpu_module *module,
                          CUstream stream, double seconds);

// The first unfinished launch of a stream.
struct stream_head {
    struct marked_launch launch;
    uint64_t serial; // in the order of submission
    double seconds;  // for which markers_visit_heads has seen it there
};

typedef VEC(struct stream_head) stream_heads;

// Calls the function, under the markers' lock, with the heads in order of submission.
void markers_visit_heads(void (*visit)(const stream_heads *heads, void *context), void *context);

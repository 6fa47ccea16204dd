// capture.h: turns the work of streams into a graph, and keeps to the rules of doing so.
// A call that breaks one fails, and spoils the captures that it conflicts with.
#pragma once

#include "api/stream/stream.h"

// What an event remembers of a stream that was being captured.
struct capture_point {
    uint64_t capture; // its id; 0 for none
    VEC(CUgraphNode) nodes;
};

// `graph` is NULL, or the one to add to, after the dependencies.
status capture_begin(struct stream *stream, unsigned mode, CUgraph graph,
                     const CUgraphNode *dependencies, size_t count);
status capture_end(struct stream *stream, CUgraph *graph);
bool capture_is_under_way(void); // in any stream
void capture_forget_stream(struct stream *stream);
status capture_exchange_mode(unsigned *mode);

// Any but the first may be NULL.
struct capture_info {
    unsigned *state;
    unsigned long long *id;
    CUgraph *graph;
    const CUgraphNode **dependencies;
    const CUgraphEdgeData **edges;
    size_t *count;
};
status capture_get_info(const struct stream *stream, struct capture_info info);
status capture_update_dependencies(struct stream *stream, const CUgraphNode *dependencies,
                                   size_t count, unsigned flags);

// Takes over the reference to the command, even if it fails.
status capture_add(struct stream *stream, struct command *command);
status capture_mark(const struct stream *stream, struct capture_point *point);
status capture_join(struct stream *stream, const struct capture_point *point);

// Whether work may enter a stream that is not being captured.
status capture_admit_stream(const struct stream *stream);
// For a call that names a stream, but has no node to stand for it.
status capture_admit_without_node(CUstream handle);
// Whether the host may wait for a stream, or for a device.
status capture_admit_wait(const struct stream *stream);
status capture_admit_device(int device);
// For calls such as cudaMalloc, which a graph would not repeat.
status capture_admit_unsafe_call(void);

status capture_fail_unsupported(const struct stream *stream, const char *remedy);
status capture_fail_isolation(const struct stream *stream);
status capture_fail_event(const struct capture_point *point);

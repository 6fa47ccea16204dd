#include "api/graph/capture.h"

#include "api/graph/graph.h"
#include "api/handle.h"

struct capture {
    uint64_t id;
    struct graph *graph;
    bool owns_graph, is_spoilt;
    CUstreamCaptureMode mode;
    pthread_t thread;
    VEC(struct stream *) streams; // the first is where it began
    VEC(CUgraphNode) abandoned;   // the frontiers of streams that have been destroyed
    VEC(CUgraphEdgeData) plain_edges;
};

static VEC(struct capture *) captures;
static _Thread_local CUstreamCaptureMode thread_mode;

static status spoil(struct capture *capture, status code, const char *cause) {
    capture->is_spoilt = true;
    return call_fail(code, "%s", cause);
}

// The call that spoilt it has been reported.
static status require_sound(const struct capture *capture) {
    return capture->is_spoilt ? call_fail_quietly(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
}

static status forbid(struct capture *capture, const char *remedy) {
    capture->is_spoilt = true;
    return call_fail(cudaErrorStreamCaptureUnsupported,
                     "this call is not allowed while a stream is being captured; %s", remedy);
}

static void depend_on(struct stream *stream, const CUgraphNode *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool is_known = false;
        EACH(node, &stream->frontier)
            is_known |= *node == nodes[i];
        if (!is_known)
            vec_push(&stream->frontier, nodes[i]);
    }
}

static void enlist(struct capture *capture, struct stream *stream) {
    stream->capture = capture;
    stream->frontier.count = 0;
    vec_push(&capture->streams, stream);
}

static status check_mode(unsigned mode) {
    return mode <= CU_STREAM_CAPTURE_MODE_RELAXED
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "%u is not a capture mode", mode);
}

static status check_nodes(const struct graph *graph, const CUgraphNode *nodes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct node *node = nodes ? handle_target(HANDLE_NODE, nodes[i]) : NULL;
        if (!node || node->graph != graph)
            return call_fail(cudaErrorInvalidValue, "a dependency is not a node of the graph");
    }
    return cudaSuccess;
}

status capture_begin(struct stream *stream, unsigned mode, CUgraph handle,
                     const CUgraphNode *dependencies, size_t count) {
    static uint64_t last_id;
    struct graph *graph = NULL;
    TRY(check_mode(mode));
    if (stream->is_legacy)
        return call_fail(cudaErrorStreamCaptureUnsupported,
                         "the legacy default stream cannot be captured; create a stream");
    if (stream->capture)
        return call_fail(cudaErrorIllegalState, "the stream is being captured already");
    if (handle)
        TRY(handle_resolve(HANDLE_GRAPH, handle, &graph)
                ?: check_nodes(graph, dependencies, count));
    struct capture *capture = NEW(struct capture);
    *capture = (struct capture){
        ++last_id, graph ? graph : graph_create(true), !graph, false, mode, pthread_self()};
    capture->graph->is_being_captured = true;
    vec_push(&captures, capture);
    enlist(capture, stream);
    depend_on(stream, dependencies, count);
    return cudaSuccess;
}

static void close_capture(struct capture *capture, bool keeps_graph) {
    EACH(stream, &capture->streams)
        (*stream)->capture = NULL;
    for (size_t i = captures.count; i--;)
        if (captures.items[i] == capture)
            captures.items[i] = vec_pop(&captures);
    capture->graph->is_being_captured = false;
    if (capture->owns_graph && !keeps_graph)
        graph_free(capture->graph);
    vec_deinit(&capture->streams);
    vec_deinit(&capture->abandoned);
    vec_deinit(&capture->plain_edges);
    free(capture);
}

static bool are_reached(const CUgraphNode *handles, size_t count, const bool *reached) {
    for (size_t i = 0; i < count; i++) {
        const struct node *node = handle_target(HANDLE_NODE, handles[i]);
        if (node && !reached[node->index])
            return false;
    }
    return true;
}

// Whether the first stream has waited for the work of all the others.
static bool is_joined(const struct capture *capture) {
    bool *reached = NEW_ARRAY(bool, capture->graph->nodes.count + 1);
    VEC(const struct node *) work = {0};
    EACH(handle, &capture->streams.items[0]->frontier)
        vec_push(&work, handle_target(HANDLE_NODE, *handle));
    while (work.count) {
        const struct node *node = vec_pop(&work);
        if (!node || reached[node->index])
            continue;
        reached[node->index] = true;
        EACH(dependency, &node->dependencies)
            vec_push(&work, *dependency);
    }
    bool is_joined = are_reached(capture->abandoned.items, capture->abandoned.count, reached);
    EACH(stream, &capture->streams)
        is_joined &= are_reached((*stream)->frontier.items, (*stream)->frontier.count, reached);
    vec_deinit(&work);
    free(reached);
    return is_joined;
}

status capture_end(struct stream *stream, CUgraph *graph) {
    struct capture *capture = stream->capture;
    if (graph)
        *graph = NULL;
    if (!capture)
        return call_fail(cudaErrorIllegalState, "the stream is not being captured");
    if (stream != capture->streams.items[0])
        return spoil(capture, cudaErrorStreamCaptureUnmatched,
                     "a capture must end in the stream where it began");
    status result = require_sound(capture);
    if (!result && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        result =
            call_fail(cudaErrorStreamCaptureWrongThread,
                      "unless its mode is relaxed, a capture must end on the thread that began it");
    if (!result && !is_joined(capture))
        result = call_fail(cudaErrorStreamCaptureUnjoined,
                           "another stream has captured work that this one has not waited for; "
                           "record an event there, and wait for it here");
    if (!result && graph)
        *graph = capture->graph->handle;
    close_capture(capture, !result && graph);
    return result;
}

void capture_forget_stream(struct stream *stream) {
    struct capture *capture = stream->capture;
    if (stream == capture->streams.items[0]) {
        close_capture(capture, false);
        return;
    }
    EACH(node, &stream->frontier)
        vec_push(&capture->abandoned, *node);
    for (size_t i = capture->streams.count; --i;)
        if (capture->streams.items[i] == stream)
            capture->streams.items[i] = vec_pop(&capture->streams);
    stream->capture = NULL;
}

status capture_exchange_mode(unsigned *mode) {
    TRY(mode ? check_mode(*mode) : call_fail_null("mode"));
    unsigned old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return cudaSuccess;
}

static struct capture *capture_that_blocks(const struct stream *stream) {
    for (size_t i = 0; stream->is_legacy && i < captures.count; i++)
        EACH(member, &captures.items[i]->streams)
            if ((*member)->device == stream->device && !((*member)->flags & cudaStreamNonBlocking))
                return captures.items[i];
    return NULL;
}

status capture_get_info(const struct stream *stream, struct capture_info info) {
    struct capture *capture = stream->capture;
    if (capture_that_blocks(stream))
        return call_fail_quietly(cudaErrorStreamCaptureImplicit);
    TRY(ANSWER(info.state, !capture             ? CU_STREAM_CAPTURE_STATUS_NONE
                           : capture->is_spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                : CU_STREAM_CAPTURE_STATUS_ACTIVE));
    if (!capture || capture->is_spoilt)
        return cudaSuccess;
    while (capture->plain_edges.count < stream->frontier.count)
        vec_push(&capture->plain_edges, (CUgraphEdgeData){0});
    if (info.id)
        *info.id = capture->id;
    if (info.graph)
        *info.graph = capture->graph->handle;
    if (info.dependencies)
        *info.dependencies = stream->frontier.items;
    if (info.edges)
        *info.edges = capture->plain_edges.items;
    if (info.count)
        *info.count = stream->frontier.count;
    return cudaSuccess;
}

status capture_update_dependencies(struct stream *stream, const CUgraphNode *dependencies,
                                   size_t count, unsigned flags) {
    if (!stream->capture)
        return call_fail(cudaErrorIllegalState, "the stream is not being captured");
    if (flags & ~(unsigned)CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        return call_fail_flags(flags);
    TRY(require_sound(stream->capture) ?: check_nodes(stream->capture->graph, dependencies, count));
    if (flags)
        stream->frontier.count = 0;
    depend_on(stream, dependencies, count);
    return cudaSuccess;
}

status capture_add(struct stream *stream, struct command *command) {
    CUgraphNode node = NULL;
    if (stream->capture->is_spoilt) {
        command_release(command);
        return require_sound(stream->capture);
    }
    TRY(graph_add_node((struct node_place){&node, stream->capture->graph->handle,
                                           stream->frontier.items, stream->frontier.count},
                       command));
    return capture_update_dependencies(stream, &node, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

status capture_mark(const struct stream *stream, struct capture_point *point) {
    TRY(require_sound(stream->capture));
    point->capture = stream->capture->id;
    point->nodes.count = 0;
    EACH(node, &stream->frontier)
        vec_push(&point->nodes, *node);
    return cudaSuccess;
}

static struct capture *capture_of(const struct capture_point *point) {
    EACH(capture, &captures)
        if ((*capture)->id == point->capture)
            return *capture;
    return NULL;
}

status capture_fail_event(const struct capture_point *point) {
    struct capture *capture = capture_of(point);
    return capture ? spoil(capture, cudaErrorCapturedEvent,
                           "the event was recorded in a stream that is being captured")
                   : call_fail(cudaErrorInvalidValue,
                               "the event was last recorded in a capture, which has ended; "
                               "cudaEventRecordExternal makes the graph record it");
}

status capture_join(struct stream *stream, const struct capture_point *point) {
    struct capture *capture = capture_of(point);
    if (!capture)
        return capture_fail_event(point);
    TRY(require_sound(capture));
    if (stream->is_legacy)
        return spoil(capture, cudaErrorStreamCaptureImplicit,
                     "the legacy default stream cannot join a capture");
    if (stream->capture && stream->capture != capture) {
        capture->is_spoilt = true;
        return spoil(stream->capture, cudaErrorStreamCaptureMerge,
                     "the stream and the event belong to different captures");
    }
    if (!stream->capture)
        enlist(capture, stream);
    depend_on(stream, point->nodes.items, point->nodes.count);
    return cudaSuccess;
}

status capture_admit_stream(const struct stream *stream) {
    struct capture *capture = capture_that_blocks(stream);
    return capture ? spoil(capture, cudaErrorStreamCaptureImplicit,
                           "the legacy default stream would wait for a stream that is being "
                           "captured; use that stream, or create it with cudaStreamNonBlocking")
                   : cudaSuccess;
}

status capture_admit_without_node(CUstream handle) {
    return WITH_STREAM(
        handle, stream->capture
                    ? capture_fail_unsupported(
                          stream, "a graph has no node for it, so make it before the capture")
                    : capture_admit_stream(stream));
}

status capture_admit_wait(const struct stream *stream) {
    if (stream->capture)
        return capture_fail_unsupported(stream, "end the capture first");
    return capture_admit_stream(stream) ?: capture_admit_unsafe_call();
}

status capture_admit_device(int device) {
    EACH(capture, &captures)
        if ((*capture)->streams.items[0]->device == device)
            return forbid(*capture, "end the capture first");
    return cudaSuccess;
}

status capture_admit_unsafe_call(void) {
    EACH(each, &captures) {
        struct capture *capture = *each;
        bool forbids = pthread_equal(capture->thread, pthread_self())
                           ? MAX(capture->mode, thread_mode) != CU_STREAM_CAPTURE_MODE_RELAXED
                           : MAX(capture->mode, thread_mode) == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (forbids)
            return forbid(
                capture,
                "make it before the capture, or capture with cudaStreamCaptureModeRelaxed");
    }
    return cudaSuccess;
}

status capture_fail_unsupported(const struct stream *stream, const char *remedy) {
    return forbid(stream->capture, remedy);
}

status capture_fail_isolation(const struct stream *stream) {
    return spoil(stream->capture, cudaErrorStreamCaptureIsolation,
                 "a captured stream cannot wait for an event recorded outside its capture, unless "
                 "with cudaEventWaitExternal");
}

bool capture_is_under_way(void) {
    return captures.count;
}

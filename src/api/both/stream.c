// Both APIs' entry points for streams and events.
#include "api/graph/capture.h"
#include "api/kernel/launch_attributes.h"
#include "api/stream/event.h"
#include "api/stream/host_function.h"

SAME_LAYOUT(cudaLaunchAttributeValue, CUlaunchAttributeValue);
SAME_LAYOUT(cudaGraphEdgeData, CUgraphEdgeData);

static status copy_attributes(struct map *into, CUstream source) {
    return WITH_STREAM(source, attributes_copy(into, &stream->attributes));
}

// clang-format off
PAIRED_CALLS(StreamCreateWithPriority, (CUstream *handle, unsigned flags, int priority),
             stream_create(handle, flags, priority))
PAIRED_CALLS(StreamDestroy, (CUstream handle), stream_destroy(handle))
PAIRED_CALLS(StreamSynchronize, (CUstream handle), stream_synchronize(handle))
PAIRED_CALLS(StreamQuery, (CUstream handle), stream_query(handle))
PAIRED_CALLS(StreamWaitEvent, (CUstream handle, CUevent event, unsigned flags),
             event_wait(handle, event, flags))
PAIRED_CALLS(StreamGetFlags, (CUstream handle, unsigned *flags),
             WITH_STREAM(handle, ANSWER(flags, stream->flags)))
PAIRED_CALLS(StreamGetPriority, (CUstream handle, int *priority),
             WITH_STREAM(handle, ANSWER(priority, stream->priority)))
PAIRED_CALLS(StreamGetId, (CUstream handle, unsigned long long *id),
             WITH_STREAM(handle, ANSWER(id, stream->id)))
PAIRED_CALLS(StreamGetDevice, (CUstream handle, int *device),
             WITH_STREAM(handle, ANSWER(device, stream->device)))
PAIRED_CALLS(StreamGetAttribute, (CUstream handle, int id, CUlaunchAttributeValue *value),
             WITH_STREAM(handle, attributes_get(&stream->attributes, id, value)))
PAIRED_CALLS(StreamSetAttribute, (CUstream handle, int id, const CUlaunchAttributeValue *value),
             WITH_STREAM(handle, attributes_set(&stream->attributes, id, value)))
PAIRED_CALLS(StreamCopyAttributes, (CUstream handle, CUstream source),
             WITH_STREAM(handle, copy_attributes(&stream->attributes, source)))

PAIRED_CALLS(LaunchHostFunc, (CUstream handle, CUhostFn function, void *data),
             host_function_launch(handle, function, data))
PAIRED_CALLS(StreamAddCallback,
             (CUstream handle, CUstreamCallback function, void *data, unsigned flags),
             host_function_add_callback(handle, function, data, flags))

PAIRED_CALLS(EventDestroy, (CUevent event), event_destroy(event))
PAIRED_CALLS(EventRecord, (CUevent event, CUstream handle), event_record(event, handle, 0))
PAIRED_CALLS(EventRecordWithFlags, (CUevent event, CUstream handle, unsigned flags),
             event_record(event, handle, flags))
PAIRED_CALLS(EventSynchronize, (CUevent event), event_synchronize(event))
PAIRED_CALLS(EventQuery, (CUevent event), event_query(event))
PAIRED_CALLS(EventElapsedTime, (float *milliseconds, CUevent start, CUevent end),
             event_elapsed(milliseconds, start, end))

// An edge's data lets a kernel start before the one that it follows has ended, which it need not.
PAIRED_CALLS(StreamBeginCapture, (CUstream handle, unsigned mode),
             WITH_STREAM(handle, capture_begin(stream, mode, NULL, NULL, 0)))
PAIRED_CALLS(StreamBeginCaptureToGraph,
             (CUstream handle, CUgraph graph, const CUgraphNode *nodes,
              const CUgraphEdgeData *edges UNUSED, size_t count, unsigned mode),
             graph ? WITH_STREAM(handle, capture_begin(stream, mode, graph, nodes, count))
                 : call_fail_null("graph"))
PAIRED_CALLS(StreamEndCapture, (CUstream handle, CUgraph *graph),
             WITH_STREAM(handle, capture_end(stream, graph)))
PAIRED_CALLS(StreamIsCapturing, (CUstream handle, unsigned *state),
             WITH_STREAM(handle, capture_get_info(stream, (struct capture_info){state})))
PAIRED_CALLS(StreamGetCaptureInfo,
             (CUstream handle, unsigned *state, unsigned long long *id, CUgraph *graph,
              const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count),
             WITH_STREAM(handle,
                         capture_get_info(stream,
                                          (struct capture_info){state, id, graph, nodes, edges,
                                                                count})))
PAIRED_CALLS(StreamUpdateCaptureDependencies,
             (CUstream handle, const CUgraphNode *nodes, const CUgraphEdgeData *edges UNUSED,
              size_t count, unsigned flags),
             WITH_STREAM(handle, capture_update_dependencies(stream, nodes, count, flags)))
PAIRED_CALLS(ThreadExchangeStreamCaptureMode, (unsigned *mode), capture_exchange_mode(mode))
// clang-format on

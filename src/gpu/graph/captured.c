#include "gpu/graph/captured.h"

#include "check/libraries/libraries.h"

// The driver reuses the handles of nodes, and the program may change their arguments.
struct captured {
    uint64_t fingerprint;
    struct launch_origin origin;
};

static struct map by_node;

void captured_note(const struct gpu_kernel *kernel, const struct launch_request *request,
                   const struct host_stack *stack) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *nodes = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;
    if (driver.cuStreamGetCaptureInfo(request->stream, &status, NULL, NULL, &nodes, &edges,
                                      &count) ||
        count != 1)
        return;
    engine_lock();
    struct captured **place = (struct captured **)map_place(&by_node, nodes, sizeof(CUgraphNode));
    *place = *place ?: ARENA_NEW(&by_node.keys, struct captured);
    **place = (struct captured){launch_fingerprint(kernel, request), {stack, pools_time_of_work()}};
    engine_unlock();
}

struct launch_origin captured_origin(CUgraphNode node, const struct gpu_kernel *kernel,
                                     const struct launch_request *request,
                                     const struct host_stack *otherwise) {
    const struct captured *found = map_get(&by_node, &node, sizeof(CUgraphNode));
    return found && found->fingerprint == launch_fingerprint(kernel, request)
               ? found->origin
               : (struct launch_origin){otherwise, UNKNOWN_TIME};
}

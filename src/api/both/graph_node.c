// Both APIs' entry points for the kinds of node that they describe alike.
#include "api/graph/entry.h"
#include "api/graph/subgraph.h"
#include "api/kernel/launch.h"
#include "api/kernel/launch_attributes.h"
#include "api/memory/stream_memory.h"
#include "api/stream/event.h"
#include "api/stream/host_function.h"
#include "api/stream/stream_value.h"

SAME_LAYOUT(struct cudaMemsetParams, CUDA_MEMSET_NODE_PARAMS);
SAME_LAYOUT(struct cudaHostNodeParams, CUDA_HOST_NODE_PARAMS);
SAME_LAYOUT(struct cudaMemAllocNodeParams, CUDA_MEM_ALLOC_NODE_PARAMS);
SAME_LAYOUT(struct cudaGraphNodeParams, CUgraphNodeParams);

status graph_copy_command(const struct copy *copy, struct command **command) {
    if (!copy->shape.width || !copy->shape.height || !copy->shape.depth)
        return call_fail(cudaErrorInvalidValue, "the size is 0");
    return copy_command(copy, command);
}

static status fill_command(const CUDA_MEMSET_NODE_PARAMS *p, struct command **command) {
    if (!p)
        return call_fail_null("nodeParams");
    size_t size = p->elementSize;
    if (size != 1 && size != 2 && size != 4)
        return call_fail(cudaErrorInvalidValue, "the elementSize is %zu, not 1, 2 or 4", size);
    struct copy_shape shape = {MIN(p->width, SIZE_MAX / size) * size, p->height, 1};
    struct copy_side to = {p->dst, p->height > 1 ? p->pitch : MAX(p->pitch, shape.width)};
    return graph_copy_command(&(struct copy){to, .shape = shape, p->value, p->elementSize},
                              command);
}

static CUDA_MEMSET_NODE_PARAMS fill_of(const struct command *command) {
    const struct copy *fill = copy_of(command);
    return (CUDA_MEMSET_NODE_PARAMS){fill->to.address,
                                     fill->to.pitch == SIZE_MAX ? 0 : fill->to.pitch,
                                     fill->value,
                                     fill->value_size,
                                     fill->shape.width / fill->value_size,
                                     fill->shape.height};
}

// The later versions of these structures only add fields at the end.
status graph_common_command(CUgraphNodeParams *p, struct command **command) {
    if (!p)
        return call_fail_null("nodeParams");
    switch (p->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY: return cudaSuccess;
    case CU_GRAPH_NODE_TYPE_MEMSET: return fill_command((void *)&p->memset, command);
    case CU_GRAPH_NODE_TYPE_HOST: return host_function_command((void *)&p->host, command);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return subgraph_child_command(p->graph.graph, p->graph.ownership, command);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return event_command(p->eventWait.event, p->type, command);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return event_command(p->eventRecord.event, p->type, command);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return stream_memory_allocation_command((void *)&p->alloc, command);
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return stream_memory_free_command(p->free.dptr, command);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return stream_value_command(p->memOp.paramArray, p->memOp.count, p->memOp.flags, command);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return subgraph_conditional_command(p->conditional.handle, p->conditional.type,
                                            p->conditional.size, &p->conditional.phGraph_out,
                                            command);
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return call_refuse(cudaErrorNotSupported,
                           "external semaphores are not implemented on the CPU engine");
    default: return call_fail(cudaErrorInvalidValue, "%d is not a type of node", p->type);
    }
}

status graph_check_settable(const void *parameters) {
    const CUgraphNodeParams *p = parameters;
    if (p && (p->type == CU_GRAPH_NODE_TYPE_EMPTY || p->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
              p->type == CU_GRAPH_NODE_TYPE_MEM_FREE || p->type == CU_GRAPH_NODE_TYPE_CONDITIONAL))
        return call_fail(cudaErrorNotSupported, "a node of this type cannot be changed");
    return cudaSuccess;
}

static status set_attribute(struct node *node, int id, const CUlaunchAttributeValue *value) {
    const struct launch_command *old = launch_of(node->command);
    struct launch_request request = old->request;
    struct command *command = NULL;
    TRY(attributes_set(&node->attributes, id, value));
    launch_apply_attribute(&request, &(CUlaunchAttribute){id, .value = *value});
    TRY(launch_admit(&request));
    if (request.is_cooperative == old->request.is_cooperative)
        return cudaSuccess;
    return launch_command(old->function, request, &command)
               ?: graph_set_node(node->handle, command);
}

static status get_attribute(const struct node *node, int id, CUlaunchAttributeValue *value) {
    TRY(attributes_get(&node->attributes, id, value));
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = launch_of(node->command)->request.is_cooperative;
    return cudaSuccess;
}

static status copy_attributes(struct node *target, CUgraphNode handle) {
    CUlaunchAttributeValue cooperative;
    struct node *source = NULL;
    TRY(node_resolve(handle, CU_GRAPH_NODE_TYPE_KERNEL, &source));
    TRY(attributes_copy(&target->attributes, &source->attributes));
    TRY(get_attribute(source, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative));
    return set_attribute(target, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &cooperative);
}

#define RECORD_OF(event) event_command(event, CU_GRAPH_NODE_TYPE_EVENT_RECORD, &command)
#define WAIT_FOR(event) event_command(event, CU_GRAPH_NODE_TYPE_WAIT_EVENT, &command)

// clang-format off
PAIRED_CALLS(GraphAddEmptyNode, (NODE_PLACE), ADD_NODE(cudaSuccess))

PAIRED_CALLS(GraphKernelNodeGetAttribute,
             (CUgraphNode handle, int id, CUlaunchAttributeValue *value),
             WITH_NODE_OF(KERNEL, handle, get_attribute(node, id, value)))
PAIRED_CALLS(GraphKernelNodeSetAttribute,
             (CUgraphNode handle, int id, const CUlaunchAttributeValue *value),
             WITH_NODE_OF(KERNEL, handle, set_attribute(node, id, value)))
PAIRED_CALLS(GraphKernelNodeCopyAttributes, (CUgraphNode handle, CUgraphNode source),
             WITH_NODE_OF(KERNEL, handle, copy_attributes(node, source)))

// Where the driver's call has a context as well, it comes last and is not needed.
PAIRED_CALLS(GraphAddMemsetNode, (NODE_PLACE, const CUDA_MEMSET_NODE_PARAMS *p),
             ADD_NODE(fill_command(p, &command)))
PAIRED_CALLS(GraphMemsetNodeGetParams, (CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS *p),
             WITH_NODE_OF(MEMSET, handle, ANSWER(p, fill_of(node->command))))
PAIRED_CALLS(GraphMemsetNodeSetParams, (CUgraphNode handle, const CUDA_MEMSET_NODE_PARAMS *p),
             SET_NODE(fill_command(p, &command)))
PAIRED_CALLS(GraphExecMemsetNodeSetParams,
             (CUgraphExec executable, CUgraphNode handle, const CUDA_MEMSET_NODE_PARAMS *p),
             SET_EXECUTABLE_NODE(fill_command(p, &command)))

PAIRED_CALLS(GraphAddHostNode, (NODE_PLACE, const CUDA_HOST_NODE_PARAMS *p),
             ADD_NODE(host_function_command(p, &command)))
PAIRED_CALLS(GraphHostNodeGetParams, (CUgraphNode handle, CUDA_HOST_NODE_PARAMS *p),
             WITH_NODE_OF(HOST, handle, ANSWER(p, host_function_of(node->command))))
PAIRED_CALLS(GraphHostNodeSetParams, (CUgraphNode handle, const CUDA_HOST_NODE_PARAMS *p),
             SET_NODE(host_function_command(p, &command)))
PAIRED_CALLS(GraphExecHostNodeSetParams,
             (CUgraphExec executable, CUgraphNode handle, const CUDA_HOST_NODE_PARAMS *p),
             SET_EXECUTABLE_NODE(host_function_command(p, &command)))

PAIRED_CALLS(GraphAddChildGraphNode, (NODE_PLACE, CUgraph child),
             ADD_NODE(subgraph_child_command(child, false, &command)))
PAIRED_CALLS(GraphChildGraphNodeGetGraph, (CUgraphNode handle, CUgraph *child),
             WITH_NODE_OF(GRAPH, handle, ANSWER(child, subgraph_body(node->command, 0)->handle)))
PAIRED_CALLS(GraphExecChildGraphNodeSetParams,
             (CUgraphExec executable, CUgraphNode handle, CUgraph child),
             SET_EXECUTABLE_NODE(subgraph_child_command(child, false, &command)))

PAIRED_CALLS(GraphAddEventRecordNode, (NODE_PLACE, CUevent event), ADD_NODE(RECORD_OF(event)))
PAIRED_CALLS(GraphEventRecordNodeGetEvent, (CUgraphNode handle, CUevent *event),
             WITH_NODE_OF(EVENT_RECORD, handle, ANSWER(event, event_of(node->command))))
PAIRED_CALLS(GraphEventRecordNodeSetEvent, (CUgraphNode handle, CUevent event),
             SET_NODE(RECORD_OF(event)))
PAIRED_CALLS(GraphExecEventRecordNodeSetEvent,
             (CUgraphExec executable, CUgraphNode handle, CUevent event),
             SET_EXECUTABLE_NODE(RECORD_OF(event)))

PAIRED_CALLS(GraphAddEventWaitNode, (NODE_PLACE, CUevent event), ADD_NODE(WAIT_FOR(event)))
PAIRED_CALLS(GraphEventWaitNodeGetEvent, (CUgraphNode handle, CUevent *event),
             WITH_NODE_OF(WAIT_EVENT, handle, ANSWER(event, event_of(node->command))))
PAIRED_CALLS(GraphEventWaitNodeSetEvent, (CUgraphNode handle, CUevent event),
             SET_NODE(WAIT_FOR(event)))
PAIRED_CALLS(GraphExecEventWaitNodeSetEvent,
             (CUgraphExec executable, CUgraphNode handle, CUevent event),
             SET_EXECUTABLE_NODE(WAIT_FOR(event)))

PAIRED_CALLS(GraphAddMemAllocNode, (NODE_PLACE, CUDA_MEM_ALLOC_NODE_PARAMS *p),
             ADD_NODE(stream_memory_allocation_command(p, &command)))
PAIRED_CALLS(GraphMemAllocNodeGetParams, (CUgraphNode handle, CUDA_MEM_ALLOC_NODE_PARAMS *p),
             WITH_NODE_OF(MEM_ALLOC, handle, ANSWER(p, stream_memory_of(node->command))))
PAIRED_CALLS(GraphAddMemFreeNode, (NODE_PLACE, CUdeviceptr address),
             ADD_NODE(stream_memory_free_command(address, &command)))
PAIRED_CALLS(GraphMemFreeNodeGetParams, (CUgraphNode handle, CUdeviceptr *address),
             WITH_NODE_OF(MEM_FREE, handle, ANSWER(address, stream_memory_of(node->command).dptr)))
// clang-format on

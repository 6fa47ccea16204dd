// The driver's entry points for the graph nodes that it describes in its own way.
#include "api/array/array.h"
#include "api/context.h"
#include "api/graph/entry.h"
#include "api/graph/subgraph.h"
#include "api/kernel/launch.h"
#include "api/stream/stream_value.h"

static status kernel_command(const CUDA_KERNEL_NODE_PARAMS *p, struct command **command) {
    struct function *function = NULL;
    if (!p)
        return call_fail_null("nodeParams");
    TRY(handle_resolve(HANDLE_FUNCTION, p->func ? (void *)p->func : p->kern, &function));
    return launch_command(function, launch_of_node(p), command);
}

static CUDA_KERNEL_NODE_PARAMS kernel_of(const struct command *command) {
    void *handle = launch_of(command)->function->handle;
    const struct launch_request *r = &launch_of(command)->request;
    return (CUDA_KERNEL_NODE_PARAMS){
        handle,       r->grid[0],  r->grid[1],  r->grid[2],
        r->shape[0],  r->shape[1], r->shape[2], (unsigned)r->dynamic_shared_bytes,
        r->arguments, NULL,        handle,      context_current()};
}

static status block_command(const CUDA_MEMCPY3D *p, struct command **command) {
    struct copy copy = {.given = GIVEN_DRIVER};
    TRY(array_driver_copy(p, &copy.to, &copy.from, &copy.shape));
    copy.driver = *p;
    return graph_copy_command(&copy, command);
}

static CUDA_MEMCPY3D block_copy_of(const struct command *command) {
    const struct copy *copy = copy_of(command);
    if (copy->given == GIVEN_DRIVER)
        return copy->driver;
    struct cudaPitchedPtr to = copy_side_as_block(copy->to, copy->shape),
                          from = copy_side_as_block(copy->from, copy->shape);
    return (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = copy->from.address,
                           .srcPitch = from.pitch,
                           .srcHeight = from.ysize,
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = copy->to.address,
                           .dstPitch = to.pitch,
                           .dstHeight = to.ysize,
                           .WidthInBytes = copy->shape.width,
                           .Height = copy->shape.height,
                           .Depth = copy->shape.depth};
}

static status batch_command(const CUDA_BATCH_MEM_OP_NODE_PARAMS *p, struct command **command) {
    return p ? stream_value_command(p->paramArray, p->count, p->flags, command)
             : call_fail_null("nodeParams");
}

static status any_command(CUgraphNodeParams *p, struct command **command) {
    if (p && p->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return kernel_command((void *)&p->kernel, command);
    if (p && p->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return block_command(&p->memcpy.copyParams, command);
    return graph_common_command(p, command);
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *condition, CUgraph handle,
                                        CUcontext context UNUSED, unsigned initial,
                                        unsigned flags) {
    return DRIVER_CALL(
        WITH_GRAPH(handle, subgraph_create_condition(condition, graph, initial, flags)));
}

CUresult cuGraphAddNode(CUgraphNode *handle, CUgraph graph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *edges UNUSED, size_t count, CUgraphNodeParams *p) {
    return DRIVER_CALL(ADD_NODE(any_command(p, &command)));
}

CUresult cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams *p) {
    return DRIVER_CALL(SET_NODE(graph_check_settable(p) ?: any_command(p, &command)));
}

CUresult cuGraphExecNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                  CUgraphNodeParams *p) {
    return DRIVER_CALL(SET_EXECUTABLE_NODE(graph_check_settable(p) ?: any_command(p, &command)));
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *p) {
    return DRIVER_CALL(WITH_NODE_OF(KERNEL, handle, ANSWER(p, kernel_of(node->command))));
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode handle, CUDA_MEMCPY3D *p) {
    return DRIVER_CALL(WITH_NODE_OF(MEMCPY, handle, ANSWER(p, block_copy_of(node->command))));
}

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode handle, CUDA_BATCH_MEM_OP_NODE_PARAMS *p) {
    return DRIVER_CALL(
        WITH_NODE_OF(BATCH_MEM_OP, handle, ANSWER(p, stream_value_of(node->command))));
}

CUresult cuGraphAddKernelNode(NODE_PLACE, const CUDA_KERNEL_NODE_PARAMS *p) {
    return DRIVER_CALL(ADD_NODE(kernel_command(p, &command)));
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *p) {
    return DRIVER_CALL(SET_NODE(kernel_command(p, &command)));
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                        const CUDA_KERNEL_NODE_PARAMS *p) {
    return DRIVER_CALL(SET_EXECUTABLE_NODE(kernel_command(p, &command)));
}

CUresult cuGraphAddMemcpyNode(NODE_PLACE, const CUDA_MEMCPY3D *p, CUcontext context UNUSED) {
    return DRIVER_CALL(ADD_NODE(block_command(p, &command)));
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode handle, const CUDA_MEMCPY3D *p) {
    return DRIVER_CALL(SET_NODE(block_command(p, &command)));
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                        const CUDA_MEMCPY3D *p, CUcontext context UNUSED) {
    return DRIVER_CALL(SET_EXECUTABLE_NODE(block_command(p, &command)));
}

CUresult cuGraphAddBatchMemOpNode(NODE_PLACE, const CUDA_BATCH_MEM_OP_NODE_PARAMS *p) {
    return DRIVER_CALL(ADD_NODE(batch_command(p, &command)));
}

CUresult cuGraphBatchMemOpNodeSetParams(CUgraphNode handle,
                                        const CUDA_BATCH_MEM_OP_NODE_PARAMS *p) {
    return DRIVER_CALL(SET_NODE(batch_command(p, &command)));
}

CUresult cuGraphExecBatchMemOpNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                            const CUDA_BATCH_MEM_OP_NODE_PARAMS *p) {
    return DRIVER_CALL(SET_EXECUTABLE_NODE(batch_command(p, &command)));
}

// The runtime's entry points for the graph nodes that it describes in its own way.
#include "api/graph/entry.h"
#include "api/graph/subgraph.h"
#include "api/kernel/launch.h"
#include "api/runtime/copy.h"
#include "api/runtime/registry.h"

static status kernel_command(const struct cudaKernelNodeParams *p, struct command **command) {
    struct function *function = NULL;
    if (!p)
        return call_fail_null("pNodeParams");
    TRY(registry_function(p->func, &function));
    struct launch_request request = {{p->gridDim.x, p->gridDim.y, p->gridDim.z},
                                     {p->blockDim.x, p->blockDim.y, p->blockDim.z},
                                     p->sharedMemBytes,
                                     .arguments = p->kernelParams};
    launch_apply_extra(&request, p->extra);
    return launch_command(function, request, command);
}

static struct cudaKernelNodeParams kernel_of(const struct command *command) {
    const struct function *function = launch_of(command)->function;
    const struct launch_request *r = &launch_of(command)->request;
    return (struct cudaKernelNodeParams){function->stub ? (void *)function->stub : function->handle,
                                         {r->grid[0], r->grid[1], r->grid[2]},
                                         {r->shape[0], r->shape[1], r->shape[2]},
                                         (unsigned)r->dynamic_shared_bytes,
                                         r->arguments};
}

static struct cudaMemcpy3DParms block_copy_of(const struct command *command) {
    const struct copy *copy = copy_of(command);
    if (copy->given == GIVEN_RUNTIME)
        return copy->runtime;
    bool to_device = copy->to.must_be_device, from_device = copy->from.must_be_device;
    return (struct cudaMemcpy3DParms){
        .srcPtr = copy_side_as_block(copy->from, copy->shape),
        .dstPtr = copy_side_as_block(copy->to, copy->shape),
        .extent = {copy->shape.width, copy->shape.height, copy->shape.depth},
        .kind = to_device     ? from_device ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice
                : from_device ? cudaMemcpyDeviceToHost
                              : cudaMemcpyDefault};
}

static status block_command(const struct cudaMemcpy3DParms *p, struct command **command) {
    struct copy copy;
    return describe_block_copy(p, &copy) ?: graph_copy_command(&copy, command);
}

static status flat_command(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                           struct command **command) {
    struct copy copy;
    return describe_flat_copy(to, from, size, kind, &copy) ?: graph_copy_command(&copy, command);
}

static status symbol_command(struct symbol_copy given, struct command **command) {
    struct copy copy;
    return describe_symbol_copy(given, &copy) ?: graph_copy_command(&copy, command);
}

static status any_command(struct cudaGraphNodeParams *p, struct command **command) {
    if (p && p->type == cudaGraphNodeTypeKernel)
        return kernel_command((void *)&p->kernel, command);
    if (p && p->type == cudaGraphNodeTypeMemcpy)
        return block_command(&p->memcpy.copyParams, command);
    return graph_common_command((CUgraphNodeParams *)p, command);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *handle, cudaGraph_t graph,
                                 unsigned long long flags) {
    return RUNTIME_CALL(executable_create(handle, graph, flags, NULL));
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *condition,
                                             cudaGraph_t handle, unsigned initial, unsigned flags) {
    return RUNTIME_CALL(
        WITH_GRAPH(handle, subgraph_create_condition((void *)condition, graph, initial, flags)));
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *handle, cudaGraph_t graph,
                             const cudaGraphNode_t *dependencies,
                             const cudaGraphEdgeData *edges UNUSED, size_t count,
                             struct cudaGraphNodeParams *p) {
    return RUNTIME_CALL(ADD_NODE(any_command(p, &command)));
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t handle, struct cudaGraphNodeParams *p) {
    return RUNTIME_CALL(SET_NODE(graph_check_settable(p) ?: any_command(p, &command)));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t handle,
                                       struct cudaGraphNodeParams *p) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(graph_check_settable(p) ?: any_command(p, &command)));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t handle, struct cudaKernelNodeParams *p) {
    return RUNTIME_CALL(WITH_NODE_OF(KERNEL, handle, ANSWER(p, kernel_of(node->command))));
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t handle, struct cudaMemcpy3DParms *p) {
    return RUNTIME_CALL(WITH_NODE_OF(MEMCPY, handle, ANSWER(p, block_copy_of(node->command))));
}

cudaError_t cudaGraphAddKernelNode(NODE_PLACE, const struct cudaKernelNodeParams *p) {
    return RUNTIME_CALL(ADD_NODE(kernel_command(p, &command)));
}

cudaError_t cudaGraphKernelNodeSetParams(CUgraphNode handle, const struct cudaKernelNodeParams *p) {
    return RUNTIME_CALL(SET_NODE(kernel_command(p, &command)));
}

cudaError_t cudaGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                             const struct cudaKernelNodeParams *p) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(kernel_command(p, &command)));
}

cudaError_t cudaGraphAddMemcpyNode(NODE_PLACE, const struct cudaMemcpy3DParms *p) {
    return RUNTIME_CALL(ADD_NODE(block_command(p, &command)));
}

cudaError_t cudaGraphMemcpyNodeSetParams(CUgraphNode handle, const struct cudaMemcpy3DParms *p) {
    return RUNTIME_CALL(SET_NODE(block_command(p, &command)));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode handle,
                                             const struct cudaMemcpy3DParms *p) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(block_command(p, &command)));
}

cudaError_t cudaGraphAddMemcpyNode1D(NODE_PLACE, void *to, const void *from, size_t size,
                                     enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(ADD_NODE(flat_command(to, from, size, kind, &command)));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(CUgraphNode handle, void *to, const void *from,
                                           size_t size, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_NODE(flat_command(to, from, size, kind, &command)));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(CUgraphExec executable, CUgraphNode handle, void *to,
                                               const void *from, size_t size,
                                               enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(flat_command(to, from, size, kind, &command)));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(NODE_PLACE, const void *symbol, const void *from,
                                           size_t size, size_t offset, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(ADD_NODE(
        symbol_command((struct symbol_copy){symbol, from, size, offset, kind, true}, &command)));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(CUgraphNode handle, const void *symbol,
                                                 const void *from, size_t size, size_t offset,
                                                 enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_NODE(
        symbol_command((struct symbol_copy){symbol, from, size, offset, kind, true}, &command)));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(CUgraphExec executable, CUgraphNode handle,
                                                     const void *symbol, const void *from,
                                                     size_t size, size_t offset,
                                                     enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(
        symbol_command((struct symbol_copy){symbol, from, size, offset, kind, true}, &command)));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(NODE_PLACE, void *to, const void *symbol, size_t size,
                                             size_t offset, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(ADD_NODE(
        symbol_command((struct symbol_copy){symbol, to, size, offset, kind, false}, &command)));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(CUgraphNode handle, void *to, const void *symbol,
                                                   size_t size, size_t offset,
                                                   enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_NODE(
        symbol_command((struct symbol_copy){symbol, to, size, offset, kind, false}, &command)));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(CUgraphExec executable, CUgraphNode handle,
                                                       void *to, const void *symbol, size_t size,
                                                       size_t offset, enum cudaMemcpyKind kind) {
    return RUNTIME_CALL(SET_EXECUTABLE_NODE(
        symbol_command((struct symbol_copy){symbol, to, size, offset, kind, false}, &command)));
}

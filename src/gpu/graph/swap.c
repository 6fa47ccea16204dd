#include "gpu/graph/swap.h"

#include "finding/filter.h"
#include "gpu/coverage.h"
#include "gpu/graph/captured.h"

static void **copy_arguments(struct swap *swap, const struct gpu_kernel *kernel,
                             const struct arguments *arguments) {
    void **copy = ARENA_ARRAY(&swap->arena, void *, arguments->count + 1);
    for (size_t i = 0; i < arguments->count; i++)
        copy[i] = arena_copy(&swap->arena, arguments->items[i], kernel->on_cpu->parameters[i].size);
    copy[arguments->count] = arena_copy(&swap->arena, &arguments->extra, sizeof arguments->extra);
    return copy;
}

struct node check_node(struct swap *swap, CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *p) {
    struct gpu_executable *executable = swap->executable;
    struct launch_request request = launch_of_node(p);
    struct node node = {handle};
    if (!p->func && p->ctx && p->ctx != executable->context->handle) {
        notice(MESSAGE_NOTE, "a graph's kernels on other devices than its own ran unchecked");
        return node;
    }
    struct gpu_kernel *kernel = node.kernel =
        kernel_of(p->func ?: (CUfunction)p->kern, executable->context);
    if (!kernel)
        coverage_count_unknown("a graph", UNKNOWN_KERNEL_NOTE);
    node.is_admitted = kernel && filter_admits(kernel->name);
    if (!kernel)
        return node;
    struct launch_origin origin = captured_origin(handle, kernel, &request, swap->stack);
    node.summary = summarise_request(&request, origin);
    node.never_waits = kernel->problem && kernel->library && !kernel->is_collective;
    if (kernel->problem || !is_checking(CHECK_BIT(MEMORY)))
        return node;
    const char *problem = !executable->cell ? "its graph could not be changed to check it"
                          : node.is_admitted || kernel->instance->needs_every_kernel ? NULL
                                                                                     : FILTER_NOTE;
    if (problem) {
        coverage_note(kernel, "%s", problem);
        return node;
    }
    struct arguments arguments;
    const struct standin *standin =
        arguments_init(&arguments, kernel, &request)
            ? launch_prepare(kernel, &request, origin, executable->cell, &arguments)
            : NULL;
    node.coverage = coverage_by(standin);
    if (standin) {
        p->kernelParams = copy_arguments(swap, kernel, &arguments);
        node.never_waits = !standin->code.may_wait;
        p->extra = NULL;
        p->func = standin->function;
    }
    arguments_deinit(&arguments);
    return node;
}

static void swap_kernel(struct swap *swap, CUgraphNode handle) {
    CUDA_KERNEL_NODE_PARAMS original = {0};
    if (driver.cuGraphKernelNodeGetParams(handle, &original))
        return;
    CUDA_KERNEL_NODE_PARAMS checked = original;
    struct node node = check_node(swap, handle, &checked);
    if (node.coverage && driver.cuGraphKernelNodeSetParams(handle, &checked)) {
        node.coverage = NOT_COVERED;
        coverage_note(node.kernel, "its graph could not be changed to check it");
    }
    original.kernelParams = checked.kernelParams;
    original.extra = NULL;
    if (node.coverage)
        vec_push(&swap->originals, (struct original){handle, original});
    if (node.kernel)
        vec_push(&swap->executable->nodes, node);
}

struct transfer transfer_of_node(CUgraphNode handle, CUgraphNodeType type) {
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !driver.cuGraphMemcpyNodeGetParams(handle, &copy))
        return transfer_of_3d(&copy);
    if (type == CU_GRAPH_NODE_TYPE_MEMSET && !driver.cuGraphMemsetNodeGetParams(handle, &fill))
        return transfer_of_fill(&fill);
    return (struct transfer){0};
}

void swap_graph(struct swap *swap, CUgraph graph) {
    size_t count = 0;
    driver.cuGraphGetNodes(graph, NULL, &count);
    CUgraphNode *nodes = ARENA_ARRAY(&swap->arena, CUgraphNode, count);
    if (!count || driver.cuGraphGetNodes(graph, nodes, &count))
        return;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child = NULL;
        CUDA_MEM_ALLOC_NODE_PARAMS memory;
        // Some drivers know of conditional nodes, but cannot say so.
        if (driver.cuGraphNodeGetType(nodes[i], &type) || type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            notice(MESSAGE_NOTE, "the kernels inside a graph's conditional nodes ran unchecked");
        else if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            swap_kernel(swap, nodes[i]);
        else if (type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET)
            vec_push(&swap->executable->copies,
                     (struct copy_node){nodes[i], transfer_of_node(nodes[i], type)});
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 !driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child))
            swap_graph(swap, child);
        else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
                 !driver.cuGraphMemAllocNodeGetParams(nodes[i], &memory))
            allocations_map(memory.dptr, memory.bytesize, swap->stack);
        else if (type != CU_GRAPH_NODE_TYPE_EMPTY && type != CU_GRAPH_NODE_TYPE_MEM_FREE)
            swap->executable->orders_unseen = true;
    }
}

void swap_end(struct swap *swap) {
    EACH(original, &swap->originals)
        driver.cuGraphKernelNodeSetParams(original->node, &original->parameters);
    vec_deinit(&swap->originals);
    arena_deinit(&swap->arena);
}

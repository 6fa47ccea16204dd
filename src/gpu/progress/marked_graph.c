#include "gpu/progress/marked_graph.h"

#include "gpu/memory/own_memory.h"

// The count is kept on the device, since reading the host's memory would take far longer.
static const char MARKER[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                             ".entry warpcheck_marker(.param .u64 count, .param .u64 shown) {\n"
                             ".reg .b64 %at; .reg .b32 %runs;\n"
                             "ld.param.u64 %at, [count]; ld.global.u32 %runs, [%at];\n"
                             "add.u32 %runs, %runs, 1; st.global.u32 [%at], %runs;\n"
                             "ld.param.u64 %at, [shown]; st.global.u32 [%at], %runs;\n"
                             "ret; }";

static CUfunction marker_in(struct gpu_context *context) {
    CUmodule module = NULL;
    if (!context->marker && !driver.cuModuleLoadDataEx(&module, MARKER, 0, NULL, NULL))
        driver.cuModuleGetFunction(&context->marker, module, "warpcheck_marker");
    return context->marker;
}

// The marker goes between the node and its dependents, so that a chain stays a chain.
static CUresult mark(CUgraph graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *parameters) {
    size_t count = 0;
    CUgraphNode marker = NULL;
    CUresult result = driver.cuGraphNodeGetDependentNodes(node, NULL, NULL, &count);
    CUgraphNode *dependents = NEW_ARRAY(CUgraphNode, count + 1);
    CUgraphEdgeData *edges = NEW_ARRAY(CUgraphEdgeData, count + 1);
    if (count)
        result = driver.cuGraphNodeGetDependentNodes(node, dependents, edges, &count);
    result = result ?: driver.cuGraphAddKernelNode(&marker, graph, &node, 1, parameters);
    for (size_t i = 0; !result && i < count; i++)
        result = driver.cuGraphRemoveDependencies(graph, &node, &dependents[i], &edges[i], 1)
                     ?: driver.cuGraphAddDependencies(graph, &marker, &dependents[i], NULL, 1);
    free(dependents);
    free(edges);
    return result;
}

static void make_copy(struct marked_graph *marked, const struct gpu_executable *executable,
                      CUgraph graph, uint64_t flags) {
    struct gpu_context *context = executable->context;
    size_t bytes = executable->nodes.count * sizeof *marked->runs;
    uint64_t count = own_device_memory(context, bytes), shown = 0;
    marked->runs = own_host_memory(context, bytes, &shown);
    CUDA_KERNEL_NODE_PARAMS parameters = {
        marker_in(context), 1, 1, 1, 1, 1, 1, .kernelParams = (void *[]){&count, &shown}};
    CUgraph clone = NULL;
    if (!count || !shown || !parameters.func || driver.cuGraphClone(&clone, graph))
        return;
    CUresult result = CUDA_SUCCESS;
    EACH(node, &executable->nodes) {
        CUgraphNode cloned = NULL;
        if (node->coverage == COVERED_WHOLLY)
            continue;
        result = result ?: driver.cuGraphNodeFindInClone(&cloned, node->handle, clone);
        result = result ?: mark(clone, cloned, &parameters);
        vec_push(&marked->nodes, (struct marked_launch){node->kernel, .summary = node->summary});
        count += sizeof *marked->runs;
        shown += sizeof *marked->runs;
    }
    if (result || driver.cuGraphInstantiateWithFlags(&marked->copy, clone, flags))
        marked->copy = NULL;
    driver.cuGraphDestroy(clone);
}

struct marked_graph *marked_graph_create(const struct gpu_executable *executable, CUgraph graph,
                                         uint64_t flags) {
    struct marked_graph *marked = NEW(struct marked_graph);
    *marked = (struct marked_graph){1, .kernel_count = executable->nodes.count};
    bool has_unchecked = false;
    EACH(node, &executable->nodes) {
        has_unchecked |= node->coverage != COVERED_WHOLLY;
        if (node == executable->nodes.items)
            marked->first = (struct marked_launch){node->kernel, .summary = node->summary};
    }
    if (graph && has_unchecked && marked->kernel_count > 1 && executable->cell)
        make_copy(marked, executable, graph, flags);
    return marked;
}

void marked_graph_drop_copy(struct marked_graph *graph) {
    if (graph && graph->copy)
        driver.cuGraphExecDestroy(graph->copy);
    if (graph)
        graph->copy = NULL;
}

void marked_graph_hold(struct marked_graph *graph) {
    if (graph)
        graph->references++;
}

void marked_graph_release(struct marked_graph *graph) {
    if (!graph || --graph->references)
        return;
    vec_deinit(&graph->nodes);
    free(graph);
}

// The driver lists a graph's nodes as they were added, which is nearly always after their
// dependencies.
const struct marked_launch *marked_graph_culprit(const struct marked_launch *launch) {
    const struct marked_graph *graph = launch->graph;
    if (graph && graph->kernel_count == 1)
        return &graph->first;
    for (size_t i = 0; graph && launch->replay && i < graph->nodes.count; i++)
        if ((int32_t)(graph->runs[i] - launch->replay) < 0)
            return &graph->nodes.items[i];
    return launch;
}

#include "api/graph/subgraph.h"

#include "api/context.h"
#include "api/handle.h"

// A loop may be waiting for the host, so now and then it gives way.
enum { RUNS_PER_TURN = 1 << 14, MAX_BODIES = 1 << 16 };

struct subgraph {
    struct command base;
    struct condition *condition;
    CUgraphConditionalNodeType type;
    VEC(struct graph *) bodies;
    VEC(CUgraph) handles; // of the bodies, lent to the program
};

static void spawn_nodes(struct task *parent, const struct graph *graph) {
    struct task **tasks = NEW_ARRAY(struct task *, graph->nodes.count + 1);
    struct moment start = {0};
    task_begin_work(parent);
    timeline_record(parent->timeline, &start);
    EACH(each, &graph->nodes) {
        const struct node *node = *each;
        tasks[node->index] = task_spawn(
            parent, node->is_disabled ? NULL : command_hold(node->command), WORK_FROM_GRAPH);
        if (!node->dependencies.count)
            moment_join(&tasks[node->index]->moment, &start);
    }
    EACH(node, &graph->nodes) {
        EACH(dependency, &(*node)->dependencies)
            task_follow(tasks[(*node)->index], tasks[(*dependency)->index]);
        task_start(tasks[(*node)->index]);
    }
    moment_clear(&start);
    free(tasks);
}

static void reset_conditions(const struct graph *graph) {
    EACH(condition, &graph->conditions)
        if ((*condition)->is_reset_at_launch)
            (*condition)->value = (*condition)->initial;
    EACH(node, &graph->nodes)
        for (size_t i = 0; subgraph_body((*node)->command, i); i++)
            reset_conditions(subgraph_body((*node)->command, i));
}

static enum outcome run_child(struct task *task) {
    if (!task->parent)
        reset_conditions(subgraph_body(task->command, 0));
    spawn_nodes(task, subgraph_body(task->command, 0));
    return OUTCOME_DONE;
}

static enum outcome run_conditional(struct task *task) {
    const struct subgraph *subgraph = (struct subgraph *)task->command;
    unsigned value = subgraph->condition->value;
    const struct graph *body =
        subgraph_body(task->command, subgraph->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value);
    if (!body)
        return OUTCOME_DONE;
    if (task->runs % RUNS_PER_TURN == RUNS_PER_TURN - 1)
        return OUTCOME_BUSY;
    spawn_nodes(task, body);
    return subgraph->type == CU_GRAPH_COND_TYPE_WHILE ? OUTCOME_AGAIN : OUTCOME_DONE;
}

static void deinit(struct command *command) {
    struct subgraph *subgraph = (struct subgraph *)command;
    EACH(body, &subgraph->bodies)
        graph_free(*body);
    vec_deinit(&subgraph->bodies);
    vec_deinit(&subgraph->handles);
}

// The events that a graph records must happen even after a failure.
static const struct command_type CHILD = {sizeof(struct subgraph), CU_GRAPH_NODE_TYPE_GRAPH,
                                          run_child, deinit, true};
static const struct command_type CONDITIONAL = {
    sizeof(struct subgraph), CU_GRAPH_NODE_TYPE_CONDITIONAL, run_conditional, deinit};

static bool is_subgraph(const struct command *command) {
    return command && (command->type == &CHILD || command->type == &CONDITIONAL);
}

static void add_body(struct subgraph *subgraph, struct graph *body) {
    body->is_nested = true;
    vec_push(&subgraph->bodies, body);
    vec_push(&subgraph->handles, body->handle);
}

struct command *subgraph_create(struct graph *owned) {
    struct subgraph *subgraph = command_create(&CHILD);
    add_body(subgraph, owned);
    return &subgraph->base;
}

status subgraph_child_command(CUgraph handle, bool takes_it_over, struct command **command) {
    struct graph *graph = NULL;
    TRY(handle_resolve(HANDLE_GRAPH, handle, &graph));
    if (takes_it_over && (graph->is_nested || graph->is_being_captured))
        return call_fail(cudaErrorInvalidValue, "the graph has another owner");
    if (subgraph_has_conditionals(graph) || (!takes_it_over && graph_has_memory_nodes(graph)))
        return call_fail(cudaErrorNotSupported,
                         "a child graph cannot have conditional nodes, nor memory nodes unless it "
                         "is moved into its parent");
    *command = subgraph_create(takes_it_over ? graph : graph_copy(graph, true));
    return cudaSuccess;
}

status subgraph_conditional_command(CUgraphConditionalHandle handle, unsigned type, unsigned count,
                                    CUgraph **bodies, struct command **command) {
    struct condition *condition = NULL;
    TRY(handle_resolve(HANDLE_CONDITION, (void *)handle, &condition));
    if (type > CU_GRAPH_COND_TYPE_SWITCH)
        return call_fail(cudaErrorInvalidValue, "%u is not a type of conditional node", type);
    unsigned most = type == CU_GRAPH_COND_TYPE_IF      ? 2
                    : type == CU_GRAPH_COND_TYPE_WHILE ? 1
                                                       : MAX_BODIES;
    if (!count || count > most)
        return call_fail(cudaErrorInvalidValue, "the size is %u, and must be from 1 to %u", count,
                         most);
    if (condition->has_node)
        return call_fail(cudaErrorInvalidValue, "the handle has a conditional node already");
    struct subgraph *subgraph = command_create(&CONDITIONAL);
    condition->has_node = true;
    subgraph->condition = condition;
    subgraph->type = type;
    while (subgraph->bodies.count < count)
        add_body(subgraph, graph_create(true));
    *bodies = subgraph->handles.items;
    *command = &subgraph->base;
    return cudaSuccess;
}

// A condition's record stays for good, since kernels hold its handle.
status subgraph_create_condition(CUgraphConditionalHandle *handle, struct graph *graph,
                                 unsigned initial, unsigned flags) {
    if (flags & ~(unsigned)CU_GRAPH_COND_ASSIGN_DEFAULT)
        return call_fail_flags(flags);
    if (!handle)
        return call_fail_null("pHandle_out");
    struct condition *condition = NEW(struct condition);
    *condition = (struct condition){.initial = initial, flags};
    vec_push(&graph->conditions, condition);
    *handle = (uintptr_t)handle_create(HANDLE_CONDITION, condition);
    return cudaSuccess;
}

struct command *subgraph_copy(struct command *command, bool has_handles) {
    if (!is_subgraph(command))
        return command_hold(command);
    const struct subgraph *original = (struct subgraph *)command;
    struct subgraph *subgraph = NEW(struct subgraph);
    *subgraph = (struct subgraph){original->base, original->condition, original->type};
    subgraph->base.references = 1;
    EACH(body, &original->bodies)
        add_body(subgraph, graph_copy(*body, has_handles));
    return &subgraph->base;
}

struct graph *subgraph_body(const struct command *command, size_t index) {
    const struct subgraph *subgraph = (const struct subgraph *)command;
    return is_subgraph(command) && index < subgraph->bodies.count ? subgraph->bodies.items[index]
                                                                  : NULL;
}

static bool is_conditional(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

bool subgraph_has_conditionals(const struct graph *graph) {
    return graph_search(graph, is_conditional, NULL);
}

bool subgraph_is_alike(const struct command *a, const struct command *b) {
    const struct subgraph *first = (const struct subgraph *)a, *second = (const struct subgraph *)b;
    return first->type == second->type && first->bodies.count == second->bodies.count;
}

void subgraph_take_condition(struct command *command, const struct command *source) {
    ((struct subgraph *)command)->condition = ((const struct subgraph *)source)->condition;
}

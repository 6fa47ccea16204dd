#include "api/graph/subgraph.h"

#include "api/context.h"
#include "api/handle.h"

// A loop may be waiting for the host, so now and then it gives way.
enum { RUNS_PER_TURN = 1 << 14, MAX_BODIES = 1 << 16 };

struct nest {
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
    vec_deinit(&start.serials);
    free(tasks);
}

static void reset_conditions(const struct graph *graph) {
    EACH(condition, &graph->conditions)
        if ((*condition)->is_reset_at_launch)
            (*condition)->value = (*condition)->initial;
    EACH(node, &graph->nodes)
        for (size_t i = 0; nest_body((*node)->command, i); i++)
            reset_conditions(nest_body((*node)->command, i));
}

static enum outcome run_child(struct task *task) {
    if (!task->parent)
        reset_conditions(nest_body(task->command, 0));
    spawn_nodes(task, nest_body(task->command, 0));
    return OUTCOME_DONE;
}

static enum outcome run_conditional(struct task *task) {
    const struct nest *nest = (struct nest *)task->command;
    unsigned value = nest->condition->value;
    const struct graph *body =
        nest_body(task->command, nest->type == CU_GRAPH_COND_TYPE_SWITCH ? value : !value);
    if (!body)
        return OUTCOME_DONE;
    if (task->runs % RUNS_PER_TURN == RUNS_PER_TURN - 1)
        return OUTCOME_BUSY;
    spawn_nodes(task, body);
    return nest->type == CU_GRAPH_COND_TYPE_WHILE ? OUTCOME_AGAIN : OUTCOME_DONE;
}

static void deinit(struct command *command) {
    struct nest *nest = (struct nest *)command;
    EACH(body, &nest->bodies)
        graph_free(*body);
    vec_deinit(&nest->bodies);
    vec_deinit(&nest->handles);
}

// The events that a graph records must happen even after a failure.
static const struct command_type CHILD = {sizeof(struct nest), CU_GRAPH_NODE_TYPE_GRAPH, run_child,
                                          deinit, true};
static const struct command_type CONDITIONAL = {sizeof(struct nest), CU_GRAPH_NODE_TYPE_CONDITIONAL,
                                                run_conditional, deinit};

static bool is_nest(const struct command *command) {
    return command && (command->type == &CHILD || command->type == &CONDITIONAL);
}

static void add_body(struct nest *nest, struct graph *body) {
    body->is_nested = true;
    vec_push(&nest->bodies, body);
    vec_push(&nest->handles, body->handle);
}

struct command *nest_create(struct graph *owned) {
    struct nest *nest = command_create(&CHILD);
    add_body(nest, owned);
    return &nest->base;
}

status nest_child_command(CUgraph handle, bool takes_it_over, struct command **command) {
    struct graph *graph = NULL;
    TRY(handle_resolve(HANDLE_GRAPH, handle, &graph));
    if (takes_it_over && (graph->is_nested || graph->is_being_captured))
        return call_fail(cudaErrorInvalidValue, "the graph has another owner");
    if (nest_has_conditionals(graph) || (!takes_it_over && graph_has_memory_nodes(graph)))
        return call_fail(cudaErrorNotSupported,
                         "a child graph cannot have conditional nodes, nor memory nodes unless it "
                         "is moved into its parent");
    *command = nest_create(takes_it_over ? graph : graph_copy(graph, true));
    return cudaSuccess;
}

status nest_conditional_command(CUgraphConditionalHandle handle, unsigned type, unsigned count,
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
    struct nest *nest = command_create(&CONDITIONAL);
    condition->has_node = true;
    nest->condition = condition;
    nest->type = type;
    while (nest->bodies.count < count)
        add_body(nest, graph_create(true));
    *bodies = nest->handles.items;
    *command = &nest->base;
    return cudaSuccess;
}

// A condition's record stays for good, since kernels hold its handle.
status nest_create_condition(CUgraphConditionalHandle *handle, struct graph *graph,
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

struct command *nest_copy(struct command *command, bool has_handles) {
    if (!is_nest(command))
        return command_hold(command);
    const struct nest *original = (struct nest *)command;
    struct nest *nest = NEW(struct nest);
    *nest = (struct nest){original->base, original->condition, original->type};
    nest->base.references = 1;
    EACH(body, &original->bodies)
        add_body(nest, graph_copy(*body, has_handles));
    return &nest->base;
}

struct graph *nest_body(const struct command *command, size_t index) {
    const struct nest *nest = (const struct nest *)command;
    return is_nest(command) && index < nest->bodies.count ? nest->bodies.items[index] : NULL;
}

static bool is_conditional(struct node *node, void *unused) {
    (void)unused;
    return node_type(node) == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

bool nest_has_conditionals(const struct graph *graph) {
    return graph_search(graph, is_conditional, NULL);
}

bool nest_is_alike(const struct command *a, const struct command *b) {
    const struct nest *first = (const struct nest *)a, *second = (const struct nest *)b;
    return first->type == second->type && first->bodies.count == second->bodies.count;
}

void nest_take_condition(struct command *command, const struct command *source) {
    ((struct nest *)command)->condition = ((const struct nest *)source)->condition;
}

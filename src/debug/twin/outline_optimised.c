// Outlines a function that has no DWARF: one stub for each line of each inlined call.
#include "debug/twin/outline.h"

// A line of the function or of a call inlined into it, and what is inlined at that line.
struct node {
    struct node *parent;
    const char *function;
    struct stub place;
    uint32_t stub;
    size_t last_run; // in which it was entered
    VEC(struct node *) children;
};

struct builder {
    struct outline *outline;
    struct arena arena;
    struct map nodes;
    struct node root;
};

static struct node *node_for(struct builder *b, const struct ptx_location *location) {
    struct node *parent = location->caller ? node_for(b, location->caller) : &b->root;
    if (!location->line ||
        (location->caller && wraps_intrinsics(b->outline->function->unit, location->file)))
        return parent;
    const char *function =
        location->caller ? source_inlined_name(b->outline->function->unit, location) : NULL;
    uint64_t key[] = {(uintptr_t)parent, (uintptr_t)function, location->file, location->line};
    struct node **node = (struct node **)map_place(&b->nodes, key, sizeof key);
    if (!*node) {
        *node = ARENA_NEW(&b->arena, struct node);
        **node = (struct node){parent, function, {location->file, location->line}};
        vec_push(&parent->children, *node);
    }
    return *node;
}

static int compare_nodes(const void *left, const void *right) {
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    return COMPARE((uintptr_t)a->function, (uintptr_t)b->function)
               ?: COMPARE(a->place.file, b->place.file) ?: COMPARE(a->place.line, b->place.line);
}

// Lays out the lines in order, each followed by the calls that are inlined at it.
static void number_stubs(struct outline *outline, struct node *node, uint32_t depth) {
    node->stub = (uint32_t)outline->stubs.count;
    vec_push(&outline->stubs, node->place);
    vec_sort(&node->children, compare_nodes);
    size_t call = 0;
    EACH(child, &node->children) {
        if (depth && (child == node->children.items || child[-1]->function != (*child)->function)) {
            call = outline->calls.count;
            vec_push(&outline->calls,
                     (struct inlined_call){(*child)->function, node->place,
                                           (uint32_t)outline->stubs.count, 0, depth});
        }
        number_stubs(outline, *child, depth + 1);
        if (depth)
            outline->calls.items[call].end_stub = (uint32_t)outline->stubs.count;
    }
    vec_deinit(&node->children);
}

// Within a straight run of code a line is entered once, however its instructions are shuffled.
static void enter(struct outline *outline, struct node *node, size_t run) {
    if (!node->parent || node->last_run == run)
        return;
    enter(outline, node->parent, run);
    node->last_run = run;
    vec_push(&outline->arrivals, node->stub);
}

static bool is_within(const struct node *node, const struct node *outer) {
    while (node && node != outer)
        node = node->parent;
    return node;
}

void outline_by_line(struct outline *outline, const bool *starts_run) {
    const struct ptx_function *function = outline->function;
    struct builder b = {outline, .root = {.place = outline->heading}};
    struct node **nodes = NEW_ARRAY(struct node *, function->insns.count), *current = &b.root;
    for (size_t i = 0; i < function->insns.count; i++) {
        const struct ptx_location *location = function->insns.items[i].location;
        // Column 0 on the heading's line marks the prologue and code that the compiler moved.
        if (location && location->line &&
            (location->column || location->caller || location->line != outline->heading.line))
            current = node_for(&b, location);
        nodes[i] = current;
    }
    number_stubs(outline, &b.root, 0);
    vec_push(&outline->arrivals, 0);
    for (size_t i = 0, run = 1; i < function->insns.count; i++) {
        // A line that merely goes on past a label has not been entered again, unless by a jump.
        if (i && starts_run[i]) {
            run++;
            for (struct node *node = nodes[i]->parent; node; node = node->parent)
                node->last_run = is_within(nodes[i - 1], node) ? run : node->last_run;
        }
        outline->first_arrival[i] = i ? (uint32_t)outline->arrivals.count : 0;
        enter(outline, nodes[i], run);
        outline->starts_statement[i] = outline->first_arrival[i] < outline->arrivals.count;
        outline->stub_of[i] = nodes[i]->stub;
    }
    free(nodes);
    map_deinit(&b.nodes);
    arena_deinit(&b.arena);
}

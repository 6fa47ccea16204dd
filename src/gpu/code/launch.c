#include "gpu/code/launch.h"

#include "base/monotonic.h"
#include "gpu/code/headroom.h"
#include "gpu/code/kept_launch.h"
#include "gpu/coverage.h"
#include "gpu/memory/own_memory.h"

static const double QUICK_LOAD_SECONDS = 0.5;

// Launches are remembered in two rings, so that plain ones do not push out a graph's nodes.
enum { REMEMBERED = 1 << 16, GRAPH_NUMBER = 1 << 23 };

static struct remembered {
    uint32_t number;
    struct launch_summary summary;
} * rings[2];

static uint64_t remember(struct launch_summary summary, bool is_in_graph) {
    static uint32_t counts[2];
    uint32_t number = ++counts[is_in_graph] % GRAPH_NUMBER | (is_in_graph ? GRAPH_NUMBER : 0);
    if (!rings[is_in_graph])
        rings[is_in_graph] = sparse_alloc(REMEMBERED * sizeof(struct remembered));
    rings[is_in_graph][number % REMEMBERED] = (struct remembered){number, summary};
    return (uint64_t)number << TAG_LAUNCH_SHIFT;
}

struct launch_summary launch_of_tag(uint64_t tag) {
    uint32_t number = (uint32_t)(tag >> TAG_LAUNCH_SHIFT);
    const struct remembered *ring = rings[number >= GRAPH_NUMBER];
    return ring && ring[number % REMEMBERED].number == number ? ring[number % REMEMBERED].summary
                                                              : (struct launch_summary){0};
}

bool arguments_init(struct arguments *arguments, const struct gpu_kernel *kernel,
                    const struct launch_request *request) {
    const struct kernel *layout = kernel->on_cpu;
    size_t count = layout->function->parameters.count;
    arguments->count = count;
    arguments->extra.suspects = arguments->extra.cells = 0;
    arguments->items =
        count < ARGUMENTS_IN_PLACE ? arguments->in_place : NEW_ARRAY(void *, count + 1);
    arguments->items[count] = &arguments->extra;
    // The driver rejects a launch that gives them in both ways.
    for (size_t i = 0; i < count; i++)
        if (!(arguments->items[i] = (void *)launch_argument(request, layout, i)) ||
            (request->arguments && request->packed))
            return false;
    return true;
}

void arguments_deinit(struct arguments *arguments) {
    if (arguments->items != arguments->in_place)
        free(arguments->items);
}

static uint64_t resident_blocks(const struct gpu_kernel *kernel, CUfunction function,
                                const struct launch_request *request) {
    int blocks = 0, threads = (int)threads_in_block(request);
    driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads,
                                                       request->dynamic_shared_bytes);
    return (uint64_t)blocks * (uint64_t)kernel->context->multiprocessors;
}

// Blocks that wait for each other must all be resident, whether or not the launch says so.
static bool needs_tight_standin(const struct standin *standin,
                                const struct launch_request *request) {
    const struct gpu_kernel *kernel = standin->kernel;
    uint64_t blocks = blocks_in(request);
    return (request->is_cooperative || standin->code.may_wait) &&
           blocks > (uint64_t)kernel->context->multiprocessors &&
           blocks <= resident_blocks(kernel, kernel->original, request) &&
           blocks > resident_blocks(kernel, standin->function, request);
}

static uint64_t pointer_at(const struct root *root, const struct arguments *arguments) {
    uint64_t pointer = 0;
    memcpy(&pointer, (const uint8_t *)arguments->items[root->parameter] + root->offset,
           sizeof pointer);
    return pointer;
}

static struct bounds *bounds_for(const struct root *root, struct arguments *arguments) {
    return (struct bounds *)&arguments->extra.words[root->word];
}

static void fill_extra(const struct checked_code *code, struct arguments *arguments) {
    EACH(root, &code->roots) {
        uint64_t pointer = pointer_at(root, arguments);
        *bounds_for(root, arguments) = bounds_of_pointer(pointer, arguments->region_time);
    }
    EACH(limit, &code->limits) {
        const struct root *root = &code->roots.items[limit->root];
        limit_fill(limit, pointer_at(root, arguments), *bounds_for(root, arguments),
                   arguments->extra.words);
    }
}

static bool suits(const struct standin *standin, const struct launch_request *request,
                  const struct arguments *arguments) {
    for (size_t axis = 0; standin->code.assumes_block && axis < 3; axis++)
        if (request->shape[axis] > standin->options.largest_block[axis])
            return false;
    EACH(root, &standin->code.roots)
        if (root->must_be_strict &&
            !bounds_of_pointer(pointer_at(root, arguments), arguments->region_time).is_strict)
            return false;
    return true;
}

static bool is_given_regions(const struct gpu_kernel *kernel, const struct launch_request *request,
                             uint64_t time) {
    struct live_object objects[ARGUMENTS_IN_PLACE];
    size_t count = time ? launch_objects(kernel, request, time, objects, COUNT_OF(objects)) : 0;
    while (count && !objects[count - 1].is_region)
        count--;
    return count;
}

// The first launch gets a stand-in that is fitted to it, which later ones use if they can.
static struct standin *choose_standin(struct gpu_kernel *kernel,
                                      const struct launch_request *request,
                                      const struct arguments *arguments, bool is_for_graph) {
    unsigned variant = STANDIN_FITTED | (is_for_graph ? STANDIN_FOR_GRAPH : 0) |
                       (arguments->extra.cells ? STANDIN_WITH_CELLS : 0);
    if (is_for_graph && is_given_regions(kernel, request, arguments->region_time))
        variant |= STANDIN_FROZEN;
    const struct standin *fitted = kernel_standin(kernel, variant, request->shape);
    EACH(root, &fitted->code.roots)
        objects_adopt(pointer_at(root, arguments), kernel->context);
    if (!suits(fitted, request, arguments))
        variant &= ~(unsigned)STANDIN_FITTED;
    double start = monotonic_seconds();
    struct standin *standin = standin_load(kernel_standin(kernel, variant, request->shape));
    // The next launch will most likely need no cells, and should not be held up as this one is.
    if (standin->options.keeps_cells && !standin->has_run &&
        monotonic_seconds() - start < QUICK_LOAD_SECONDS)
        standin_load(
            kernel_standin(kernel, variant & ~(unsigned)STANDIN_WITH_CELLS, request->shape));
    if (!standin->function || !needs_tight_standin(standin, request))
        return standin;
    return standin_load(
        kernel_standin(kernel, variant | STANDIN_TIGHT, standin->options.largest_block));
}

struct standin *launch_prepare(struct gpu_kernel *kernel, const struct launch_request *request,
                               struct launch_origin origin, uint64_t graph_cell,
                               struct arguments *arguments) {
    arguments->region_time = origin.region_time;
    struct standin *standin = choose_standin(kernel, request, arguments, graph_cell);
    struct launch_extra *extra = &arguments->extra;
    bool can_run = standin->function && headroom_provide(kernel->context, &standin->code),
         needs_table = can_run && standin->code.uses_table && !graph_cell;
    arguments->table =
        needs_table ? table_borrow(kernel->context, request->stream) : (struct table_lease){0};
    extra->table = graph_cell ?: arguments->table.address;
    if (!can_run || (needs_table && !extra->table)) {
        const char *reason =
            standin->code.text.length
                ? "its checked form could not be loaded while earlier work was waiting"
                : "the device had no memory left for checking";
        if (!extra->cells) // or else it is tried again without
            coverage_note(kernel, "%s", standin->problem ?: reason);
        return NULL;
    }
    const struct text *unchecked = &standin->code.unchecked;
    if (unchecked->length && !standin->has_run)
        coverage_note(kernel, "%.*s ran unchecked", (int)unchecked->length - 2, unchecked->bytes);
    standin->has_run = true;
    extra->tag = remember(summarise_request(request, origin), graph_cell);
    fill_extra(&standin->code, arguments);
    return standin;
}

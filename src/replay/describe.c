// Turns a capture into a saved launch. What the launch did not touch is still as it found it, so
// the little more that a replay needs can be added now.
#include "check/host_stack.h"
#include "cuda/regions.h"
#include "finding/link.h"
#include "replay/captured.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 4 << 20, WHOLE_VARIABLE_BYTES = 64 << 10, REGION_ALIGNMENT = 256 };

#define KEEP_LIST(arena, list, vec)                                                             \
    ((list)->count = (vec)->count,                                                              \
     (list)->items = (vec)->count                                                               \
                         ? arena_copy(arena, (vec)->items, (vec)->count * sizeof *(vec)->items) \
                         : NULL,                                                                \
     vec_deinit(vec))

uint64_t stamp_of_file(const char *path) {
    struct stat status;
    return stat(path, &status)
               ? 0
               : hash_bytes((uint64_t)status.st_size, &status.st_mtim, sizeof status.st_mtim);
}

static saved_stack describe_stack(struct arena *arena, const struct host_stack *stack) {
    saved_stack saved = {0};
    if (stack)
        saved = (saved_stack){ARENA_ARRAY(arena, struct saved_frame, stack->count), stack->count};
    for (size_t i = 0; i < saved.count; i++) {
        const struct host_frame *frame = &stack->frames[i];
        saved.items[i] =
            (struct saved_frame){frame->module,  frame->function,
                                 frame->file,    frame->module ? stamp_of_file(frame->module) : 0,
                                 frame->address, frame->line};
    }
    return saved;
}

// With no host beside it, memory that the host could reach is like any other.
static enum saved_kind kind_of(const struct object *object) {
    switch (object->kind) {
    case OBJECT_HEAP: return SAVED_HEAP;
    case OBJECT_TENSOR: return SAVED_TENSOR;
    case OBJECT_CONSTANT: return SAVED_CONSTANT;
    case OBJECT_VARIABLE:
    case OBJECT_MANAGED_VARIABLE: return SAVED_VARIABLE;
    default: return SAVED_BUFFER;
    }
}

static struct saved_object describe_object(struct arena *arena, const struct object *object) {
    return (struct saved_object){object->base,
                                 object->size,
                                 kind_of(object),
                                 object->is_freed,
                                 object->is_read_only,
                                 object->name,
                                 describe_stack(arena, object->allocated.host),
                                 describe_stack(arena, object->freed.host)};
}

static void add_source(struct capture *capture, const char *path, struct saved_launch *saved) {
    struct stat status;
    struct text text = {0};
    EACH(source, &saved->sources)
        if (!strcmp(source->path, path))
            return;
    if (!stat(path, &status) && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE &&
        text_read_file(&text, path))
        saved->sources.items[saved->sources.count++] = (struct saved_source){
            path, {arena_copy(&capture->arena, text_string(&text), text.length), text.length}};
    text_deinit(&text);
}

static void describe_code(struct capture *capture, struct saved_launch *saved) {
    const struct module *module = capture->kernel->module;
    const struct ptx_module *ptx = module->ptx;
    size_t files = 0;
    EACH(unit, &ptx->units)
        files += (*unit)->files.count;
    saved->units.items = ARENA_ARRAY(&capture->arena, struct saved_bytes, ptx->units.count);
    saved->sources.items = ARENA_ARRAY(&capture->arena, struct saved_source, files);
    EACH(unit, &ptx->units) {
        saved->units.items[saved->units.count++] =
            (struct saved_bytes){(*unit)->text, strlen((*unit)->text)};
        EACH(file, &(*unit)->files)
            add_source(capture, file->path, saved);
    }
    saved->functions.items =
        ARENA_ARRAY(&capture->arena, struct saved_function, ptx->functions.count);
    for (const struct module_function *each = module->functions;
         each < module->functions + ptx->functions.count; each++)
        saved->functions.items[saved->functions.count++] =
            (struct saved_function){each->address, each->frame_bytes, each->stack_bytes};
    saved->registers = module->functions[capture->kernel->function->index].registers;
}

static struct captured_object *object_at(struct capture *capture, uint64_t address) {
    struct object *object = address ? memory_find(address) : NULL;
    return object && object->kind != OBJECT_ARRAY && object->kind != OBJECT_WORKSPACE
               ? capture_object(capture, object)
               : NULL;
}

// The engine reads a string literal without making an access.
static void describe_variables(struct capture *capture, bool is_whole, struct saved_launch *saved) {
    const struct module *module = capture->kernel->module;
    saved->variables.items = ARENA_ARRAY(&capture->arena, uint64_t, module->ptx->variables.count);
    EACH(variable, &module->ptx->variables) {
        if (!is_saved_variable(*variable))
            continue;
        uint64_t address = module->variables[(*variable)->index].address;
        saved->variables.items[saved->variables.count++] = address;
        struct captured_object *object = object_at(capture, address);
        if (object)
            capture_pages(capture, object, 0, is_whole ? WHOLE_VARIABLE_BYTES : object->copy.size);
    }
}

// A launch that was cut short may go further in a replay, so it gets all of what it was given.
static void add_arguments(struct capture *capture, bool is_whole) {
    const struct launch *launch = capture->launch;
    for (size_t at = 0; at + sizeof(uint64_t) <= launch->kernel->parameter_bytes;
         at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, launch->arguments + at, sizeof word);
        struct captured_object *object = object_at(capture, word);
        if (!object || word - object->copy.base >= object->copy.size)
            continue;
        struct object region;
        const struct object *given =
            region_or_object(&object->copy, word - object->copy.base, &region);
        if (is_whole || given->size > (MAX_SAVED_BYTES - capture->bytes) / 2)
            capture_pages(capture, object, word - object->copy.base, 1);
        else
            capture_pages(capture, object, given->base - object->copy.base, given->size);
    }
}

static int compare_objects(const void *a, const void *b) {
    const struct saved_object *left = a, *right = b;
    return COMPARE(left->base, right->base);
}

static int compare_pieces(const void *a, const void *b) {
    return COMPARE(((const struct saved_piece *)a)->offset,
                   ((const struct saved_piece *)b)->offset);
}

static void describe_objects(struct capture *capture, struct saved_launch *saved) {
    VEC(struct saved_object) objects = {0};
    EACH(each, &capture->objects) {
        struct captured_object *object = *each;
        if (object->is_new)
            continue;
        // gdb is shown whole pages, and a GPU's small buffers share theirs.
        if (capture->fetch && object->copy.size) {
            capture_pages(capture, object, 0, 1);
            capture_pages(capture, object, object->copy.size - 1, 1);
        }
        vec_sort(&object->pieces, compare_pieces);
        vec_push(&objects, describe_object(&capture->arena, &object->copy));
        vec_last(&objects)->pieces.items = object->pieces.items;
        vec_last(&objects)->pieces.count = object->pieces.count;
    }
    vec_sort(&objects, compare_objects);
    KEEP_LIST(&capture->arena, &saved->objects, &objects);
}

struct region_search {
    struct capture *capture;
    struct map seen;
    VEC(struct saved_pool) pools;
    VEC(struct saved_object) regions;
};

// Returns the next address that may be another region's.
static uint64_t add_region_at(struct region_search *search, uint64_t address) {
    uint64_t time = search->capture->region_time;
    const struct region_pool *pool = pool_with_bounds(address, time);
    struct object region;
    if (!pool)
        return round_up(address + 1, REGION_ALIGNMENT);
    if (!search->pools.count || vec_last(&search->pools)->start != pool->range.start)
        vec_push(&search->pools,
                 (struct saved_pool){pool->range.start, pool->range.end, pool->is_librarys});
    if (region_near(address, time, &region) && region.size &&
        region.base + region.size <= pool->range.end) {
        uint64_t key[] = {region.base, region.size, region.is_freed};
        void **place = map_place(&search->seen, key, sizeof key);
        if (!*place)
            vec_push(&search->regions, describe_object(&search->capture->arena, &region));
        *place = search;
        if (address - region.base < region.size && !region.is_freed)
            return region.base + region.size;
    }
    do
        address++;
    while (address % REGION_ALIGNMENT && !region_at(address, time));
    return address;
}

static int compare_freed_first(const void *a, const void *b) {
    const struct saved_object *left = a, *right = b;
    return COMPARE(right->is_freed, left->is_freed) ?: compare_objects(a, b);
}

static void describe_regions(struct capture *capture, struct saved_launch *saved) {
    struct region_search search = {capture};
    uint64_t address = 0;
    EACH(object, &saved->objects)
        EACH(piece, &object->pieces)
            for (address = MAX(address, object->base + piece->offset);
                 address < object->base + piece->offset + piece->data.size;)
                address = add_region_at(&search, address);
    vec_sort(&search.regions, compare_freed_first);
    KEEP_LIST(&capture->arena, &saved->pools, &search.pools);
    KEEP_LIST(&capture->arena, &saved->regions, &search.regions);
    map_deinit(&search.seen);
}

struct saved_launch describe_capture(struct capture *capture) {
    const struct launch *launch = capture->launch;
    struct saved_launch saved = {
        launch->kernel->function->name,
        .dynamic_shared_bytes = launch->dynamic_shared_bytes,
        .is_cooperative = launch->is_cooperative,
        .serial = launch->serial,
        .multiprocessors = launch->multiprocessors,
        .resident_limit = MAX(launch->resident_limit, 1),
        .heap_limit = launch->heap_limit,
        .stack_limit = launch->stack_limit,
        .arguments = {(const char *)launch->arguments, launch->kernel->parameter_bytes},
        .stack = describe_stack(&capture->arena, launch->host_stack),
        .caveat = capture->caveat,
        .findings = {ARENA_ARRAY(&capture->arena, struct saved_finding, capture->errors.count)},
    };
    for (size_t axis = 0; axis < 3; axis++) {
        saved.grid[axis] = launch->grid[axis];
        saved.shape[axis] = launch->shape[axis];
        saved.cluster[axis] = launch->cluster[axis];
    }
    EACH(error, &capture->errors)
        if (!error->counter || *link_counter(error->counter))
            saved.findings.items[saved.findings.count++].kind = error->kind;
    bool is_whole = launch->result == LAUNCH_OK && capture->blocks_finished == launch->block_count;
    uint64_t outer_time = regions_launch_time;
    regions_launch_time = capture->region_time;
    describe_code(capture, &saved);
    describe_variables(capture, is_whole, &saved);
    add_arguments(capture, is_whole);
    describe_objects(capture, &saved);
    describe_regions(capture, &saved);
    regions_launch_time = outer_time;
    return saved;
}

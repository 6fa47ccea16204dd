#include "api/memory/stream_memory.h"

#include "api/device.h"
#include "api/graph/capture.h"
#include "api/memory/allocation.h"
#include "api/memory/pool.h"

enum { FREEABLE_KINDS = KIND_BIT(DEVICE) | KIND_BIT(MANAGED) };

struct memory_command {
    struct command base;
    CUDA_MEM_ALLOC_NODE_PARAMS parameters; // a free has only the address
    bool is_graphs;
};

static struct object *object_of(const struct command *command) {
    return memory_find(stream_memory_of(command).dptr);
}

static enum outcome run_allocation(struct task *task) {
    struct object *object = object_of(task->command);
    if (((struct memory_command *)task->command)->is_graphs)
        allocation_wake(object);
    struct work work = task_begin_work(task);
    if (object && !object->is_freed)
        checks_allocated(object, &work);
    return OUTCOME_DONE;
}

static void deinit_allocation(struct command *command) {
    if (((struct memory_command *)command)->is_graphs)
        allocation_leave_graph(object_of(command));
}

static unsigned kinds_for(uint64_t address) {
    const struct object *object = memory_find(address);
    return FREEABLE_KINDS |
           (object && object->allocation && object->allocation->pool ? KIND_BIT(PINNED) : 0);
}

static enum outcome run_free(struct task *task) {
    const struct command *command = task->command;
    uint64_t address = stream_memory_of(command).dptr;
    if (!allocation_can_free(address, kinds_for(address))) {
        allocation_report_bad_free(address, command->function, command->host_stack);
        return OUTCOME_DONE;
    }
    struct work work = task_begin_work(task);
    checks_freeing(object_of(command), &work);
    allocation_release(object_of(command), command->host_stack);
    return OUTCOME_DONE;
}

static const struct command_type ALLOCATION = {
    sizeof(struct memory_command), CU_GRAPH_NODE_TYPE_MEM_ALLOC, run_allocation, deinit_allocation};
static const struct command_type FREE = {sizeof(struct memory_command), CU_GRAPH_NODE_TYPE_MEM_FREE,
                                         run_free};

static struct command *create(const struct command_type *type,
                              CUDA_MEM_ALLOC_NODE_PARAMS parameters, bool is_graphs) {
    struct memory_command *command = command_create(type);
    command->base.host_stack = call_stack(NULL);
    command->parameters = parameters;
    command->parameters.accessDescs = NULL;
    command->parameters.accessDescCount = 0;
    command->is_graphs = is_graphs;
    return &command->base;
}

CUDA_MEM_ALLOC_NODE_PARAMS stream_memory_of(const struct command *command) {
    return ((const struct memory_command *)command)->parameters;
}

static status allocate_for_graph(CUDA_MEM_ALLOC_NODE_PARAMS *p, const struct pool *like,
                                 struct command **command) {
    struct object *object = NULL;
    if (like->kind != OBJECT_DEVICE)
        return call_fail(cudaErrorInvalidValue, "a graph can allocate only device memory");
    TRY(allocation_create_on(like->device, OBJECT_DEVICE, p->bytesize, &object));
    allocation_join_graph(object, pool_for_graphs(like->device), like->peers);
    p->dptr = object->base;
    *command = create(&ALLOCATION, *p, true);
    return cudaSuccess;
}

status stream_memory_allocation_command(CUDA_MEM_ALLOC_NODE_PARAMS *p, struct command **command) {
    struct pool like;
    if (!p || !p->bytesize)
        return p ? call_fail(cudaErrorInvalidValue, "the size is 0") : call_fail_null("nodeParams");
    TRY(pool_describe(&p->poolProps, &like));
    TRY(pool_apply_access(&like.peers, like.device, p->accessDescs, p->accessDescCount));
    return allocate_for_graph(p, &like, command);
}

status stream_memory_free_command(uint64_t address, struct command **command) {
    const struct object *object = memory_find(address);
    call_concerns(object);
    if (!object || object->base != address || !object->allocation ||
        object->allocation->pool != pool_for_graphs(object->device))
        return call_fail(cudaErrorInvalidValue, "a graph can free only what a graph has allocated");
    *command = create(&FREE, (CUDA_MEM_ALLOC_NODE_PARAMS){.dptr = address}, false);
    return cudaSuccess;
}

status stream_memory_allocate(void *pointer_to_pointer, size_t size, CUmemoryPool pool_handle,
                              CUstream handle) {
    uint64_t *address = pointer_to_pointer;
    struct stream *stream = NULL;
    struct command *command = NULL;
    struct object *object = NULL;
    TRY(stream_resolve(handle, &stream));
    struct pool *pool = pool_current(stream->device);
    if (pool_handle)
        TRY(pool_resolve(pool_handle, &pool));
    TRY(ANSWER(address, 0));
    if (!size)
        return cudaSuccess;
    CUDA_MEM_ALLOC_NODE_PARAMS p = {
        {CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, pool->device}},
        .bytesize = size};
    if (stream->capture) {
        TRY(allocate_for_graph(&p, pool, &command));
    } else {
        TRY(capture_admit_wait(stream));
        if (pool->max_size && (size > pool->max_size || pool->used > pool->max_size - size))
            return call_fail(cudaErrorMemoryAllocation, "the pool's maxSize is %s bytes",
                             GROUPED(pool->max_size));
        TRY(allocation_create_on(pool->device, pool->kind, size, &object));
        object->allocation->pool = pool;
        pool_note_use(pool, (int64_t)size);
        p.dptr = object->base;
        command = create(&ALLOCATION, p, false);
    }
    *address = p.dptr;
    return stream_submit(stream, command);
}

status stream_memory_free(uint64_t address, CUstream handle) {
    struct stream *stream = NULL;
    struct command *command = NULL;
    TRY(stream_resolve(handle, &stream));
    if (!address)
        return cudaSuccess;
    if (stream->capture)
        return stream_memory_free_command(address, &command) ?: stream_submit(stream, command);
    TRY(capture_admit_wait(stream));
    // A graph that is held up may be about to allocate it.
    if (!allocation_can_free(address, kinds_for(address)) &&
        !(allocation_is_dormant(memory_find(address)) && stream_is_held_up(stream)))
        return allocation_fail_to_free(address);
    return stream_submit(stream,
                         create(&FREE, (CUDA_MEM_ALLOC_NODE_PARAMS){.dptr = address}, false));
}

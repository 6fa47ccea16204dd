#include "api/graph/user_object.h"

#include "api/handle.h"
#include "api/stream/host_function.h"

struct user_object {
    CUuserObject handle;
    void *data;
    CUhostFn destroy;
    uint64_t references;
};

static status check_count(unsigned count) {
    return count && count <= INT32_MAX
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "the count must be from 1 to INT_MAX");
}

static status resolve(CUuserObject handle, unsigned count, struct user_object **object) {
    return handle_resolve(HANDLE_USER_OBJECT, handle, object) ?: check_count(count);
}

static void release(struct user_object *object, uint64_t count) {
    if (!count || (object->references -= count))
        return;
    host_function_run_later(object->destroy, object->data);
    handle_destroy(object->handle);
    free(object);
}

status user_object_create(CUuserObject *handle, void *data, CUhostFn destroy, unsigned references,
                          unsigned flags) {
    if (!handle || !destroy)
        return call_fail_null(handle ? "destroy" : "object_out");
    if (flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
        return call_fail_flags(flags);
    TRY(check_count(references));
    struct user_object *object = NEW(struct user_object);
    *object =
        (struct user_object){handle_create(HANDLE_USER_OBJECT, object), data, destroy, references};
    *handle = object->handle;
    return cudaSuccess;
}

status user_object_retain(CUuserObject handle, unsigned count) {
    struct user_object *object = NULL;
    TRY(resolve(handle, count, &object));
    object->references += count;
    return cudaSuccess;
}

status user_object_release(CUuserObject handle, unsigned count) {
    struct user_object *object = NULL;
    TRY(resolve(handle, count, &object));
    if (count > object->references)
        return call_fail(cudaErrorInvalidValue, "the object has fewer references than that");
    release(object, count);
    return cudaSuccess;
}

static void hold(struct graph *graph, struct user_object *object, uint64_t count) {
    vec_push(&graph->holdings, (struct holding){object->handle, count});
    object->references += count;
}

status user_object_give(struct graph *graph, CUuserObject handle, unsigned count, unsigned flags) {
    struct user_object *object = NULL;
    TRY(resolve(handle, count, &object));
    if (flags & ~(unsigned)CU_GRAPH_USER_OBJECT_MOVE)
        return call_fail_flags(flags);
    hold(graph, object, count);
    release(object, flags ? MIN(count, object->references - count) : 0);
    return cudaSuccess;
}

status user_object_take(struct graph *graph, CUuserObject handle, unsigned count) {
    struct user_object *object = NULL;
    uint64_t taken = 0;
    TRY(resolve(handle, count, &object));
    EACH(holding, &graph->holdings) {
        uint64_t part = holding->object == handle ? MIN(holding->count, count - taken) : 0;
        holding->count -= part;
        taken += part;
    }
    release(object, MIN(taken, object->references));
    return taken == count
               ? cudaSuccess
               : call_fail(cudaErrorInvalidValue, "the graph has fewer references than that");
}

// A program that releases references that are not its own may have destroyed the object.
void user_objects_share(struct graph *graph, const struct graph *source) {
    EACH(holding, &source->holdings)
        if (holding->count && handle_target(HANDLE_USER_OBJECT, holding->object))
            hold(graph, handle_target(HANDLE_USER_OBJECT, holding->object), 1);
}

void user_objects_release_all(struct graph *graph) {
    EACH(holding, &graph->holdings) {
        struct user_object *object = handle_target(HANDLE_USER_OBJECT, holding->object);
        if (object)
            release(object, MIN(holding->count, object->references));
    }
    vec_deinit(&graph->holdings);
}

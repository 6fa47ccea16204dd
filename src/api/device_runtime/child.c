#include "api/device_runtime/child.h"

#include "api/device.h"
#include "api/kernel/limits.h"

struct buffer {
    uint64_t kernel;
    struct launch_request request;
};

static struct function *record_of(struct caller caller, const char *name) {
    return library_function(caller.warp->launch->child_work->function->library, name);
}

status child_find_kernel(struct caller caller, uint64_t address, struct function *function) {
    const struct module_function *found = module_function_at(address);
    struct kernel *kernel = found ? module_kernel(found->module, found->function->name) : NULL;
    if (!kernel) {
        call_fail(cudaErrorInvalidDeviceFunction, "the pointer is not to a __global__ function");
        return cudaErrorInvalidDeviceFunction;
    }
    *function = *record_of(caller, found->function->name);
    function->kernel = kernel;
    return cudaSuccess;
}

status child_create_buffer(struct caller caller, uint64_t kernel, struct launch_request request,
                           uint64_t *address) {
    struct function function;
    if (kernel) {
        TRY(child_find_kernel(caller, kernel, &function));
        request.packed_size = function.kernel->parameter_bytes;
    }
    struct object *object = request.packed_size <= DEVICE_MAX_PARAMETER_BYTES
                                ? memory_allocate(OBJECT_WORKSPACE, MAX(request.packed_size, 1))
                                : NULL;
    if (!object)
        return call_fail(cudaErrorMemoryAllocation, "there is no room for %s bytes of parameters",
                         GROUPED(request.packed_size));
    struct map *buffers = &caller.warp->launch->child_work->buffers;
    struct buffer buffer = {kernel, request};
    buffer.request.packed = object->data;
    *map_place(buffers, &object->base, sizeof object->base) =
        arena_copy(&buffers->keys, &buffer, sizeof buffer);
    *address = object->base;
    return cudaSuccess;
}

static status submit(struct caller caller, struct buffer buffer, uint64_t stream) {
    struct function function;
    TRY(child_find_kernel(caller, buffer.kernel, &function));
    if (limits_check(&function, &buffer.request))
        return cudaErrorInvalidConfiguration;
    struct launch_command *command = launch_command_create(&function, buffer.request);
    command->function = record_of(caller, function.name);
    command->base.host_stack = caller.warp->launch->host_stack;
    command->parent_site = warp_site(caller.warp, caller.warp->frame, caller.op);
    return child_work_submit(caller, stream, &command->base);
}

status child_launch(struct caller caller, uint64_t address, uint64_t kernel,
                    struct launch_request request, uint64_t stream) {
    struct map *buffers = &caller.warp->launch->child_work->buffers;
    const struct buffer *kept = map_get(buffers, &address, sizeof address);
    if (!kept && (address || !kernel))
        return call_fail(cudaErrorInvalidValue,
                         "the parameters are not in an unused buffer from cudaGetParameterBuffer");
    request.packed = kept ? kept->request.packed : NULL;
    request.packed_size = kept ? kept->request.packed_size : 0;
    status result = submit(caller, kernel ? (struct buffer){kernel, request} : *kept, stream);
    if (kept) {
        *map_place(buffers, &address, sizeof address) = NULL;
        memory_free(memory_find(address), (struct provenance){0});
    }
    return result;
}

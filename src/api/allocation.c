#include "api/allocation.h"

#include "api/device.h"
#include "api/process.h"
#include "api/stream.h"
#include "check/faults.h"

static const uint64_t MAX_HOST_VISIBLE = UINT64_C(1) << 38;

static status create(enum object_kind kind, size_t size, struct stream *stream,
                     void *pointer_to_pointer) {
    uint64_t *address = pointer_to_pointer,
             room = kind == OBJECT_DEVICE ? device_free_memory() : MAX_HOST_VISIBLE;
    TRY(ANSWER(address, 0));
    if (!size)
        return cudaSuccess;
    if (size > room)
        return call_fail(cudaErrorMemoryAllocation, "it asks for %s bytes, and %s are free",
                         GROUPED(size), GROUPED(room));
    struct object *object = memory_allocate(kind, size);
    if (!object)
        return call_refuse(
            cudaErrorMemoryAllocation,
            "this machine has no memory left for an allocation of %s bytes; try a smaller input",
            GROUPED(size));
    object->allocated.host = call_stack(NULL);
    struct work work = stream ? stream_submit(stream) : (struct work){0};
    checks_allocated(object, stream ? &work : NULL);
    *address = object->base;
    return cudaSuccess;
}

status allocation_create(enum object_kind kind, size_t size, void *pointer_to_pointer) {
    return create(kind, size, NULL, pointer_to_pointer);
}

status allocation_create_pinned(size_t size, unsigned flags, void **pointer) {
    if (flags &
        ~(unsigned)(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return call_fail(cudaErrorInvalidValue, "%#x is not a valid set of flags", flags);
    TRY(allocation_create(OBJECT_PINNED, size, pointer));
    if (size)
        memory_find((uint64_t)*pointer)->host_flags = (uint8_t)flags;
    return cudaSuccess;
}

status allocation_create_managed(size_t size, unsigned flags, void *pointer_to_pointer) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return call_fail(cudaErrorInvalidValue,
                         "the flags must be cudaMemAttachGlobal or cudaMemAttachHost");
    return allocation_create(OBJECT_MANAGED, size, pointer_to_pointer);
}

status allocation_create_pitched(size_t width, size_t height, size_t *pitch,
                                 void *pointer_to_pointer) {
    size_t size = 0;
    TRY(ANSWER(pitch, round_up(width, DEVICE_PITCH_ALIGNMENT)));
    if (*pitch < width || __builtin_mul_overflow(*pitch, height, &size))
        size = SIZE_MAX;
    return allocation_create(OBJECT_DEVICE, size, pointer_to_pointer);
}

status allocation_create_async(size_t size, CUstream handle, void *pointer_to_pointer) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    return create(OBJECT_DEVICE, size, stream, pointer_to_pointer);
}

static status fail_to_free(uint64_t address, const struct object *object) {
    struct draft draft;
    if (!(checks.enabled & CHECK_BIT(MEMORY)))
        return call_fail(cudaErrorInvalidValue,
                         "the pointer is not the start of a live allocation of the right kind");
    if (draft_begin(&draft,
                    (struct occurrence){FINDING_INVALID_FREE, call_stack(NULL), .count = 1})) {
        describe_bad_free(&draft, call_name(), address, object, object ? object->base : 0);
        draft_add_host(&draft, "free", "called", call_stack(NULL))->is_culprit = true;
        draft_add_history(&draft, object);
        draft_send(&draft);
    }
    return call_fail_quietly(cudaErrorInvalidValue);
}

static status release(uint64_t address, unsigned kinds, struct stream *stream) {
    if (!address)
        return cudaSuccess;
    struct object *object = memory_find(address);
    if (!object || object->is_freed || object->base != address || !(kinds >> object->kind & 1))
        return fail_to_free(address, object);
    struct work work = stream ? stream_submit(stream) : (struct work){0};
    if (!stream)
        stream_synchronize_device();
    checks_freeing(object, stream ? &work : NULL);
    memory_free(object, (struct provenance){call_stack(NULL), NULL});
    memory_reclaim();
    return cudaSuccess;
}

status allocation_free(uint64_t address, unsigned kinds) {
    return release(address, kinds, NULL);
}

status allocation_free_async(uint64_t address, CUstream handle) {
    struct stream *stream = NULL;
    TRY(stream_resolve(handle, &stream));
    return release(address, KIND_BIT(DEVICE) | KIND_BIT(MANAGED), stream);
}

static void free_at_reset(struct object *object, void *context) {
    (void)context;
    if (object->kind <= OBJECT_HEAP)
        memory_free(object, (struct provenance){call_stack(NULL), NULL});
}

void allocation_free_all(void) {
    memory_visit_live(free_at_reset, NULL);
    memory_reclaim();
}

void allocation_excuse(uint64_t address) {
    api_lock();
    struct object *object = process_has_shut_down() ? allocation_at(address) : NULL;
    if (object && object->base == address)
        object->allocated = (struct provenance){0};
    api_unlock();
}

status allocation_register(void *host, size_t size) {
    if (!host || !size || is_device_address((uint64_t)host))
        return call_fail(cudaErrorInvalidValue,
                         "the range is empty or is not ordinary host memory");
    const struct object *other = memory_find_registered((uint64_t)host, size);
    call_concerns(other);
    if (other)
        return call_fail(cudaErrorHostMemoryAlreadyRegistered,
                         "the range overlaps one that is already registered");
    struct object *object = memory_register(host, size);
    object->allocated.host = call_stack(NULL);
    checks_allocated(object, NULL);
    return cudaSuccess;
}

status allocation_unregister(void *host) {
    const struct object *object = memory_find_registered((uint64_t)host, 1);
    if (!object || object->base != (uint64_t)host)
        return call_fail(cudaErrorHostMemoryNotRegistered,
                         "no registered range starts at this pointer");
    return allocation_free((uint64_t)host, KIND_BIT(REGISTERED));
}

struct object *allocation_at(uint64_t address) {
    struct object *object = memory_find(address);
    return object && address - object->base < object->accessible ? object : NULL;
}

status allocation_device_pointer(void *host, void *pointer_to_pointer) {
    const struct object *object = allocation_at((uint64_t)host);
    void **pointer = pointer_to_pointer;
    if (!object || !object_is_host_visible(object))
        return call_fail(cudaErrorInvalidValue,
                         "the pointer is not to pinned, registered or managed memory");
    return ANSWER(pointer, host);
}

status allocation_host_flags(void *host, unsigned *flags) {
    const struct object *object = allocation_at((uint64_t)host);
    if (!object || (object->kind != OBJECT_PINNED && object->kind != OBJECT_REGISTERED))
        return call_fail(cudaErrorInvalidValue,
                         "the pointer is not to pinned or registered memory");
    return ANSWER(flags, object->host_flags | cudaHostAllocMapped);
}

status allocation_require_managed(uint64_t address, size_t size) {
    const struct object *object = allocation_at(address);
    call_concerns(object);
    if (!object || (object->kind != OBJECT_MANAGED && object->kind != OBJECT_MANAGED_VARIABLE))
        return call_fail(cudaErrorInvalidValue, "the pointer is not to managed memory");
    if (size > object->size - (address - object->base))
        return call_fail(cudaErrorInvalidValue,
                         "the range runs past the end of a managed buffer of %s bytes",
                         GROUPED(object->size));
    return cudaSuccess;
}

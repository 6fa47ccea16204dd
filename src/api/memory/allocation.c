#include "api/memory/allocation.h"

#include "api/context.h"
#include "api/device.h"
#include "api/graph/capture.h"
#include "api/memory/pool.h"
#include "api/memory/virtual_memory.h"
#include "api/process.h"
#include "base/shortage.h"
#include "check/faults.h"
#include "check/installed.h"
#include "check/python.h"
#include "cuda/regions.h"

static const uint64_t MAX_HOST_VISIBLE = UINT64_C(1) << 38;

static uint64_t in_use[MAX_DEVICES];

static bool takes_device_memory(enum object_kind kind) {
    return kind == OBJECT_DEVICE || kind == OBJECT_ARRAY;
}

static uint64_t free_on(int device) {
    return device_memory() - MIN(in_use[device], device_memory());
}

status allocation_check_room(int device, enum object_kind kind, size_t size) {
    uint64_t room = takes_device_memory(kind) ? free_on(device) : MAX_HOST_VISIBLE;
    if (size > room)
        return call_fail(cudaErrorMemoryAllocation, "it asks for %s bytes, and %s are free",
                         GROUPED(size), GROUPED(room));
    return cudaSuccess;
}

void allocation_count(int device, int64_t bytes) {
    in_use[device] += (uint64_t)bytes;
}

status allocation_memory_info(size_t *free_bytes, size_t *total_bytes) {
    if (free_bytes)
        *free_bytes = free_on(context_device());
    if (total_bytes)
        *total_bytes = device_memory();
    return cudaSuccess;
}

static void count(const struct object *object, int64_t sign) {
    if (takes_device_memory(object->kind) && !allocation_is_reserved(object))
        allocation_count(object->device, sign * (int64_t)object->size);
    if (object->allocation->pool)
        pool_note_use(object->allocation->pool, sign * (int64_t)object->size);
}

static void adopt(struct object *object, int device) {
    static uint64_t last_id;
    object->device = (uint8_t)device;
    object->allocated.host = call_stack(NULL);
    object->allocation = NEW(struct allocation);
    *object->allocation = (struct allocation){context_current(), ++last_id};
}

static status create(int device, enum object_kind kind, size_t size, struct object **object) {
    if ((*object = memory_allocate(kind, size))) {
        adopt(*object, device);
        return cudaSuccess;
    }
    call_refuse(cudaErrorMemoryAllocation, "out of memory for an allocation of %s byte%s: %s",
                GROUPED(size), PLURAL(size), shortage_of_memory(2 * size).text);
    return cudaErrorMemoryAllocation;
}

status allocation_create_on(int device, enum object_kind kind, size_t size,
                            struct object **object) {
    TRY(allocation_check_room(device, kind, size));
    TRY(create(device, kind, size, object));
    count(*object, 1);
    return cudaSuccess;
}

status allocation_reserve(size_t size, struct object **object) {
    return create(context_device(), OBJECT_DEVICE, size, object);
}

status allocation_create(enum object_kind kind, size_t size, void *pointer_to_pointer) {
    uint64_t *address = pointer_to_pointer;
    struct object *object = NULL;
    TRY(ANSWER(address, 0));
    if (!size)
        return cudaSuccess;
    TRY(capture_admit_unsafe_call());
    TRY(allocation_create_on(context_device(), kind, size, &object));
    checks_allocated(object, NULL);
    *address = object->base;
    return cudaSuccess;
}

status allocation_create_pinned(size_t size, unsigned flags, void **pointer) {
    if (flags &
        ~(unsigned)(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return call_fail_flags(flags);
    TRY(allocation_create(OBJECT_PINNED, size, pointer));
    if (size) {
        struct object *object = memory_find((uint64_t)*pointer);
        object->host_flags = (uint8_t)flags;
        // Such as PyTorch, which never gives pinned memory back.
        object->is_cache = is_python() && is_installed_library(native_caller());
    }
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

bool allocation_can_free(uint64_t address, unsigned kinds) {
    const struct object *object = memory_find(address);
    return object && (!object->is_freed || object->was_unmapped) && object->base == address &&
           (kinds >> object->kind & 1) && !allocation_is_reserved(object);
}

void allocation_report_bad_free(uint64_t address, const char *function,
                                const struct host_stack *stack) {
    const struct object *object = memory_find(address);
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_INVALID_FREE, stack, .count = 1}))
        return;
    describe_bad_free(&builder, function, address, object, object ? object->base : 0);
    if (object && allocation_is_reserved(object))
        builder.message.finding.message = builder_printf(
            &builder, "%s of a reserved range, which needs cuMemUnmap and cuMemAddressFree",
            function);
    builder_add_host(&builder, "free", "called", stack)->is_culprit = true;
    builder_add_history(&builder, object);
    builder_send(&builder);
}

status allocation_fail_to_free(uint64_t address) {
    if (!(checks.enabled & CHECK_BIT(MEMORY)))
        return call_fail(cudaErrorInvalidValue,
                         "the pointer is not the start of a live allocation of the right kind");
    allocation_report_bad_free(address, call_name(), call_stack(NULL));
    return call_fail_quietly(cudaErrorInvalidValue);
}

void allocation_release(struct object *object, const struct host_stack *stack) {
    regions_forget((struct range){object->base, object->base + MAX(object->size, 1)}, stack);
    if (object->allocation)
        count(object, -1);
    if (object->allocation && object->allocation->is_graphs) {
        memory_set_dormant(object, true, (struct provenance){stack, NULL});
        return;
    }
    if (allocation_is_reserved(object))
        virtual_memory_forget(object);
    free(object->allocation);
    object->allocation = NULL;
    memory_free(object, (struct provenance){stack, NULL});
    memory_reclaim();
}

// Memory that other devices can use may still be in use there.
static void wait_for_users(const struct object *object) {
    int owner = object->device;
    bool is_everyones = object_is_host_visible(object);
    for (int device = 0; device < device_count(); device++)
        if (is_everyones || context_reaches_peer(device, owner))
            stream_drain_device(device);
}

status allocation_free(uint64_t address, unsigned kinds) {
    TRY(capture_admit_unsafe_call());
    if (!address)
        return cudaSuccess;
    struct object *object = memory_find(address);
    bool can_free = allocation_can_free(address, kinds);
    if (can_free && object->allocation && object->allocation->pool &&
        !object->allocation->is_graphs)
        checks_freeing_at_once(object, &(struct work){.function = call_name(), call_stack(NULL)});
    else if (can_free || allocation_is_dormant(object))
        wait_for_users(object);
    if (!allocation_can_free(address, kinds))
        return allocation_fail_to_free(address);
    allocation_release(memory_find(address), call_stack(NULL));
    return cudaSuccess;
}

struct owner {
    int device;
    CUcontext context;
    VEC(struct object *) objects;
};

static void collect_owned(struct object *object, void *context) {
    struct owner *owner = context;
    if (object->kind <= OBJECT_HEAP && object->device == owner->device &&
        (!owner->context || (object->allocation && object->allocation->context == owner->context)))
        vec_push(&owner->objects, object);
}

void allocation_free_all(int device, CUcontext context, bool reports_leaks) {
    struct owner owner = {device, context};
    memory_visit_live(collect_owned, &owner);
    EACH(object, &owner.objects) {
        if (reports_leaks)
            report_leak(*object);
        allocation_release(*object, call_stack(NULL));
    }
    vec_deinit(&owner.objects);
}

void allocation_join_graph(struct object *object, struct pool *pool, uint32_t peers) {
    count(object, -1);
    object->allocation->pool = pool;
    object->allocation->peers = peers;
    object->allocation->is_graphs = true;
    memory_set_dormant(object, true, (struct provenance){0});
}

void allocation_wake(struct object *object) {
    if (object->is_freed)
        count(object, 1);
    memory_set_dormant(object, false, (struct provenance){0});
}

void allocation_leave_graph(struct object *object) {
    struct provenance freed = object->freed;
    object->allocation->is_graphs = false;
    if (!object->is_freed)
        return;
    memory_set_dormant(object, false, freed);
    free(object->allocation);
    object->allocation = NULL;
    memory_free(object, freed);
}

void allocation_excuse(uint64_t address) {
    api_lock();
    struct object *object = process_has_shut_down() ? allocation_at(address) : NULL;
    if (object && object->base == address)
        object->allocated = (struct provenance){0};
    api_unlock();
}

status allocation_register(void *host, size_t size, unsigned flags) {
    TRY(capture_admit_unsafe_call());
    if (flags & ~(unsigned)(cudaHostRegisterPortable | cudaHostRegisterMapped |
                            cudaHostRegisterIoMemory | cudaHostRegisterReadOnly))
        return call_fail_flags(flags);
    if (!host || !size || is_device_address((uint64_t)host))
        return call_fail(cudaErrorInvalidValue,
                         "the range is empty or is not ordinary host memory");
    const struct object *other = memory_find_registered((uint64_t)host, size);
    call_concerns(other);
    if (other)
        return call_fail(cudaErrorHostMemoryAlreadyRegistered,
                         "the range overlaps one that is already registered");
    if (!(flags & cudaHostRegisterIoMemory) &&
        !memory_can_register(host, size, flags & cudaHostRegisterReadOnly))
        return call_fail(
            cudaErrorInvalidValue,
            "part of the range is not mapped, or is read-only and needs cudaHostRegisterReadOnly");
    struct object *object = memory_register(host, size);
    object->is_read_only = flags & cudaHostRegisterReadOnly;
    adopt(object, context_device());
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

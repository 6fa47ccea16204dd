// The entry points through which NVTX and Kokkos tell a tool the program's own names for its
// ranges, streams, kernels and buffers. The types are spelled out, so that building needs neither.
#include "base/libraries.h"
#include "check/libraries/libraries.h"
#include "check/libraries/ranges.h"
#include "cuda/timeline.h"

#define EXPORTED __attribute__((visibility("default")))

enum { CALLBACKS_TABLE = 1, ASCII_MESSAGE = 1, REGISTERED_MESSAGE = 3 };
enum { CORE_MODULE = 1, DRIVER_MODULE = 2, RUNTIME_MODULE = 4, DOMAIN_MODULE = 5 };

struct event_attributes {
    uint16_t version, size;
    uint32_t category, colour_type, colour, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const char *message;
};

struct callbacks_table {
    size_t size;
    int (*get_slots)(int module, void ****slots, unsigned *count);
};

// CUB and Thrust mark their own calls, which the stack shows anyway.
static int push_event(const struct event_attributes *event) {
    bool is_text = event && (event->message_type == ASCII_MESSAGE ||
                             event->message_type == REGISTERED_MESSAGE);
    const char *name = is_text && event->message ? event->message : "";
    return range_push(starts_with(name, "cub::") || starts_with(name, "thrust::") ? NULL : name);
}

static int push_unnamed(void) {
    return range_push(NULL);
}

static int push_in_domain(const void *domain, const struct event_attributes *event) {
    (void)domain;
    return push_event(event);
}

static const char *register_string(const void *domain, const char *text) {
    (void)domain;
    return keep_name(text);
}

static void name_stream(const void *handle, const char *name) {
    if (!memory_keeper)
        return;
    memory_keeper->lock();
    timeline_name_stream(handle, keep_name(name));
    memory_keeper->unlock();
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
    static const struct {
        int module;
        unsigned slot;
        void *function;
    } HOOKS[] = {
        {CORE_MODULE, 8, push_event},         {CORE_MODULE, 9, range_push},
        {CORE_MODULE, 10, push_unnamed},      {CORE_MODULE, 11, range_pop},
        {DOMAIN_MODULE, 4, push_in_domain},   {DOMAIN_MODULE, 5, range_pop},
        {DOMAIN_MODULE, 10, register_string}, {DRIVER_MODULE, 5, name_stream},
        {RUNTIME_MODULE, 3, name_stream},
    };
    const struct callbacks_table *table = get_table(CALLBACKS_TABLE);
    if (!table || is_nvidia_library(host_module_at((const void *)get_table) ?: ""))
        return 0;
    for (size_t i = 0; i < COUNT_OF(HOOKS); i++) {
        void ***slots = NULL;
        unsigned count = 0;
        if (table->get_slots(HOOKS[i].module, &slots, &count) && HOOKS[i].slot < count &&
            slots[HOOKS[i].slot])
            *slots[HOOKS[i].slot] = HOOKS[i].function;
    }
    return 1;
}

// Kokkos would otherwise wait around every kernel, which would hide races.
EXPORTED void kokkosp_request_tool_settings(uint32_t count, bool *requires_fences) {
    if (count)
        *requires_fences = false;
}

EXPORTED void kokkosp_push_profile_region(const char *name) {
    range_push(name);
}

EXPORTED void kokkosp_pop_profile_region(void) {
    range_pop();
}

#define SAME_AS(function) __attribute__((alias(#function)))
EXPORTED void kokkosp_begin_parallel_for(const char *) SAME_AS(kokkosp_push_profile_region);
EXPORTED void kokkosp_begin_parallel_reduce(const char *) SAME_AS(kokkosp_push_profile_region);
EXPORTED void kokkosp_begin_parallel_scan(const char *) SAME_AS(kokkosp_push_profile_region);
EXPORTED void kokkosp_end_parallel_for(void) SAME_AS(kokkosp_pop_profile_region);
EXPORTED void kokkosp_end_parallel_reduce(void) SAME_AS(kokkosp_pop_profile_region);
EXPORTED void kokkosp_end_parallel_scan(void) SAME_AS(kokkosp_pop_profile_region);

struct kokkos_space {
    char name[64];
};

// `size` leaves out the header that Kokkos keeps in front of a view's elements.
EXPORTED void kokkosp_allocate_data(struct kokkos_space space, const char *label, uint64_t address,
                                    uint64_t size) {
    if (!memory_keeper || !starts_with(space.name, "Cuda"))
        return;
    memory_keeper->lock();
    struct object *object = memory_keeper->find(address);
    if (object && object->base == address && !object->is_freed) {
        object->name = *label ? keep_name(label) : NULL;
        object->header = object->size - size <= UINT8_MAX ? (uint8_t)(object->size - size) : 0;
    }
    memory_keeper->unlock();
}

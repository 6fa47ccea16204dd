// How reports speak of objects, positions and launches.
#include "check/finding_builder.h"

static const char *const NOUNS[] = {
    [OBJECT_DEVICE] = "buffer",
    [OBJECT_MANAGED] = "managed buffer",
    [OBJECT_PINNED] = "pinned host buffer",
    [OBJECT_REGISTERED] = "registered host buffer",
    [OBJECT_ARRAY] = "CUDA array",
    [OBJECT_HEAP] = "device-heap buffer",
    [OBJECT_VARIABLE] = "__device__ variable",
    [OBJECT_MANAGED_VARIABLE] = "__managed__ variable",
    [OBJECT_CONSTANT] = "__constant__ variable",
    [OBJECT_WORKSPACE] = "grid workspace",
    [OBJECT_SHARED] = "__shared__ variable",
    [OBJECT_DYNAMIC_SHARED] = "dynamic shared memory",
    [OBJECT_RESERVED_SHARED] = "reserved shared memory",
    [OBJECT_LOCAL] = "local variable",
    [OBJECT_FRAME] = "stack frame",
    [OBJECT_CALL_PARAMETER] = "function parameter",
    [OBJECT_PARAMETER] = "kernel parameter",
};

const char *draft_object(struct draft *draft, const struct object *object) {
    bool is_one_of_a_kind =
        object->kind == OBJECT_DYNAMIC_SHARED || object->kind == OBJECT_RESERVED_SHARED;
    if (object->name)
        return draft_printf(draft, "the %s-byte %s '" VARIABLE_NAME "'", GROUPED(object->size),
                            NOUNS[object->kind], object->name);
    return draft_printf(draft, "%s %s-byte %s",
                        is_one_of_a_kind ? "the block's" : text_article(object->size),
                        GROUPED(object->size), NOUNS[object->kind]);
}

const char *draft_position(struct draft *draft, const struct object *object, int64_t offset,
                           uint64_t size) {
    const char *name = draft_object(draft, object);
    uint64_t at = (uint64_t)offset, beyond = at - object->size;
    if (offset < 0 && -at == size)
        return draft_printf(draft, "just before the start of %s", name);
    if (offset < 0)
        return draft_printf(draft, "%s byte%s before the start of %s", GROUPED(-at), PLURAL(-at),
                            name);
    if (at == object->size)
        return draft_printf(draft, "just past the end of %s", name);
    if (at > object->size)
        return draft_printf(draft, "%s byte%s past the end of %s", GROUPED(beyond), PLURAL(beyond),
                            name);
    if (size > object->size - at)
        return draft_printf(draft, "that runs %s byte%s past the end of %s", GROUPED(beyond + size),
                            PLURAL(beyond + size), name);
    return draft_printf(draft, "at offset %s of %s", GROUPED(at), name);
}

static const char *dimensions(struct draft *draft, const uint32_t sizes[3]) {
    if (sizes[2] != 1)
        return draft_printf(draft, "(%u,%u,%u)", sizes[0], sizes[1], sizes[2]);
    return sizes[1] != 1 ? draft_printf(draft, "(%u,%u)", sizes[0], sizes[1])
                         : draft_printf(draft, "%u", sizes[0]);
}

const char *draft_configuration(struct draft *draft, const struct launch_summary *launch) {
    const char *shared = launch->dynamic_shared_bytes
                             ? draft_printf(draft, ", %u", launch->dynamic_shared_bytes)
                             : "";
    return draft_printf(draft, "<<<%s, %s%s>>>", dimensions(draft, launch->grid),
                        dimensions(draft, launch->shape), shared);
}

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
    [OBJECT_TENSOR] = "tensor",
    [OBJECT_SHARED] = "__shared__ variable",
    [OBJECT_DYNAMIC_SHARED] = "dynamic shared memory",
    [OBJECT_RESERVED_SHARED] = "reserved shared memory",
    [OBJECT_LOCAL] = "local variable",
    [OBJECT_FRAME] = "stack frame",
    [OBJECT_CALL_PARAMETER] = "function parameter",
    [OBJECT_PARAMETER] = "kernel parameter",
};

const char *builder_object(struct finding_builder *builder, const struct object *object) {
    bool is_one_of_a_kind =
        object->kind == OBJECT_DYNAMIC_SHARED || object->kind == OBJECT_RESERVED_SHARED;
    if (object->name)
        return builder_printf(builder, "the %s-byte %s '" VARIABLE_NAME "'", GROUPED(object->size),
                              NOUNS[object->kind], object->name);
    return builder_printf(builder, "%s %s-byte %s",
                          is_one_of_a_kind ? "the block's" : text_article(object->size),
                          GROUPED(object->size), NOUNS[object->kind]);
}

const char *builder_position(struct finding_builder *builder, const struct object *object,
                             int64_t offset, uint64_t size) {
    const char *name = builder_object(builder, object);
    uint64_t at = (uint64_t)offset, beyond = at - object->size;
    if (offset < 0 && -at == size)
        return builder_printf(builder, "just before the start of %s", name);
    if (offset < 0)
        return builder_printf(builder, "%s byte%s before the start of %s", GROUPED(-at),
                              PLURAL(-at), name);
    if (at == object->size)
        return builder_printf(builder, "just past the end of %s", name);
    if (at > object->size)
        return builder_printf(builder, "%s byte%s past the end of %s", GROUPED(beyond),
                              PLURAL(beyond), name);
    if (size > object->size - at)
        return builder_printf(builder, "that runs %s byte%s past the end of %s",
                              GROUPED(beyond + size), PLURAL(beyond + size), name);
    return builder_printf(builder, "at offset %s of %s", GROUPED(at), name);
}

static const char *dimensions(struct finding_builder *builder, const uint32_t sizes[3]) {
    if (sizes[2] != 1)
        return builder_printf(builder, "(%u,%u,%u)", sizes[0], sizes[1], sizes[2]);
    return sizes[1] != 1 ? builder_printf(builder, "(%u,%u)", sizes[0], sizes[1])
                         : builder_printf(builder, "%u", sizes[0]);
}

const char *builder_configuration(struct finding_builder *builder,
                                  const struct launch_summary *launch) {
    const char *shared = launch->dynamic_shared_bytes
                             ? builder_printf(builder, ", %u", launch->dynamic_shared_bytes)
                             : "";
    return builder_printf(builder, "<<<%s, %s%s>>>", dimensions(builder, launch->grid),
                          dimensions(builder, launch->shape), shared);
}

#include "cuda/ordering.h"

static bool is_on_device(const struct object *object) {
    return object && !object_is_host_visible(object);
}

static bool is_pinned(const struct object *object) {
    return object && (object->kind == OBJECT_PINNED || object->kind == OBJECT_REGISTERED);
}

// These follow "API synchronization behavior" in the runtime's reference.
bool copy_outlasts_wait(const struct object *to, const struct object *from) {
    return is_on_device(to) && !from;
}

bool host_waits_for_copy(const struct object *to, const struct object *from, bool is_async) {
    if (is_async)
        return !to || (!from && !is_on_device(to)) || (is_pinned(to) && is_pinned(from));
    return !is_on_device(to) || !is_on_device(from);
}

bool host_waits_for_fill(const struct object *to, bool is_async) {
    return !is_async && !is_on_device(to);
}

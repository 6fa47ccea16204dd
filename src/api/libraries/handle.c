#include "api/libraries/library.h"

static struct map live_handles;

int handle_check(const struct library_handle *handle) {
    return map_get(&live_handles, &handle, sizeof(void *)) ? 0 : library_fail_handle("handle");
}

int library_handle_create(struct library_handle **handle) {
    LIBRARY_TRY(LIBRARY_ANSWER(handle, NEW(struct library_handle)));
    *map_place(&live_handles, handle, sizeof(void *)) = *handle;
    return 0;
}

int library_handle_destroy(struct library_handle *handle) {
    LIBRARY_TRY(handle_check(handle));
    *map_place(&live_handles, &handle, sizeof(void *)) = NULL;
    free(handle);
    return 0;
}

#define DEFINE_SETTING(name, field)                                                           \
    int handle_set_##name(struct library_handle *handle, SETTING_TYPE(field) value) {         \
        return handle_check(handle) ?: (handle->field = value, 0);                            \
    }                                                                                         \
    int handle_get_##name(const struct library_handle *handle, SETTING_TYPE(field) * value) { \
        return handle_check(handle) ?: LIBRARY_ANSWER(value, handle->field);                  \
    }
HANDLE_SETTINGS(DEFINE_SETTING)

int handle_scalar(const struct library_handle *handle, const char *name, const void *pointer,
                  cudaDataType type, struct scalar *scalar) {
    const struct object *object = memory_find((uintptr_t)pointer);
    if (!pointer)
        return library_fail("%s is a null pointer", name);
    if (!element_size(type))
        return library_refuse("with a factor of data type %d", type);
    if (!handle->has_device_scalars && object && !object_is_host_visible(object))
        return library_fail("%s is in device memory, but the pointer mode is that of the host",
                            name);
    *scalar =
        handle->has_device_scalars
            ? (struct scalar){.on_device = vector_at(name, (uintptr_t)pointer, type, 1, 1)}
            : (struct scalar){element_get(
                  type, object ? object->data + ((uintptr_t)pointer - object->base) : pointer)};
    return 0;
}

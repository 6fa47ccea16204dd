#include "api/kernel/launch_attributes.h"

static status check(int id, const CUlaunchAttributeValue *value) {
    if (id <= CU_LAUNCH_ATTRIBUTE_IGNORE || id > CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING)
        return call_fail(cudaErrorInvalidValue, "there is no attribute number %d", id);
    return value ? cudaSuccess : call_fail_null("value");
}

status attributes_get(const struct map *attributes, int id, CUlaunchAttributeValue *value) {
    TRY(check(id, value));
    const CUlaunchAttributeValue *kept = map_get(attributes, &id, sizeof id);
    return ANSWER(value, kept ? *kept : (CUlaunchAttributeValue){0});
}

status attributes_set(struct map *attributes, int id, const CUlaunchAttributeValue *value) {
    TRY(check(id, value));
    void **place = map_place(attributes, &id, sizeof id);
    if (!*place)
        *place = ARENA_NEW(&attributes->keys, CUlaunchAttributeValue);
    memmove(*place, value, sizeof *value);
    return cudaSuccess;
}

status attributes_copy(struct map *attributes, const struct map *source) {
    for (size_t i = 0; attributes != source && i < source->capacity; i++)
        if (source->entries[i].value)
            TRY(attributes_set(attributes, *(const int *)source->entries[i].key,
                               source->entries[i].value));
    return cudaSuccess;
}

#include "api/handle.h"

// Non-canonical, so that no handle equals a host function's address.
static const uintptr_t FIRST_HANDLE = UINT64_C(0x5743000000000000);

struct entry {
    enum handle_kind kind;
    void *target;
};

static VEC(struct entry) entries;

static struct entry *entry_of(const void *handle) {
    uintptr_t index = (uintptr_t)handle - FIRST_HANDLE;
    return index < entries.count ? &entries.items[index] : NULL;
}

void *handle_create(enum handle_kind kind, void *target) {
    vec_push(&entries, (struct entry){kind, target});
    return (void *)(FIRST_HANDLE + entries.count - 1);
}

void *handle_target(enum handle_kind kind, const void *handle) {
    const struct entry *entry = entry_of(handle);
    return entry && entry->kind == kind ? entry->target : NULL;
}

status handle_resolve(enum handle_kind kind, const void *handle, void *target_pointer) {
    static const char *const NOUNS[] = {"stream",  "event", "module",         "kernel",
                                        "context", "array", "mipmapped array"};
    void *target = handle_target(kind, handle);
    memcpy(target_pointer, &target, sizeof target);
    if (target)
        return cudaSuccess;
    const struct entry *entry = entry_of(handle);
    call_fail(cudaErrorInvalidResourceHandle, "the %s %s", NOUNS[kind],
              entry && entry->kind == kind ? "has been destroyed" : "was never created");
    return cudaErrorInvalidResourceHandle;
}

void handle_destroy(const void *handle) {
    struct entry *entry = entry_of(handle);
    if (entry)
        entry->target = NULL;
}

void handle_destroy_all(enum handle_kind kind, void (*destroy)(void *target)) {
    EACH(entry, &entries) {
        if (entry->kind == kind && entry->target) {
            destroy(entry->target);
            entry->target = NULL;
        }
    }
}

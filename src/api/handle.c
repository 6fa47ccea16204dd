#include "api/handle.h"

// Non-canonical, so that no handle equals a host function's address.
static const uintptr_t FIRST_HANDLE = UINT64_C(0x5743000000000000);

static const char *const NOUNS[] = {
    [HANDLE_STREAM] = "stream",
    [HANDLE_EVENT] = "event",
    [HANDLE_LIBRARY] = "module",
    [HANDLE_FUNCTION] = "kernel",
    [HANDLE_CONTEXT] = "context",
    [HANDLE_ARRAY] = "array",
    [HANDLE_MIPMAP] = "mipmapped array",
    [HANDLE_POOL] = "memory pool",
    [HANDLE_PHYSICAL] = "allocation handle",
    [HANDLE_GRAPH] = "graph",
    [HANDLE_NODE] = "node",
    [HANDLE_EXECUTABLE] = "executable graph",
    [HANDLE_CONDITION] = "conditional handle",
    [HANDLE_USER_OBJECT] = "user object",
};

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
    void *target = handle_target(kind, handle);
    memcpy(target_pointer, &target, sizeof target);
    if (target)
        return cudaSuccess;
    const struct entry *entry = entry_of(handle);
    status code = kind >= HANDLE_POOL ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle;
    call_fail(code, "the %s %s", NOUNS[kind],
              entry && entry->kind == kind ? "has been destroyed" : "was never created");
    return code;
}

void handle_destroy(const void *handle) {
    struct entry *entry = entry_of(handle);
    if (entry)
        entry->target = NULL;
}

void handle_destroy_on_device(enum handle_kind kind, int device,
                              bool (*destroy)(void *target, int device)) {
    EACH(entry, &entries)
        if (entry->kind == kind && entry->target && destroy(entry->target, device))
            entry->target = NULL;
}

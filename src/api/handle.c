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

// A place in the table is used again for the same kind, under the next generation's number.
struct entry {
    enum handle_kind kind;
    uint16_t generation;
    void *target;
};

static VEC(struct entry) entries;
static VEC(uint32_t) vacancies[COUNT_OF(NOUNS)];

static uint64_t generation_of(const void *handle) {
    return ((uintptr_t)handle - FIRST_HANDLE) >> 32;
}

// The handle may be of an earlier generation.
static struct entry *entry_of(const void *handle) {
    uint32_t index = (uint32_t)(uintptr_t)handle;
    return index < entries.count && generation_of(handle) <= entries.items[index].generation
               ? &entries.items[index]
               : NULL;
}

static struct entry *live_entry_of(const void *handle) {
    struct entry *entry = entry_of(handle);
    return entry && entry->generation == generation_of(handle) && entry->target ? entry : NULL;
}

void *handle_create(enum handle_kind kind, void *target) {
    size_t index = vacancies[kind].count ? vec_pop(&vacancies[kind]) : entries.count;
    if (index == entries.count)
        vec_push(&entries, (struct entry){kind});
    else
        entries.items[index].generation++;
    entries.items[index].target = target;
    return (void *)(FIRST_HANDLE + ((uint64_t)entries.items[index].generation << 32) + index);
}

void *handle_target(enum handle_kind kind, const void *handle) {
    const struct entry *entry = live_entry_of(handle);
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

static void vacate(struct entry *entry) {
    if (entry->target && entry->generation < UINT16_MAX)
        vec_push(&vacancies[entry->kind], (uint32_t)(entry - entries.items));
    entry->target = NULL;
}

void handle_destroy(const void *handle) {
    struct entry *entry = live_entry_of(handle);
    if (entry)
        vacate(entry);
}

void handle_destroy_on_device(enum handle_kind kind, int device,
                              bool (*destroy)(void *target, int device)) {
    EACH(entry, &entries)
        if (entry->kind == kind && entry->target && destroy(entry->target, device))
            vacate(entry);
}

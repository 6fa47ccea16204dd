#include "cpu/memory/host_ranges.h"

#include "base/old_glibc.h"

#include <errno.h>
#include <search.h>
#include <sys/mman.h>

static void *tree;
static uint32_t doubts = 1;

static int compare(const void *left, const void *right) {
    const struct object *a = left, *b = right;
    if (a->base <= b->base)
        return b->base - a->base < a->size ? 0 : -1;
    return a->base - b->base < b->size ? 0 : 1;
}

void host_ranges_add(struct object *object) {
    if (!tsearch(object, &tree, compare))
        alloc_fail(sizeof *object);
}

void host_ranges_remove(struct object *object) {
    tdelete(object, &tree, compare);
}

struct object *host_ranges_find(uint64_t address, uint64_t size) {
    if (!tree)
        return NULL;
    struct object *const *found = tfind(&(struct object){address, .size = size}, &tree, compare);
    return found ? *found : NULL;
}

static _Thread_local object_list *listed;

static void list_node(const void *node, VISIT visit, int depth) {
    (void)depth;
    if (visit == postorder || visit == leaf)
        vec_push(listed, *(struct object *const *)node);
}

void host_ranges_list(object_list *list) {
    listed = list;
    twalk(tree, list_node);
}

static bool is_mapped(uint64_t address, uint64_t size) {
    uint64_t slack = address % PAGE_BYTES;
    return !msync((void *)(address - slack), size + slack, MS_ASYNC) || errno != ENOMEM;
}

void host_ranges_verify(struct object *object) {
    if (__atomic_load_n(&object->verified, __ATOMIC_ACQUIRE) == doubts)
        return;
    if (!is_mapped(object->base, object->size)) {
        object->is_freed = object->was_unmapped = true;
        object->accessible = 0;
    }
    __atomic_store_n(&object->verified, doubts, __ATOMIC_RELEASE);
}

void memory_doubt_host_ranges(void) {
    doubts++;
}

bool memory_can_register(const void *host, uint64_t size, bool is_read_only) {
    uint64_t address = (uint64_t)host, slack = address % PAGE_BYTES;
    int advice = is_read_only ? MADV_POPULATE_READ : MADV_POPULATE_WRITE;
    if (size > UINT64_MAX - address || !is_mapped(address, size))
        return false;
    // Pinning would fault the pages in too. Linux has had this advice since 5.14.
    bool can_tell = !madvise(NULL, 0, advice);
    return !can_tell || !madvise((void *)(address - slack), size + slack, advice) ||
           errno != EINVAL;
}

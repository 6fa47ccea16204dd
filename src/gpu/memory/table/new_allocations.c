#include "gpu/memory/table/new_allocations.h"

#include "gpu/instrument/layout.h"
#include "gpu/memory/own_memory.h"

struct copy {
    const struct gpu_context *context;
    struct new_allocations *list;
    uint64_t device_address;
};

static VEC(struct copy) copies;
static uint32_t count;

uint64_t new_allocations_address(struct gpu_context *context) {
    for (size_t i = copies.count; i--;) {
        if (copies.items[i].context == context)
            return copies.items[i].device_address;
        if (copies.items[i].context->is_gone)
            copies.items[i] = vec_pop(&copies);
    }
    struct copy copy = {context};
    if (!(copy.list = own_host_memory(context, sizeof *copy.list, &copy.device_address)))
        return 0;
    copy.list->count = count;
    vec_push(&copies, copy);
    return copy.device_address;
}

void new_allocations_add(uint64_t base, uint64_t end) {
    EACH(copy, &copies) {
        copy->list->entries[count % MAX_NEW_ALLOCATIONS] = (struct table_entry){base, end};
        __atomic_store_n(&copy->list->count, count + 1, __ATOMIC_RELEASE);
    }
    count++;
}

uint32_t new_allocations_count(void) {
    return count;
}

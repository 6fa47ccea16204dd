#include "check/host_memory/variables.h"

#include "check/finding_builder.h"

// A loop over the parts of an array makes a new range each time.
enum { MOST_FROM_ONE_LINE = 256, LARGEST_STACK = 1 << 30 };

static bool is_new(const struct host_stack *stack, uint64_t place, uint64_t size) {
    static struct map seen, counts;
    uint64_t key[] = {(uintptr_t)stack, place, size};
    uintptr_t *count = (uintptr_t *)map_place(&counts, &stack, sizeof(void *));
    if (*count == MOST_FROM_ONE_LINE || map_get(&seen, key, sizeof key))
        return false;
    ++*count;
    *map_place(&seen, key, sizeof key) = &seen;
    return true;
}

void variables_check_range(const struct host_range *range) {
    uint64_t depth = range->address - (uint64_t)__builtin_frame_address(0);
    struct host_frame place = host_locate((const void *)range->address);
    struct host_place where = {0, (int64_t)place.address};
    if (range->size < 2 || (!place.module && depth >= LARGEST_STACK) ||
        !is_new(host_range_stack(range), place.module ? range->address : depth, range->size))
        return;
    if (!place.module) {
        place = host_frame_holding(range->address, &where.data);
        where.code = place.address;
    }
    struct finding_builder builder;
    if (!place.module || !builder_begin_notice(&builder, MESSAGE_HOST_RANGE, NULL))
        return;
    builder.message.text = place.module;
    builder.message.detail = range->role;
    builder.message.place = where;
    builder.message.finding.facts =
        (struct finding_facts){range->address, range->size, .call = range->function};
    builder_add_host(&builder, "call", "called", host_range_stack(range))->is_culprit = true;
    builder_send(&builder);
}

#include "check/libraries/libraries.h"

#include "check/checks.h"
#include "finding/finding.h"
#include "finding/settings.h"

#include <errno.h>

__attribute__((visibility("default"))) struct watched_calls *WATCHED_CALLS;
const struct memory_keeper *memory_keeper;

void libraries_enter(void); // enter.S

void libraries_look_at(struct watched_call *call, const uint64_t *in_registers,
                       const uint64_t *on_stack) {
    int program_errno = errno;
    if (starts_with(call->name, TORCH_REPORT_MEMORY))
        torch_note_block(in_registers[0], (int64_t)in_registers[1]);
    else if (!strcmp(call->name, TORCH_START_CUDA))
        torch_wrap_allocator(call->library);
    else if (starts_with(call->name, "cupti"))
        memory_keeper->before_profiling();
    else if (!blas_check_call(call, (struct watched_arguments){in_registers, on_stack}))
        call->target = call->real;
    errno = program_errno;
}

void libraries_watch(const struct memory_keeper *keeper) {
    if (!WATCHED_CALLS || WATCHED_CALLS->watcher || !(settings_get()->checks & ~CHECK_BIT(API)))
        return;
    memory_keeper = keeper;
    WATCHED_CALLS->watcher = (void *)libraries_enter;
    for (struct watched_call *call = WATCHED_CALLS->first; call; call = call->next) {
        call->target = (void *)libraries_enter;
        if (keeper->is_loaded_late && !strcmp(call->name, TORCH_START_CUDA))
            torch_wrap_allocator(call->library);
    }
}

uint64_t pools_time_of_work(void) {
    return regions_time + (memory_keeper && memory_keeper->is_capturing());
}

void pools_note_change(struct range range) {
    if (memory_keeper->note_change)
        memory_keeper->note_change(range);
}

struct region *pools_add_region(struct object object) {
    const struct region_pool *pool = pool_at(object.base);
    if (!pool || !object.size || object.size > pool->range.end - object.base)
        return NULL;
    struct region region = {object, object.size, .is_captured = memory_keeper->is_capturing()};
    bool changes_pool = region.is_captured && !pool->is_captured;
    pools_free((struct range){object.base, object.base + object.size}, NULL);
    struct region *added = regions_add(region);
    if (changes_pool)
        pools_note_change(pool->range);
    return added;
}

void pools_free(struct range range, const struct host_stack *stack) {
    pools_note_change(regions_free(range, stack));
}

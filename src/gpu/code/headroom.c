#include "gpu/code/headroom.h"

#include "check/finding_builder.h"
#include "gpu/memory/own_memory.h"

enum { MAX_STACK_BYTES = 500 << 10, STACK_ALIGNMENT = 16, HEAP_QUARANTINE_BYTES = 4 << 20 };
// The parts of the device's free memory that each may take.
enum { STACK_SHARE = 4, HEAP_SHARE = 16 };

static void widen(struct widened_limit *widened, CUlimit limit, size_t asked, size_t wanted) {
    *widened = (struct widened_limit){asked, asked};
    if (wanted > asked)
        driver.cuCtxSetLimit(limit, wanted);
    driver.cuCtxGetLimit(&widened->given, limit);
}

// A header doubles what the smallest blocks take. The program is still held to what it asked for.
static bool widen_heap(struct gpu_context *context) {
    struct headroom *headroom = &context->headroom;
    size_t asked = 0;
    driver.cuCtxGetLimit(&asked, CU_LIMIT_MALLOC_HEAP_SIZE);
    widen(&headroom->heap, CU_LIMIT_MALLOC_HEAP_SIZE, asked,
          asked + MIN(asked + HEAP_QUARANTINE_BYTES, context_free_bytes() / HEAP_SHARE));
    return context_copy(context, headroom->heap_state + offsetof(struct heap_state, room),
                        (uint64_t)&asked, sizeof asked);
}

// The driver sets the stack aside for every thread that could be resident.
static void widen_stack(struct gpu_context *context, unsigned factor) {
    size_t now = 0, spare = context_free_bytes() / STACK_SHARE / MAX(context->resident_threads, 1);
    driver.cuCtxGetLimit(&now, CU_LIMIT_STACK_SIZE);
    size_t asked = headroom_as_asked(context, CU_LIMIT_STACK_SIZE, now),
           wanted = MIN(asked * factor, MAX_STACK_BYTES);
    widen(&context->headroom.stack, CU_LIMIT_STACK_SIZE, asked,
          MIN(wanted, now + spare / STACK_ALIGNMENT * STACK_ALIGNMENT));
    context->headroom.stack_factor = factor;
    if (context->headroom.stack.given < wanted)
        notice(MESSAGE_NOTE,
               "the device has too little memory for the larger stack that checked "
               "calls need, so deep recursion may fail; if it does, use --engine cpu");
}

bool headroom_provide(struct gpu_context *context, const struct checked_code *code) {
    struct headroom *headroom = &context->headroom;
    headroom->heap_state =
        headroom->heap_state ?: own_device_memory(context, sizeof(struct heap_state));
    if (code->stack_factor > headroom->stack_factor)
        widen_stack(context, code->stack_factor);
    return headroom->heap_state &&
           (!code->uses_heap || headroom->heap.given || widen_heap(context));
}

static struct widened_limit *record_of(struct gpu_context *context, CUlimit limit) {
    return limit == CU_LIMIT_MALLOC_HEAP_SIZE ? &context->headroom.heap
           : limit == CU_LIMIT_STACK_SIZE     ? &context->headroom.stack
                                              : NULL;
}

size_t headroom_as_asked(struct gpu_context *context, CUlimit limit, size_t value) {
    const struct widened_limit *widened = record_of(context, limit);
    return widened && widened->given == value ? widened->asked : value;
}

void headroom_note_set(struct gpu_context *context, CUlimit limit) {
    if (record_of(context, limit))
        *record_of(context, limit) = (struct widened_limit){0};
    if (limit == CU_LIMIT_STACK_SIZE)
        context->headroom.stack_factor = 0;
}

uint64_t headroom_spare_bytes(const struct gpu_context *context) {
    const struct widened_limit *stack = &context->headroom.stack;
    return (stack->given - stack->asked) * (uint64_t)context->resident_threads;
}

bool headroom_give_back(struct gpu_context *context) {
    engine_lock();
    bool has_any = headroom_spare_bytes(context) && context_enter(context);
    if (has_any) {
        driver.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, context->headroom.stack.asked);
        headroom_note_set(context, CU_LIMIT_STACK_SIZE);
        context_leave();
    }
    engine_unlock();
    return has_any;
}

// Frames, calls and returns.
#include "cpu/exec/warp.h"

// Far more than a GPU's default stack of 1 KiB holds, and little enough to stop runaway recursion.
enum { USUAL_CALL_DEPTH = 4096, MAX_STACK_BYTES = 1 << 20 };

// A GPU's stack has 512 KiB at most, and a call takes at least its return address.
static uint64_t deepest_call(const struct launch *launch) {
    return MAX(USUAL_CALL_DEPTH, MIN(launch->stack_limit, 512 << 10) / sizeof(uint64_t));
}

// Counting each object also keeps a stack from using up the local window's slots.
static uint32_t stack_cost(const struct program *program) {
    return program->local_bytes + (uint32_t)program->locals.count;
}

INLINE struct frame **pool_for(struct worker *worker, const struct program *program) {
    while (UNLIKELY(worker->frame_pools.count <= program->id))
        vec_push(&worker->frame_pools, NULL);
    return &worker->frame_pools.items[program->id];
}

static __attribute__((noinline)) struct frame *frame_allocate(const struct program *program) {
    struct frame *frame = xaligned(sizeof *frame + program->frame_bytes);
    frame->program = program;
    EACH(constant, &program->constants)
        EACH_LANE(lane)
            row_write(frame->rows + constant->offset, constant->width, lane, constant->value);
    return frame;
}

// Fresh addresses for each call are what tells a dangling pointer from a live one. Once they have
// gone round, those of the callers must be stepped over.
static uint32_t take_slots(struct warp *warp, const struct frame *caller, uint32_t count) {
    for (bool is_free = false; !is_free;) {
        if (warp->next_slot + count > SLOT_COUNT(LOCAL)) {
            warp->next_slot = 0;
            warp->slots_have_wrapped = true;
        }
        is_free = true;
        for (const struct frame *frame = caller;
             frame && count && warp->slots_have_wrapped && is_free; frame = frame->caller) {
            uint32_t end = frame->first_slot + (uint32_t)frame->program->locals.count;
            is_free = warp->next_slot >= end || warp->next_slot + count <= frame->first_slot;
            warp->next_slot = is_free ? warp->next_slot : end;
        }
    }
    warp->next_slot += count;
    return warp->next_slot - count;
}

struct frame *frame_create(struct warp *warp, const struct program *program, struct frame *caller,
                           uint32_t lanes) {
    struct frame **pool = pool_for(warp->block->worker, program), *frame = *pool;
    if (frame)
        *pool = frame->caller;
    else
        frame = frame_allocate(program);
    frame->caller = caller;
    frame->call_site = NULL;
    frame->lanes = lanes;
    frame->machine_stack_bytes = 0;
    frame->depth = caller ? caller->depth + 1 : 0;
    frame->stack_bytes = (caller ? caller->stack_bytes : 0) + stack_cost(program);
    frame->first_slot = program->locals.count
                            ? take_slots(warp, caller, (uint32_t)program->locals.count)
                            : warp->next_slot;
    NOTIFY(warp->launch, on_frame_begin, warp, frame);
    return frame;
}

void frame_leave(struct warp *warp, struct frame *frame, uint32_t lanes) {
    if ((frame->lanes &= ~lanes))
        return;
    struct frame **pool = pool_for(warp->block->worker, frame->program);
    frame->caller = *pool;
    *pool = frame;
}

static void copy_rows(const struct row_copy *copy) {
    const uint32_t *from = (const uint32_t *)(copy->from->rows + copy->from_offset);
    uint32_t *to = (uint32_t *)(copy->to->rows + copy->to_offset);
    if (copy->lanes == copy->to->lanes)
        memcpy(to, from, copy->size);
    else
        for (uint32_t word = 0; word < copy->size / 4; word += WARP_SIZE)
            EACH_BIT(lane, copy->lanes)
                to[word + lane] = from[word + lane];
    if (copy->warp->is_traced)
        NOTIFY(copy->warp->launch, on_row_copy, copy);
}

static void copy_spans(struct row_copy copy, const struct row_span *from, const struct row_span *to,
                       uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        copy.from_offset = from[i].offset;
        copy.to_offset = to[i].offset;
        copy.size = MIN(from[i].size, to[i].size);
        copy_rows(&copy);
    }
}

// The driver makes room for all calls but recursive ones. The run goes on, since ours has room.
static void count_machine_stack(struct warp *warp, struct frame *frame,
                                const struct module_function *callee) {
    const struct kernel *kernel = warp->launch->kernel;
    uint64_t before = frame->caller->machine_stack_bytes,
             limit = MAX(warp->launch->stack_limit,
                         kernel->module->functions[kernel->function->index].stack_bytes);
    frame->machine_stack_bytes = (uint32_t)before + callee->frame_bytes;
    if (LIKELY(frame->machine_stack_bytes <= limit) || before > limit || !warp->launch->stack_limit)
        return;
    const struct frame *outer = frame->caller;
    while (outer && outer->program != frame->program)
        outer = outer->caller;
    if (outer)
        warp_fault(warp, frame->call,
                   (struct fault){FAULT_STACK_LIMIT, .lanes = frame->lanes, .address = limit,
                                  .size = frame->depth});
}

// Parks the lanes at the start of the callee, or returns false if they cannot make the call.
static bool enter(const struct op *op, struct warp *warp, struct module_function *callee,
                  uint32_t lanes) {
    const struct program *program = module_program(callee);
    if (warp->frame->depth == deepest_call(warp->launch) ||
        warp->frame->stack_bytes + stack_cost(program) > MAX_STACK_BYTES) {
        warp_fault(
            warp, op,
            (struct fault){FAULT_STACK_OVERFLOW, .lanes = lanes, .size = warp->frame->depth + 1});
        return false;
    }
    struct frame *frame = frame_create(warp, program, warp->frame, lanes);
    frame->call = op;
    count_machine_stack(warp, frame, callee);
    copy_spans((struct row_copy){warp, warp->frame, frame, .lanes = lanes}, op->call->arguments,
               program->signature.arguments,
               MIN(op->call->argument_count, program->signature.argument_count));
    warp_park(warp, (struct path){program->ops.items, frame, lanes, PATH_READY, 0});
    return true;
}

static uint32_t call_through_pointers(const struct op *op, struct warp *warp) {
    uint32_t failed = 0;
    for (uint32_t left = warp->mask, lanes; left; left &= ~lanes) {
        uint64_t address = op_source(op, warp->rows, 0, first_lane(left));
        lanes = 0;
        EACH_BIT(lane, left)
            lanes |= op_source(op, warp->rows, 0, lane) == address ? lane_bit(lane) : 0;
        struct module_function *callee = module_function_at(address);
        bool is_callable = callee && !callee->function->is_kernel;
        if (!is_callable)
            warp_fault(warp, op,
                       (struct fault){FAULT_BAD_CALL, .lanes = lanes, .address = address});
        if (!is_callable || !enter(op, warp, callee, lanes))
            failed |= lanes;
    }
    return failed;
}

const struct op *exec_call(const struct op *op, struct warp *warp) {
    const struct ptx_function *callee = op->call->callee;
    if (!callee)
        warp->mask = call_through_pointers(op, warp);
    else if (enter(op, warp, &warp->frame->program->module->functions[callee->index], warp->mask))
        warp->mask = 0;
    if (!warp->mask)
        return warp_resume(warp);
    launch_fail(warp->launch, LAUNCH_TRAPPED);
    return exec_exit(op, warp);
}

const struct op *exec_return(const struct op *op, struct warp *warp) {
    struct frame *frame = warp->frame, *caller = frame->caller;
    if (!caller)
        return exec_exit(op, warp);
    const struct program *program = frame->program;
    const struct op *call = frame->call;
    copy_spans((struct row_copy){warp, frame, caller, .lanes = warp->mask},
               program->signature.results, call->call->results,
               MIN(call->call->result_count, program->signature.result_count));
    if (program->local_bytes)
        warp->returned[warp->returned_count++ % RETURNED_FRAMES_KEPT] =
            (struct returned_frame){program, frame->first_slot};
    frame_leave(warp, frame, warp->mask);
    warp->frame = caller;
    return warp_wait(warp, call + 1, PATH_READY);
}

#include "debug/calls/trial.h"

#include "cpu/exec/warp.h"
#include "debug/protocol.h"
#include "debug/stops.h"

enum { MAX_INSTRUCTIONS = 100 * 1000 * 1000, TEMPORARY_ALIGNMENT = 16 };

struct overwritten {
    uint8_t *place;
    struct bytes old;
};

static struct {
    const struct launch *launch;
    const char *problem;
    uint64_t instructions;
    bool has_returned;
    struct arena arena;
    VEC(struct overwritten) undo;
} run;

static void before_access(const struct access *access) {
    if (!(access->effects & EFFECT_WRITE) || !object_is_global(access->object))
        return;
    EACH_BIT(lane, access->lanes) {
        uint8_t *place = access->data + access->offsets[lane];
        vec_push(&run.undo,
                 (struct overwritten){place,
                                      {arena_copy(&run.arena, place, access->size), access->size}});
    }
}

static void on_fault(const struct fault *fault) {
    if (!run.problem && fault->kind != FAULT_STACK_LIMIT)
        run.problem = fault->kind == FAULT_ASSERT       ? "it fails an assertion"
                      : fault->kind < FAULT_STACK_LIMIT ? "it makes an invalid access"
                                                        : "it faults";
}

static void on_output(struct block *block, const char *text, size_t length, bool is_error) {
    (void)block;
    if (!is_error)
        tell_user("the call prints: %.*s", (int)(length - (length && text[length - 1] == '\n')),
                  text);
}

static const struct observer OBSERVER = {.on_fault = on_fault, .on_output = on_output};

static bool needs_other_threads(const struct ptx_insn *insn) {
    enum ptx_unit unit = ptx_ops[insn->row].unit;
    return unit == UNIT_WARP || unit == UNIT_BLOCK || unit == UNIT_MATRIX || unit == UNIT_ASYNC ||
           unit == UNIT_BULK || insn->row == OP_CLUSTER_ARRIVE || insn->row == OP_CLUSTER_WAIT;
}

const struct op *trial_before_instruction(const struct op *op, struct warp *warp) {
    if (warp->launch != run.launch)
        return op + 1;
    if (!run.problem)
        run.problem = ++run.instructions > MAX_INSTRUCTIONS
                          ? "it has not returned after 100 million instructions"
                      : needs_other_threads(op->insn) ? "it works together with other threads"
                      : calls_runtime(op->insn)       ? "it uses the device's heap or runtime"
                                                      : NULL;
    return run.problem ? exec_exit(op, warp) : op + 1;
}

static const struct op *exec_end(const struct op *op, struct warp *warp) {
    run.has_returned = true;
    return warp_wait(warp, op, PATH_ASLEEP);
}

static struct frame *copy_frames(const struct frame *frame, uint32_t lanes) {
    struct frame *innermost = NULL;
    for (struct frame **link = &innermost; frame; frame = frame->caller) {
        size_t size = sizeof *frame + frame->program->frame_bytes;
        struct frame *copy = *link = memcpy(xaligned(size), frame, size);
        copy->lanes = lanes;
        copy->call_site = NULL;
        link = &copy->caller;
    }
    return innermost;
}

// Far from the slots of the thread's own frames.
static uint32_t first_slot_for(const struct trial *trial) {
    return (uint32_t)((trial->thread.warp->next_slot + SLOT_COUNT(LOCAL) / 4) %
                      (SLOT_COUNT(LOCAL) / 2));
}

uint64_t trial_address_of(const struct trial *trial, size_t temporary) {
    return SLOT_ADDRESS(first_slot_for(trial) + temporary, LOCAL);
}

static struct row_span take_rows(struct program *program, size_t size) {
    struct row_span span = {program->frame_bytes, (uint32_t)round_up(size, 4) * WARP_SIZE};
    program->frame_bytes += (uint32_t)round_up(size, TEMPORARY_ALIGNMENT) * WARP_SIZE;
    return span;
}

// A function that holds the temporaries, and does nothing but make the call.
static void plan_caller(const struct trial *trial, struct program *program, struct call *call) {
    const struct ptx_function *callee = trial->callee->function;
    EACH(temporary, &trial->temporaries)
        vec_push(&program->locals,
                 (struct object){.kind = OBJECT_LOCAL,
                                 .offset = take_rows(program, temporary->size).offset / WARP_SIZE,
                                 .size = temporary->size,
                                 .accessible = temporary->size});
    program->local_bytes = program->frame_bytes / WARP_SIZE;
    *call = (struct call){
        callee, ARENA_ARRAY(&run.arena, struct row_span, callee->parameters.count),
        ARENA_NEW(&run.arena, struct row_span), (uint32_t)callee->parameters.count, 1};
    for (size_t i = 0; i < call->argument_count; i++)
        call->arguments[i] = take_rows(program, trial->arguments[i].size);
    call->results[0] = take_rows(program, trial->result.size);
}

static void transfer(struct frame *frame, uint64_t offset, unsigned lane, struct bytes bytes,
                     bool is_inward) {
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t *byte = &frame->rows[offset + local_byte(i, lane)];
        *(is_inward ? byte : &bytes.data[i]) = is_inward ? bytes.data[i] : *byte;
    }
}

static void call_in(struct warp *warp, const struct trial *trial) {
    unsigned lane = trial->thread.lane;
    struct frame *stopped = copy_frames(live_threads_position(trial->thread).frame, warp->live);
    struct program program = {.module = trial->callee->module, .function = trial->callee->function};
    struct call call;
    plan_caller(trial, &program, &call);
    const struct op ops[] = {{exec_call, .call = &call}, {exec_end}};
    warp->next_slot = first_slot_for(trial);
    struct frame *frame = frame_create(warp, &program, stopped, warp->live);
    frame->call = ops;
    EACH(local, &program.locals)
        transfer(frame, local->offset * WARP_SIZE, lane,
                 trial->temporaries.items[local - program.locals.items], true);
    for (size_t i = 0; i < call.argument_count; i++)
        transfer(frame, call.arguments[i].offset, lane, trial->arguments[i], true);
    warp_park(warp, (struct path){ops, frame, warp->live, PATH_READY, 0});
    while (warp->path_count && !run.has_returned) {
        warp->paths[0].state = PATH_READY;
        warp_run(warp);
    }
    if (run.has_returned)
        transfer(frame, call.results[0].offset, lane, trial->result, false);
    warp_abandon(warp);
    vec_deinit(&program.locals);
}

// A block with only that thread, in a cluster of its own.
static struct warp *isolate(struct thread thread, struct block *block) {
    struct launch *launch = block->launch;
    const struct block *real = thread.warp->block;
    block->number = real->number;
    memcpy(block->index, real->index, sizeof block->index);
    block->rank = real->rank;
    block->clock = real->clock;
    block->live_warps = 1;
    block->first = block;
    for (size_t rank = 0; rank < launch->cluster_size; rank++)
        block->peers[rank] = block;
    block->shared = memcpy(xaligned(launch->shared_bytes), real->shared, launch->shared_bytes);
    struct warp *warp = &block->warps[thread.warp->index];
    *warp = (struct warp){.block = block,
                          .launch = launch,
                          .index = thread.warp->index,
                          .live = lane_bit(thread.lane),
                          .has_started = true,
                          .budget = WARP_BUDGET};
    return warp;
}

static void drop_frames(struct worker *worker) {
    EACH(pool, &worker->frame_pools) {
        for (struct frame *frame = *pool, *next; frame; frame = next) {
            next = frame->caller;
            free(frame);
        }
    }
    vec_deinit(&worker->frame_pools);
}

const char *trial_run(struct trial *trial) {
    struct launch launch = *trial->thread.warp->launch;
    // The sites that the engine makes belong to this kernel, and go with it.
    struct kernel kernel = *launch.kernel;
    kernel.site_index = (struct map){0};
    kernel.sites = (__typeof__(kernel.sites)){0};
    kernel.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    launch.kernel = &kernel;
    launch.observers[0] = &OBSERVER;
    launch.takes_scattered_reads = false;
    launch.before_access[0] = before_access;
    launch.observers[1] = NULL;
    launch.before_access[1] = launch.after_access[0] = NULL;
    struct worker worker = {0};
    struct block *block = xaligned(sizeof *block);
    block->launch = &launch;
    block->worker = &worker;
    run = (__typeof__(run)){&launch};
    call_in(isolate(trial->thread, block), trial);
    while (run.undo.count) {
        struct overwritten last = vec_pop(&run.undo);
        memcpy(last.place, last.old.data, last.old.size);
    }
    run.launch = NULL;
    vec_deinit(&run.undo);
    arena_deinit(&run.arena);
    drop_frames(&worker);
    free(block->shared);
    free(block);
    map_deinit(&kernel.site_index);
    vec_deinit(&kernel.sites);
    return run.problem ?: run.has_returned ? NULL : "it ends the thread";
}

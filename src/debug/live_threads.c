#include "debug/live_threads.h"

#include "cpu/exec/warp.h"
#include "debug/loaded_twins.h"
#include "debug/stop_requests.h"

struct live_threads live_threads;

void live_threads_add(struct block *block) {
    vec_push(&live_threads.blocks, block);
}

void live_threads_remove(const struct block *block) {
    EACH(each, &live_threads.blocks)
        if (*each == block)
            *each = vec_pop(&live_threads.blocks);
    if (live_threads.warp && live_threads.warp->block == block)
        live_threads.warp = NULL;
}

struct thread live_threads_find(uint64_t block, uint64_t thread) {
    EACH(each, &live_threads.blocks) {
        if ((*each)->launch != live_threads.launch || (*each)->number != block ||
            thread >= live_threads.launch->thread_count)
            continue;
        struct thread found = {&(*each)->warps[thread / WARP_SIZE], thread % WARP_SIZE};
        if (live_threads_position(found).frame)
            return found;
    }
    return (struct thread){0};
}

static struct position position_of_path(const struct path *path) {
    const struct program *program = path->frame->program;
    const struct op *op = path->op;
    for (size_t hops = 0;
         hops < program->ops.count && (op->run == exec_jump || op->run == exec_loop); hops++)
        op = op->target;
    size_t index = instruction_index(program, op);
    bool is_ahead = op->run == exec_pause || op->run == program_probes->before_instruction;
    return (struct position){path->frame, index, is_ahead, path->state};
}

static struct position exact_position(struct thread thread) {
    const struct warp *warp = thread.warp;
    if (!warp || !warp->has_started || !(warp->live & lane_bit(thread.lane)))
        return (struct position){0};
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->lanes & lane_bit(thread.lane))
            return position_of_path(path);
    return (struct position){warp == live_threads.warp ? live_threads.frame : NULL,
                             live_threads.index};
}

bool is_hidden(const struct frame *frame) {
    const struct outline *outline = outline_of(frame->program);
    return frame->caller && outline->is_intrinsic &&
           !stop_requests_break_within(outline->address, outline->stubs.count * STUB_BYTES);
}

const struct frame *frame_as_called(const struct frame *frame) {
    while (frame->caller && is_hidden(frame->caller))
        frame = frame->caller;
    return frame;
}

struct position live_threads_position(struct thread thread) {
    struct position position = exact_position(thread);
    for (struct frame *frame; (frame = position.frame) && is_hidden(frame);)
        position =
            (struct position){frame->caller, instruction_index(frame->caller->program, frame->call),
                              false, position.state};
    return position;
}

static uint64_t linear(const uint32_t index[3], const uint32_t sizes[3]) {
    return ((uint64_t)index[2] * sizes[1] + index[1]) * sizes[0] + index[0];
}

struct thread_id id_of_site(const struct finding_site *site) {
    return (struct thread_id){linear(site->block, live_threads.launch->grid),
                              linear(site->thread, live_threads.launch->shape)};
}

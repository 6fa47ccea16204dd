#include "debug/history/lines.h"

#include "debug/loaded_twins.h"

// A call that is under way, which may be inlined.
struct level {
    struct stub line;
    struct find line_start, last_instruction;
};

static VEC(struct level) levels;
static VEC(size_t) level_by_depth; // of each frame's latest instruction
static struct find latest;

void lines_begin(void) {
    levels.count = level_by_depth.count = 0;
    latest = (struct find){0};
}

static size_t count_inlined_calls(const struct program *program, uint32_t stub, size_t index) {
    const struct outline *outline = outline_of(program);
    size_t count = 0;
    EACH(call, &outline->calls)
        count += stub >= call->first_stub && stub < call->end_stub;
    if (!outline->subprogram)
        return count;
    source_stack stack = {0};
    source_frames(&program->module->source, program->function,
                  &program->function->insns.items[index], &stack);
    count = stack.count - 1;
    vec_deinit(&stack);
    return count;
}

static size_t inlined_calls_at(const struct program *program, uint32_t stub, size_t index) {
    static struct map known; // one more than the count
    uint64_t address = stub_address(outline_of(program), stub);
    void **place = map_place(&known, &address, sizeof address);
    *place = *place ?: (void *)(count_inlined_calls(program, stub, index) + 1);
    return (size_t)*place - 1;
}

// Deeper calls are over.
static struct level *enter(size_t level) {
    while (levels.count <= level)
        vec_push(&levels, (struct level){0});
    levels.count = level + 1;
    return vec_last(&levels);
}

void lines_follow(struct thread thread) {
    const struct frame *frame = live_threads.frame;
    const struct outline *outline = outline_of(frame->program);
    size_t index = live_threads.index;
    while (level_by_depth.count <= frame->depth)
        vec_push(&level_by_depth, level_by_depth.count ? *vec_last(&level_by_depth) : 0);
    size_t base = frame->depth ? level_by_depth.items[frame_as_called(frame)->depth - 1] + 1 : 0;
    struct find here = {FOUND_PLACE, moment_at(history.time, thread.lane), id_of(thread)};
    for (uint32_t i = outline->first_arrival[index]; i < outline->first_arrival[index + 1]; i++) {
        uint32_t stub = outline->arrivals.items[i];
        struct stub line = outline->stubs.items[stub];
        struct level *level = enter(base + inlined_calls_at(frame->program, stub, index));
        here.stub = stub_address(outline, stub);
        level->last_instruction = here;
        if (!level->line_start.kind ||
            (line.line && (line.line != level->line.line || line.file != level->line.file)))
            *level = (struct level){line, latest = here, here};
    }
    level_by_depth.items[frame->depth] =
        base + inlined_calls_at(frame->program, outline->stub_of[index], index);
    here.stub = 0;
    enter(level_by_depth.items[frame->depth])->last_instruction = here;
}

struct find lines_latest(void) {
    return latest;
}

struct find lines_latest_within(size_t level) {
    for (size_t each = MIN(level + 1, levels.count); each--;)
        if (levels.items[each].line_start.kind)
            return levels.items[each].line_start;
    return (struct find){0};
}

struct find lines_call_of(size_t level) {
    for (size_t each = MIN(level, levels.count); each--;)
        if (levels.items[each].last_instruction.kind)
            return levels.items[each].last_instruction;
    return (struct find){0};
}

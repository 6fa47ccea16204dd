// What the debugger does at the engine's events, in a launch or in a copy of its past.
#include "cpu/exec/floats.h"
#include "cpu/scalar/scalar.h"
#include "debug/history/travel.h"
#include "debug/history/writers.h"
#include "debug/show.h"
#include "debug/stops.h"
#include "debug/watches.h"

static void on_block_begin(struct block *block) {
    bool is_alone = true;
    EACH(each, &live_threads.blocks)
        is_alone &= (*each)->launch != block->launch;
    travel_begin_block(block, is_alone);
    live_threads_add(block);
}

static void on_block_end(struct block *block) {
    show_forget_block(block);
    live_threads_remove(block);
}

// Frames are reused, and what a variable holds before it is written must not depend on that.
static void on_frame_begin(struct warp *warp, struct frame *frame) {
    (void)warp;
    const struct program *program = frame->program;
    memset(frame->rows, 0, (size_t)program->local_bytes * WARP_SIZE);
    for (size_t i = 0; program->registers && i < program->function->registers.count; i++) {
        struct register_row row = program->registers[i];
        memset(frame->rows + row.offset, 0, row.width ? row.width * WARP_SIZE : sizeof(uint32_t));
    }
}

static void before_access(const struct access *access) {
    if (access->effects & EFFECT_WRITE)
        history_before_write(access);
    if (travel_is_searching())
        search_before_access(access);
}

static void after_access(const struct access *access) {
    if (!history.is_past && (access->effects & EFFECT_WRITE) && object_is_global(access->object))
        writers_note_access(access);
    if (travel_is_searching())
        search_after_access(access);
    else if (stop_requests.watches.count && travel_is_shown())
        watches_after_access(access);
}

// Each place stops once in a launch, though it stops again when the launch passes it again.
static void on_invalid(struct warp *warp, const struct op *op, uint32_t lanes) {
    static struct map first_births;
    if (!stop_requests.settings.breaks_on_nan || !ptx_is_float(op->insn->types[0]) ||
        !travel_is_shown())
        return;
    uint32_t own = focus.thread.warp == warp ? lanes & lane_bit(focus.thread.lane) : 0;
    struct thread thread = {warp, first_lane(own ?: lanes)};
    uint64_t stub = show_stub_of(thread);
    struct birth {
        uint64_t launch, time;
    } **place = (struct birth **)map_place(&first_births, &stub, sizeof stub),
      *first = *place = *place ?: ARENA_NEW(&first_births.keys, struct birth);
    if (first->launch == warp->launch->serial && first->time < history.time)
        return;
    *first = (struct birth){warp->launch->serial, history.time};
    struct text operands = {0};
    enum ptx_type type = op->insn->types[0];
    for (unsigned i = 0; i < op->source_count && ptx_element_type(type) == type; i++)
        text_printf(&operands, "%s%g", i ? i + 1 < op->source_count ? ", " : " and " : " of ",
                    float_decode(type, op_source(op, warp->rows, i, thread.lane) &
                                           low_bits(ptx_bits(type))));
    tell_user("a NaN is born here, from the %.*s%s", (int)strcspn(op->insn->text, ". \t"),
              op->insn->text, text_string(&operands));
    text_deinit(&operands);
    show_stop(thread, STOP_FINDING);
}

const struct observer stop_observer = {
    .on_block_begin = on_block_begin,
    .on_block_end = on_block_end,
    .on_frame_begin = on_frame_begin,
    .before_access = before_access,
    .after_access = after_access,
    .on_invalid = on_invalid,
};

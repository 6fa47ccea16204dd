#include "debug/stops.h"

#include "cpu/exec/warp.h"
#include "debug/calls/trial.h"
#include "debug/history/travel.h"
#include "debug/show.h"
#include "debug/stop_requests.h"
#include "debug/twin/language/language.h"
#include "debug/watched_locals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { INSTRUCTIONS_PER_POLL = 1 << 14 };

static bool is_entry_awaited, polls_for_interrupts;

void stops_begin_launch(bool stops_at_entry, bool takes_interrupts) {
    is_entry_awaited = stops_at_entry;
    polls_for_interrupts = takes_interrupts;
}

static bool has_focus(const struct warp *warp) {
    return focus.thread.warp == warp && (warp->mask & lane_bit(focus.thread.lane));
}

static void read_result(const struct frame *frame, struct row_span span, uint8_t *bytes,
                        size_t room) {
    for (size_t i = 0; i < MIN(span.size / WARP_SIZE, room); i++)
        bytes[i] = frame->rows[span.offset + local_byte(i, focus.thread.lane)];
}

// Puts the result wherever the host's calling convention might, which is where `finish` looks.
static struct landing result_registers(const struct frame *caller) {
    const struct call *call = focus.call->call;
    bool is_aggregate =
        is_shown_as_aggregate(dwarf_plain_type(outline_of(focus.program)->subprogram));
    uint64_t words[2] = {0};
    if (call->result_count && is_aggregate) {
        read_result(caller, call->results[0], view_alias(words[0] = RESULT_ADDRESS), SIZE_MAX);
    } else if (call->result_count || (is_aggregate && call->argument_count)) {
        // A class that cannot be copied as bytes is built behind a hidden first argument.
        read_result(caller, call->result_count ? call->results[0] : call->arguments[0],
                    (uint8_t *)words, sizeof words);
    }
    return (struct landing){.rax = words[0], .rdx = words[1], .xmm0 = words[0]};
}

static void follow_calls(const struct frame *frame) {
    if (frame->depth + 1 == focus.depth) {
        uint64_t stub = instruction_address(outline_of(frame->program),
                                            instruction_index(frame->program, focus.call));
        if (show_is_awaited(stub + STUB_RETURNED))
            show_show_focus(stub, STUB_RETURNED, result_registers(frame));
    }
    if (has_focus(live_threads.warp)) {
        const struct frame *called = frame_as_called(frame);
        focus.depth = called->depth;
        focus.call = called->call;
        focus.program = frame->program;
    }
}

// Warps take turns, so another may come to a line just before the one that the user is following.
static bool focus_is_next(void) {
    struct position position = live_threads_position(focus.thread);
    return position.is_ahead && !focus.is_ahead && position.index == live_threads.index &&
           position.frame->program == live_threads.frame->program;
}

static bool wants_thread(const struct breakpoint *breakpoint, struct thread thread,
                         bool warp_has_stopped) {
    if (breakpoint->has_condition)
        return condition_may_hold(breakpoint->condition, thread);
    if (stop_requests.settings.stops_every_warp)
        return !warp_has_stopped;
    return !stop_requests_is_spent(breakpoint->number) && !focus_is_next();
}

// The first of the lanes that a breakpoint wants, or WARP_SIZE.
static unsigned first_wanted(uint64_t stub, struct warp *warp, uint32_t lanes,
                             bool warp_has_stopped) {
    unsigned first = WARP_SIZE;
    EACH_BREAKPOINT_AT(each, stub) {
        if (stop_requests_is_spent(each->number) && stop_requests.settings.is_stepping)
            continue;
        EACH_BIT(lane, lanes)
            if (lane < first && wants_thread(each, (struct thread){warp, lane}, warp_has_stopped))
                first = lane;
    }
    return first;
}

// A step or a `finish` may wait here too, with a breakpoint that we are not told of.
static bool conditions_rule_out_focus(uint64_t stub) {
    if (stop_requests.settings.is_stepping || !stop_requests_break_within(stub, 1))
        return false;
    EACH_BREAKPOINT_AT(each, stub) {
        if (!each->has_condition || condition_may_hold(each->condition, focus.thread))
            return false;
    }
    return true;
}

static void arrive(struct warp *warp, uint64_t stub, uint32_t others, bool focus_was_here) {
    bool warp_has_stopped = has_focus(warp);
    if (has_focus(warp)) {
        others &= ~lane_bit(focus.thread.lane);
        history.phase = focus.thread.lane;
        if (!focus_was_here && show_is_awaited(stub) && !conditions_rule_out_focus(stub))
            show_show_focus(stub, STUB_START, (struct landing){0});
    }
    // Python is not told of a dprintf, which is all that gdb can have put there unless it steps.
    bool is_known = stop_requests_break_within(stub, 1);
    if (!is_known && (stop_requests.settings.is_stepping || !has_breakpoint(stub)))
        return;
    // Each visit may change the breakpoints.
    while (others) {
        unsigned lane =
            is_known ? first_wanted(stub, warp, others, warp_has_stopped) : first_lane(others);
        if (lane == WARP_SIZE)
            return;
        others &= (uint32_t)(UINT64_MAX << (lane + 1));
        history.phase = lane;
        warp_has_stopped |=
            show_visit((struct thread){warp, lane}, stub, STUB_START, (struct landing){0});
    }
}

static struct thread likeliest_thread(struct warp *warp) {
    return live_threads_position(focus.thread).frame
               ? focus.thread
               : (struct thread){warp, first_lane(warp->mask)};
}

// The signal is let in by an instruction of the twin, so that gdb reports it in the kernel.
static void take_interrupt(struct warp *warp) {
    sigset_t signals;
    struct thread thread = likeliest_thread(warp);
    if (stop_requests.settings.is_interrupted) {
        show_stop(thread, STOP_INTERRUPT);
    } else if (polls_for_interrupts && !sigpending(&signals) && sigismember(&signals, SIGINT)) {
        sigemptyset(&signals);
        sigaddset(&signals, SIGINT);
        show_visit(thread, show_stub_of(thread), STUB_UNBLOCK,
                   (struct landing){.rax = SYS_rt_sigprocmask,
                                    .rdi = SIG_UNBLOCK,
                                    .rsi = (uintptr_t)&signals,
                                    .r10 = sizeof(uint64_t)});
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &signals, NULL, sizeof(uint64_t));
    }
}

bool stops_take_pending_interrupt(void) {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    return polls_for_interrupts && sigtimedwait(&interrupt, NULL, &(struct timespec){0}) == SIGINT;
}

static void check_locals(void) {
    uint64_t locals = watched_locals_fingerprint(focus.thread);
    if (locals == stop_requests.locals_seen)
        return;
    stop_requests.locals_seen = locals;
    show_touch_locals();
}

static void show_instruction(struct warp *warp, const struct outline *outline, uint32_t lanes,
                             bool has_landed) {
    static unsigned executed;
    size_t index = live_threads.index;
    if (++executed % INSTRUCTIONS_PER_POLL == 0 || stop_requests.settings.is_interrupted)
        take_interrupt(warp);
    if (UNLIKELY(outline->is_intrinsic) && is_hidden(warp->frame))
        return;
    bool focus_was_here = has_focus(warp) && (focus.is_ahead || has_landed);
    if (has_focus(warp)) {
        focus.is_ahead = false;
        follow_calls(warp->frame);
    }
    uint32_t first = outline->first_arrival[index], end = outline->first_arrival[index + 1];
    if (first < end && stop_requests.locals.count && has_focus(warp))
        check_locals();
    for (uint32_t i = first; i < end; i++)
        arrive(warp, stub_address(outline, outline->arrivals.items[i]), lanes, focus_was_here);
    if (first < end && is_entry_awaited) {
        is_entry_awaited = false;
        if (!focus.thread.warp)
            show_stop(likeliest_thread(warp), STOP_ENTRY);
    }
}

bool calls_runtime(const struct ptx_insn *insn) {
    const struct ptx_operand *callee = insn->opcode == OP_CALL ? &insn->operands[1] : NULL;
    return callee && callee->kind == OPERAND_SYMBOL &&
           !(callee->symbol->function && callee->symbol->function->has_body) &&
           strcmp(callee->symbol->name, "vprintf") != 0 &&
           strcmp(callee->symbol->name, "__assertfail") != 0;
}

static const struct op *before_instruction(const struct op *op, struct warp *warp) {
    if (warp->launch != live_threads.launch)
        return trial_before_instruction(op, warp);
    const struct program *program = warp->frame->program;
    const struct outline *outline =
        &loaded_twins_show(program->module)->twin.outlines[program->function->index];
    uint32_t lanes = warp->mask;
    live_threads.warp = warp;
    live_threads.frame = warp->frame;
    live_threads.index = (size_t)op->offset;
    history_tick(warp, live_threads.index);
    enum passage passage =
        history.is_past ? travel_before_instruction(warp, &lanes) : PASSAGE_SHOWN;
    if (passage <= PASSAGE_LANDED)
        show_instruction(warp, outline, lanes, passage == PASSAGE_LANDED);
    history.phase = PHASE_UNKNOWN;
    if (history.is_past && travel_is_leaving())
        return exec_exit(op, warp);
    if (UNLIKELY(calls_runtime(op->insn)))
        history_cut("it has used the device's heap or runtime");
    return op + 1;
}

static bool starts_statement(struct module *module, const struct ptx_function *function,
                             size_t index) {
    return loaded_twins_find(module)->twin.outlines[function->index].starts_statement[index];
}

const struct probes stop_probes = {before_instruction, starts_statement};

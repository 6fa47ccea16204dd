#include "debug/show.h"

#include "debug/history/travel.h"
#include "debug/stop_requests.h"

// One address for each frame of two threads, between the engine's frames and the program's.
enum { IDENTITY_ROOM = 2 * (4096 + 2) };

struct focus focus;

static struct {
    enum launch_result (*run)(struct launch *);
    struct splice *splice;
    struct view_caller host;
    bool knows_host;
    unsigned bank;         // of the focused thread's records
    struct departure last; // of the focused thread
    struct thread shown;
    unsigned shown_bank;
    bool has_stopped;
} show;

static const struct view_caller *host_caller(void) {
    if (!show.knows_host) {
        struct event answer = tell_gdb(EVENT_HOST_FRAME, 0, 0);
        memcpy(&show.host.registers, answer.words, sizeof show.host.registers);
        memory_open_to_host(true);
        show.knows_host = true;
    }
    return &show.host;
}

static enum launch_result run_spliced(struct launch *launch) {
    struct splice real = *show.splice;
    enum launch_result result = show.run(launch);
    *show.splice = real;
    return result;
}

enum launch_result show_run(struct launch *launch, enum launch_result (*run)(struct launch *)) {
    char room[IDENTITY_ROOM];
    show = (__typeof__(show)){run, .host.identity = (uintptr_t)(room + sizeof room)};
    focus = (struct focus){0};
    enum launch_result result = bridge_call(launch, run_spliced, &show.splice);
    if (show.knows_host)
        memory_open_to_host(false);
    // gdb is waiting for a thread that will not come back; `finish` already waits in the host.
    uint64_t after_launch = show.host.registers.rip;
    if (show.last.pc && stop_requests.settings.is_stepping && after_launch &&
        !has_breakpoint(after_launch))
        tell_gdb(EVENT_STOP_AT, after_launch, STOP_THREAD_EXITED);
    focus = (struct focus){0};
    show.host.identity = 0;
    return result;
}

void show_forget_block(const struct block *block) {
    if (focus.thread.warp && focus.thread.warp->block == block)
        focus = (struct focus){0};
}

bool show_is_awaited(uint64_t address) {
    return has_breakpoint(show.last.pc) || has_breakpoint(address) ||
           stop_requests_break_within(address, 1);
}

uint64_t show_stub_of(struct thread thread) {
    struct position position = live_threads_position(thread);
    return instruction_address(outline_of(position.frame->program), position.index);
}

static void remember_focus(struct departure departure) {
    struct position position = live_threads_position(show.shown);
    const struct frame *called = frame_as_called(position.frame);
    focus = (struct focus){show.shown, position.is_ahead, called->depth, called->call,
                           position.frame->program};
    show.bank = show.shown_bank;
    show.last = departure;
    *show.splice = (struct splice){departure.record, departure.pc};
}

static bool cross(const struct landing *landing, bool is_focus) {
    show.has_stopped = false;
    struct departure departure = bridge_enter(landing);
    view_close(show.shown, show.shown_bank);
    if (is_focus || show.has_stopped)
        remember_focus(departure);
    show.shown = (struct thread){0};
    bool has_stopped = show.has_stopped;
    travel_on_resume();
    return has_stopped;
}

static uint64_t open_view(struct thread thread, unsigned bank, const struct view_caller *caller) {
    uint64_t record = view_open(thread, bank, caller);
    show.shown_bank = bank;
    show.shown = thread;
    return record;
}

void show_show_focus(uint64_t stub, enum stub_entry entry, struct landing registers) {
    if (travel_is_leaving())
        return;
    // By way of the stub that it left, since that is where a stepping gdb waits.
    registers.rsi = open_view(focus.thread, show.bank, host_caller());
    registers.r10 = stub + entry;
    registers.pc = show.last.pc;
    registers.record = show.last.record;
    cross(&registers, true);
}

bool show_visit(struct thread thread, uint64_t stub, enum stub_entry entry,
                struct landing registers) {
    if (travel_is_leaving())
        return false;
    struct view_caller caller = *host_caller();
    if (show.last.pc) {
        caller.registers.rip = show.last.pc;
        caller.record = show.last.record;
        caller.identity = ((struct record *)view_alias(show.last.record))->identity;
    }
    registers.record = open_view(thread, !show.bank, &caller);
    registers.pc = stub + entry;
    return cross(&registers, false);
}

bool show_touch(struct thread thread, uint64_t address) {
    return show_visit(thread, show_stub_of(thread), STUB_TOUCH,
                      (struct landing){.rsi = address, .rdi = address, .rcx = 1});
}

static bool touch_in_focus(uint64_t address, uint64_t size) {
    struct landing registers = {show_stub_of(focus.thread) + STUB_TOUCH,
                                open_view(focus.thread, show.bank, host_caller()), .rsi = address,
                                .rdi = address, .rcx = size};
    return cross(&registers, false);
}

bool show_touch_locals(void) {
    for (const struct frame *frame = live_threads.frame; frame && !travel_is_leaving();
         frame = frame->caller) {
        const struct program *program = frame->program;
        if (touch_in_focus(RECORD_ADDRESS(show.bank, frame->depth) +
                               offsetof(struct record, registers),
                           program->function->registers.count * sizeof(uint64_t)))
            return true;
        EACH(local, &program->locals) {
            uint64_t slot = frame->first_slot + (uint64_t)(local - program->locals.items);
            if (local->kind == OBJECT_LOCAL &&
                touch_in_focus(SLOT_ADDRESS(slot, LOCAL) + local->base, local->size))
                return true;
        }
    }
    return false;
}

void show_stop_at(struct thread thread, uint64_t stub, enum stop_reason reason) {
    if (travel_is_leaving())
        return;
    host_caller();
    tell_gdb(EVENT_STOP_AT, stub + STUB_INSIDE, reason);
    show_visit(thread, stub, STUB_INSIDE, (struct landing){0});
}

void show_stop(struct thread thread, enum stop_reason reason) {
    show_stop_at(thread, show_stub_of(thread), reason);
}

void show_stop_host(void) {
    struct twin *twin = twin_for_host();
    if (!loaded_twins_show_twin(twin))
        return;
    uint64_t stub = twin->outlines[0].address;
    struct event answer = tell_gdb(EVENT_HOST_FRAME, 0, 0);
    struct view_caller caller = {.identity = (uintptr_t)&answer};
    memcpy(&caller.registers, answer.words, sizeof caller.registers);
    tell_gdb(EVENT_STOP_AT, stub + STUB_INSIDE, STOP_HOST_FINDING);
    bridge_enter(&(struct landing){stub + STUB_INSIDE, view_open_host(!show.bank, &caller)});
    if (stop_requests.settings.is_stepping && caller.registers.rip &&
        !has_breakpoint(caller.registers.rip))
        tell_gdb(EVENT_STOP_AT, caller.registers.rip, STOP_THREAD_EXITED);
}

struct thread show_settle(void) {
    if (show.shown.warp)
        view_close(show.shown, show.shown_bank);
    return show.shown;
}

bool show_is_showing(void) {
    return show.shown.warp;
}

struct departure show_refocus(struct thread thread) {
    view_close(show.shown, show.shown_bank);
    uint64_t record = open_view(focus.thread = thread, show.shown_bank, &show.host);
    return (struct departure){show_stub_of(thread) + STUB_INSIDE, record};
}

void show_discard_changes(void) {
    open_view(show.shown, show.shown_bank, &show.host);
}

void show_note_stop(void) {
    if (show_is_showing() && !show.has_stopped)
        show_refocus(show.shown);
    show.has_stopped = true;
}

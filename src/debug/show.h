// show.h: shows threads to gdb, one at a time, by running their twin's stubs.
//
// The focused thread is shown in the frames that gdb is stepping or finishing. Any other pays a
// visit in frames of its own, on top of those; if gdb stops there, the visitor takes the focus.
#pragma once

#include "debug/bridge.h"
#include "debug/protocol.h"
#include "debug/view.h"

struct focus {
    struct thread thread;
    bool is_ahead; // it was last shown at an instruction whose probe has yet to run
    // Where it was at its last probe, to notice a return.
    uint32_t depth;
    const struct op *call;
    const struct program *program;
};
extern struct focus focus;

// The engine must run within this, for as long as it may show a thread.
enum launch_result show_run(struct launch *launch, enum launch_result (*run)(struct launch *));
void show_forget_block(const struct block *block);

static inline bool has_breakpoint(uint64_t address) {
    enum { INT3 = 0xcc };
    return address && *(volatile const uint8_t *)address == INT3;
}

// Whether gdb would stop the focused thread at this address, or is stepping it.
bool show_is_awaited(uint64_t address);
void show_show_focus(uint64_t stub, enum stub_entry entry, struct landing registers);
// These return whether gdb stopped.
bool show_visit(struct thread thread, uint64_t stub, enum stub_entry entry,
                struct landing registers);
bool show_touch(struct thread thread, uint64_t address);

// Lets gdb compare each of the running, focused thread's variables with what it remembers.
bool show_touch_locals(void);

void show_stop(struct thread thread, enum stop_reason reason);
void show_stop_at(struct thread thread, uint64_t stub, enum stop_reason reason);
// Outside a launch: stops in a frame that the user's host code seems to have called.
void show_stop_host(void);

// The stub of the instruction that a live thread is at.
uint64_t show_stub_of(struct thread thread);

// The thread that gdb is looking at, if any, once it has taken over what gdb has changed.
struct thread show_settle(void);

// For the server, while the program is stopped.
bool show_is_showing(void);
void show_note_stop(void);
void show_discard_changes(void); // that gdb has made to the thread that is shown
struct departure show_refocus(struct thread thread); // what gdb must put in its registers

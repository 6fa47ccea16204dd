// live_threads.h: the threads that are live, and where each one is.
#pragma once

#include "cpu/machine.h"
#include "finding/finding.h"

struct thread {
    struct warp *warp; // NULL for none
    unsigned lane;
};

// The same thread in any run of a launch.
struct thread_id {
    uint64_t block, number;
};

struct position {
    struct frame *frame; // NULL if the thread has exited or not begun
    size_t index;        // of an instruction
    bool is_ahead;       // its probe has yet to run
    enum path_state state;
};

extern struct live_threads {
    struct launch *launch; // NULL unless one is being debugged just now
    pid_t host_thread;     // that runs it
    VEC(struct block *) blocks;
    // The instruction whose probe ran last.
    struct warp *warp;
    struct frame *frame;
    size_t index;
} live_threads;

void live_threads_add(struct block *block);
void live_threads_remove(const struct block *block);

// By their numbers in launch order. Gives no thread unless it is live.
struct thread live_threads_find(uint64_t block, uint64_t thread);
// A thread that is inside an intrinsic counts as being at the call.
struct position live_threads_position(struct thread thread);

bool is_hidden(const struct frame *frame);
// The frame that gdb's caller of this one has called: itself, or a hidden one such as a thunk's.
const struct frame *frame_as_called(const struct frame *frame);

static inline uint32_t thread_number(struct thread thread) {
    return thread.warp->index * WARP_SIZE + thread.lane;
}

static inline struct thread_id id_of(struct thread thread) {
    return (struct thread_id){thread.warp->block->number, thread_number(thread)};
}

struct thread_id id_of_site(const struct finding_site *site);

static inline size_t instruction_index(const struct program *program, const struct op *op) {
    return op->insn ? (size_t)(op->insn - program->function->insns.items) : 0;
}

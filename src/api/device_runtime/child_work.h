// child_work.h: the work that a grid's own threads start, with the streams and events that order
// it.
//
// It runs as subtasks of the grid's task, once the grid has ended or is parked. A child grid is
// still checked as if it had started at once: it follows only what the thread that launched it had
// done or seen. Calls for one grid must not overlap.
#pragma once

#include "api/stream/task.h"

// A thread that is making a call of the device runtime.
struct caller {
    struct warp *warp;
    const struct op *op;
    unsigned lane;
};

struct child_work {
    struct task *task;
    struct function *function; // the parent's
    struct task *start;        // all that the parent follows
    struct map lines;          // by key, each stream and event
    struct map last_errors;    // by thread
    struct map buffers;        // of parameters, by address, until their launch
    VEC(struct command *) tail_launches;
    uint64_t last_handle;
};

void child_work_deinit(struct child_work *child_work);
// Call when the grid and all its other work are done.
void child_work_start_tail(struct child_work *child_work);

uint64_t child_work_create_handle(struct caller caller, bool is_event);
status child_work_destroy_handle(struct caller caller, uint64_t handle, bool is_event);
// Takes over the reference to the command, even if it fails.
status child_work_submit(struct caller caller, uint64_t stream, struct command *command);
status child_work_record(struct caller caller, uint64_t event, uint64_t stream);
status child_work_wait(struct caller caller, uint64_t stream, uint64_t event);

status *child_work_last_error(struct caller caller);

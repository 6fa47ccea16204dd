// task.h: what streams, graphs and kernels ask for, and the order in which it runs.
//
// A command says what to do; a task is one doing of it. A task runs as soon as those that it
// follows are done, which is nearly always at once, on the calling thread. One that has to wait for
// something else is parked, and tried again later. Callers hold the API lock.
#pragma once

#include "api/call.h"

struct task;

enum outcome {
    OUTCOME_DONE,  // once its subtasks are
    OUTCOME_AGAIN, // run it again once its subtasks are done
    // The rest park it.
    OUTCOME_BUSY,          // it got further
    OUTCOME_WAITING,       // it may go on by itself
    OUTCOME_STUCK,         // it will not go on until other work changes memory...
    OUTCOME_STUCK_ON_HOST, // ...or until the host does
};

// The first member of each kind of command. It does not change once it is shared.
struct command {
    const struct command_type *type;
    unsigned references;
    int device;
    const char *function; // the API call
    const struct host_stack *host_stack;
};

struct command_type {
    size_t size;
    CUgraphNodeType node_type;
    enum outcome (*run)(struct task *task);
    void (*deinit)(struct command *command); // may be NULL
    bool runs_after_failure;                 // of a kernel on its device
};

// Zeroed, but for what the current call says of it.
void *command_create(const struct command_type *type);
struct command *command_hold(struct command *command);
void command_release(struct command *command); // NULL is allowed

struct task {
    struct command *command;   // NULL if it only stands between others
    struct timeline *timeline; // its stream's, or for a subtask a branch while it runs
    struct moment moment;      // what it follows; at the end, for a subtask, that and itself
    enum work_source source;
    struct task *origin; // a milestone that it follows too, which many may share
    unsigned depth;      // of a child grid

    // For the command's own use.
    void *state;
    uint64_t runs;      // before this one
    bool is_pressed;    // it must find out for certain whether it can go on
    bool gives_up;      // it is stuck for good, and should say so and fail
    uint64_t timestamp; // of an event, or of a host function that is held back

    unsigned references;
    size_t blockers, subtasks;
    enum outcome outcome;
    bool is_done, awaits_subtasks;
    struct task *parent, *next;
    VEC(struct task *) followers;
};

// Both take over a reference to the command. The task is held back until task_start, and may be
// freed any time after that unless it is held.
struct task *task_create(struct command *command, struct timeline *timeline);
struct task *task_spawn(struct task *parent, struct command *command, enum work_source source);
void task_follow(struct task *task, struct task *earlier); // which may be NULL, or done
void task_start(struct task *task);
// A task that is done already and only holds a moment. It must be held.
struct task *task_milestone(void);
// Makes *place hold the task, which may be NULL, and lets go of what it held.
void task_hold(struct task **place, struct task *task);

// Moves the task's timeline on, and returns the task as the checkers know it.
struct work task_begin_work(struct task *task);

void tasks_run_ready(void);
// Gives each parked task a turn. Returns the most hopeful outcome, counting any work that ran.
enum outcome tasks_retry_parked(void);
// Unless any parked task can go on after all, makes those that are at most this stuck give up.
void tasks_give_up(enum outcome up_to);
size_t tasks_outstanding(void);
size_t tasks_parked(void);
uint64_t tasks_progress(void); // grows whenever a task gets further

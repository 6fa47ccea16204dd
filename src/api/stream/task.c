#include "api/stream/task.h"

#include "api/context.h"

struct queue {
    struct task *first, *last;
    size_t count;
};

// Past so many unfinished tasks, child grids run depth first, which keeps recursion narrow.
enum { CROWDED = 1 << 13 };

static struct queue ready, parked;
static size_t outstanding, running;
static uint64_t progress;

void *command_create(const struct command_type *type) {
    struct command *command = xcalloc(1, type->size);
    // Only these checks would show the stack, and walking it is most of a small copy's cost.
    *command = (struct command){
        type, 1, context_device(), call_name(),
        checks.enabled & (CHECK_BIT(RACE) | CHECK_BIT(UNINIT)) ? call_stack(NULL) : NULL};
    return command;
}

struct command *command_hold(struct command *command) {
    if (command)
        command->references++;
    return command;
}

void command_release(struct command *command) {
    if (!command || --command->references)
        return;
    if (command->type->deinit)
        command->type->deinit(command);
    free(command);
}

static void enqueue(struct queue *queue, struct task *task) {
    task->next = NULL;
    *(queue->count++ ? &queue->last->next : &queue->first) = task;
    queue->last = task;
}

static struct task *dequeue(struct queue *queue) {
    struct task *task = queue->first;
    assert(task);
    queue->first = task->next;
    queue->count--;
    return task;
}

struct task *task_create(struct command *command, struct timeline *timeline) {
    struct task *task = NEW(struct task);
    *task = (struct task){command, timeline, .references = 1, .blockers = 1};
    outstanding++;
    return task;
}

struct task *task_spawn(struct task *parent, struct command *command, enum work_source source) {
    struct task *task = task_create(command, NULL);
    task->source = source;
    task->parent = parent;
    parent->subtasks++;
    return task;
}

void task_follow(struct task *task, struct task *earlier) {
    if (earlier && earlier->is_done) {
        moment_join(&task->moment, &earlier->moment);
    } else if (earlier) {
        vec_push(&earlier->followers, task);
        task->blockers++;
    }
}

void task_start(struct task *task) {
    if (--task->blockers)
        return;
    if (task->depth && ready.count && outstanding > CROWDED) {
        task->next = ready.first;
        ready.first = task;
        ready.count++;
    } else {
        enqueue(&ready, task);
    }
}

struct task *task_milestone(void) {
    struct task *task = NEW(struct task);
    task->is_done = true;
    return task;
}

void task_hold(struct task **place, struct task *task) {
    struct task *old = *place;
    if ((*place = task))
        task->references++;
    if (old && !--old->references) {
        moment_clear(&old->moment);
        free(old);
    }
}

struct work task_begin_work(struct task *task) {
    struct work work =
        timeline_submit(task->timeline, task->command->function, task->command->host_stack);
    work.source = task->source;
    return work;
}

static void complete(struct task *task) {
    if (task->timeline)
        timeline_wait(task->timeline, &task->moment);
    task->is_done = true;
    EACH(follower, &task->followers) {
        moment_join(&(*follower)->moment, &task->moment);
        task_start(*follower);
    }
    vec_deinit(&task->followers);
    command_release(task->command);
    task->command = NULL;
    outstanding--;
    task_hold(&task, NULL);
}

// A loop, since kernels that launch their successors nest without limit.
static void settle(struct task *task) {
    while (task && task->awaits_subtasks && !task->subtasks) {
        struct task *parent = task->parent;
        task->awaits_subtasks = false;
        if (task->outcome == OUTCOME_AGAIN) {
            enqueue(&ready, task);
            return;
        }
        if (parent) {
            moment_join(&parent->moment, &task->moment);
            parent->subtasks--;
        }
        complete(task);
        task = parent;
    }
}

static enum outcome run_command(struct task *task) {
    const struct command *command = task->command;
    if (!task->timeline)
        task->timeline = timeline_branch(&task->moment);
    else if (task->outcome <= OUTCOME_AGAIN) // a parked task does not follow its own subtasks
        timeline_wait(task->timeline, &task->moment);
    checks_before_work();
    memory_doubt_host_ranges();
    running++;
    enum outcome outcome = context_error(command->device) && !command->type->runs_after_failure
                               ? OUTCOME_DONE
                               : command->type->run(task);
    running--;
    task->runs++;
    task->is_pressed = task->gives_up = false;
    if (task->parent && outcome <= OUTCOME_AGAIN) {
        timeline_wait(task->timeline, &task->moment);
        timeline_record(task->timeline, &task->moment);
        timeline_destroy(task->timeline);
        task->timeline = NULL;
    }
    return outcome;
}

static enum outcome run(struct task *task) {
    task_follow(task, task->origin);
    task_hold(&task->origin, NULL);
    enum outcome outcome = task->outcome = task->command ? run_command(task) : OUTCOME_DONE;
    progress += outcome <= OUTCOME_BUSY;
    if (outcome > OUTCOME_AGAIN) {
        enqueue(&parked, task);
    } else {
        task->awaits_subtasks = true;
        settle(task);
    }
    return outcome;
}

void tasks_run_ready(void) {
    while (ready.count)
        run(dequeue(&ready));
}

// Stuck on the host is the more hopeful of the two, since the host needs no call to end it.
static enum outcome more_hopeful(enum outcome a, enum outcome b) {
    return MIN(a, b) >= OUTCOME_STUCK ? MAX(a, b) : MIN(a, b);
}

enum outcome tasks_retry_parked(void) {
    uint64_t progress_before = progress;
    enum outcome best = running || !parked.count ? OUTCOME_WAITING : OUTCOME_STUCK;
    for (size_t turns = parked.count; turns && parked.count; turns--) {
        best = more_hopeful(best, run(dequeue(&parked)));
        tasks_run_ready();
    }
    return progress != progress_before ? more_hopeful(best, OUTCOME_BUSY) : best;
}

void tasks_give_up(enum outcome up_to) {
    for (struct task *task = parked.count ? parked.first : NULL; task; task = task->next)
        task->is_pressed = true;
    if (tasks_retry_parked() < OUTCOME_STUCK)
        return;
    for (struct task *task = parked.count ? parked.first : NULL; task; task = task->next)
        task->gives_up = task->outcome >= OUTCOME_STUCK && task->outcome <= up_to;
    tasks_retry_parked();
}

size_t tasks_outstanding(void) {
    return outstanding;
}

size_t tasks_parked(void) {
    return parked.count;
}

uint64_t tasks_progress(void) {
    return progress;
}

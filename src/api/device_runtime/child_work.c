#include "api/device_runtime/child_work.h"

#include "api/kernel/launch.h"
#include "check/race/order/clock.h"

// The device runtime's special streams, as its header numbers them.
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD, STREAM_TAIL, STREAM_FIRE_AND_FORGET };
// Hardware runs children while their parent goes on, and here they all wait, so this is far more
// than cudaLimitDevRuntimePendingLaunchCount would allow.
enum { MAX_PENDING = 1 << 18, MAX_DEPTH = 4096 };
static const uint64_t FIRST_HANDLE = UINT64_C(0x5744000000000000);

// A stream, or an event: the latest work in it, and what the threads that gave it work had done.
struct line {
    struct task *last;
    struct clock *past;
    bool is_event, is_destroyed;
};

struct key {
    uint64_t handle, owner;
};

static struct child_work *child_work_of(struct caller caller) {
    return caller.warp->launch->child_work;
}

static uint64_t thread_number(struct caller caller) {
    return caller.warp->block->number * MAX_BLOCK_THREADS + caller.warp->index * WARP_SIZE +
           caller.lane;
}

static struct line *require_line(struct child_work *child_work, struct key key) {
    void **place = map_place(&child_work->lines, &key, sizeof key);
    return *place ? *place : (*place = ARENA_NEW(&child_work->lines.keys, struct line));
}

static status resolve(struct caller caller, uint64_t handle, bool is_event, struct line **line) {
    struct child_work *child_work = child_work_of(caller);
    if (handle == STREAM_TAIL || handle == STREAM_FIRE_AND_FORGET) {
        call_fail(cudaErrorInvalidValue, "a tail-launch or fire-and-forget stream has no events");
        return cudaErrorInvalidValue;
    }
    if (!is_event && handle <= STREAM_LEGACY)
        *line = require_line(child_work, (struct key){0, caller.warp->block->number});
    else if (!is_event && handle == STREAM_PER_THREAD)
        *line = require_line(child_work, (struct key){handle, thread_number(caller)});
    else
        *line = map_get(&child_work->lines, &(struct key){handle, UINT64_MAX}, sizeof(struct key));
    if (*line && (*line)->is_event == is_event && !(*line)->is_destroyed)
        return cudaSuccess;
    call_fail(cudaErrorInvalidResourceHandle, "the %s %s", is_event ? "event" : "stream",
              *line && (*line)->is_destroyed ? "has been destroyed"
                                             : "was not created by this grid");
    return cudaErrorInvalidResourceHandle;
}

uint64_t child_work_create_handle(struct caller caller, bool is_event) {
    // So that one from another grid is not taken for one of these.
    uint64_t handle = FIRST_HANDLE + (caller.warp->launch->serial % UINT16_MAX << 32) +
                      ++child_work_of(caller)->last_handle;
    require_line(child_work_of(caller), (struct key){handle, UINT64_MAX})->is_event = is_event;
    return handle;
}

status child_work_destroy_handle(struct caller caller, uint64_t handle, bool is_event) {
    struct line *line = NULL;
    if (handle < FIRST_HANDLE)
        return call_fail(cudaErrorInvalidResourceHandle, "the handle was not created by this grid");
    TRY(resolve(caller, handle, is_event, &line));
    line->is_destroyed = true;
    return cudaSuccess;
}

// A moment can be large and children many, so they share it for as long as it stays the same.
static struct task *start_of_parent(struct child_work *child_work) {
    struct task *now = NULL;
    task_hold(&now, task_milestone());
    timeline_record_start(child_work->task->timeline, &now->moment);
    if (!child_work->start || !moment_equals(&child_work->start->moment, &now->moment))
        task_hold(&child_work->start, now);
    task_hold(&now, NULL);
    return child_work->start;
}

static void append(struct child_work *child_work, struct line *line, struct command *command,
                   struct task *also_after) {
    struct task *task = task_spawn(child_work->task, command, WORK_FROM_DEVICE);
    // A copy or fill has no threads to inherit a clock, so it follows its whole parent.
    if (command && command->type->node_type != CU_GRAPH_NODE_TYPE_KERNEL)
        timeline_record(child_work->task->timeline, &task->moment);
    else
        task_hold(&task->origin, start_of_parent(child_work));
    task->depth = child_work->task->depth + 1;
    task_follow(task, line->last);
    task_follow(task, also_after);
    task_hold(&line->last, task);
    task_start(task);
}

static void line_clear(struct line *line) {
    task_hold(&line->last, NULL);
    clock_clear(&line->past);
}

static status find_stream_with_room(struct caller caller, uint64_t stream, struct line **line) {
    if (tasks_outstanding() + child_work_of(caller)->tail_launches.count >= MAX_PENDING) {
        launch_fail(caller.warp->launch, LAUNCH_UNSUPPORTED);
        return call_refuse(
            cudaErrorLaunchPendingCountExceeded,
            "more than %s launches from device code are unfinished, counting those that wait for "
            "their children; look for runaway recursion, or try a smaller input",
            GROUPED(MAX_PENDING));
    }
    if (stream != STREAM_TAIL && child_work_of(caller)->task->depth == MAX_DEPTH) {
        launch_fail(caller.warp->launch, LAUNCH_UNSUPPORTED);
        return call_refuse(cudaErrorLaunchMaxDepthExceeded,
                           "launches from device code nest more than %s deep; look for runaway "
                           "recursion, or use cudaStreamTailLaunch",
                           GROUPED(MAX_DEPTH));
    }
    return stream == STREAM_TAIL || stream == STREAM_FIRE_AND_FORGET
               ? cudaSuccess
               : resolve(caller, stream, false, line);
}

status child_work_submit(struct caller caller, uint64_t stream, struct command *command) {
    struct line alone = {0}, *line = &alone;
    status result = find_stream_with_room(caller, stream, &line);
    command->device = caller.warp->launch->device;
    if (result) {
        command_release(command);
    } else if (stream == STREAM_TAIL) {
        vec_push(&child_work_of(caller)->tail_launches, command);
    } else {
        clock_absorb(&line->past, checks_past_of(caller.warp, caller.lane));
        if (command->type->node_type == CU_GRAPH_NODE_TYPE_KERNEL)
            clock_join(&((struct launch_command *)command)->inherited, line->past);
        append(child_work_of(caller), line, command, NULL);
        line_clear(&alone);
    }
    return result;
}

status child_work_record(struct caller caller, uint64_t event_handle, uint64_t stream_handle) {
    struct line *event = NULL, *stream = NULL;
    TRY(resolve(caller, event_handle, true, &event));
    TRY(resolve(caller, stream_handle, false, &stream));
    line_clear(event);
    task_hold(&event->last, stream->last);
    clock_join(&event->past, stream->past);
    clock_absorb(&event->past, checks_past_of(caller.warp, caller.lane));
    return cudaSuccess;
}

status child_work_wait(struct caller caller, uint64_t stream_handle, uint64_t event_handle) {
    struct line *event = NULL, *stream = NULL;
    TRY(resolve(caller, event_handle, true, &event));
    TRY(resolve(caller, stream_handle, false, &stream));
    clock_join(&stream->past, event->past);
    append(child_work_of(caller), stream, NULL, event->last);
    return cudaSuccess;
}

status *child_work_last_error(struct caller caller) {
    uint64_t thread = thread_number(caller);
    struct map *errors = &child_work_of(caller)->last_errors;
    void **place = map_place(errors, &thread, sizeof thread);
    return *place ? *place : (*place = ARENA_NEW(&errors->keys, status));
}

void child_work_start_tail(struct child_work *child_work) {
    struct task *last = NULL;
    EACH(command, &child_work->tail_launches) {
        struct task *task = task_spawn(child_work->task, *command, WORK_FROM_DEVICE);
        timeline_record(child_work->task->timeline, &task->moment);
        task->depth = child_work->task->depth;
        task_follow(task, last);
        task_start(last = task);
    }
    vec_deinit(&child_work->tail_launches);
}

void child_work_deinit(struct child_work *child_work) {
    for (size_t i = 0; i < child_work->lines.capacity; i++)
        if (child_work->lines.entries[i].value)
            line_clear(child_work->lines.entries[i].value);
    for (size_t i = 0; i < child_work->buffers.capacity; i++)
        if (child_work->buffers.entries[i].value)
            memory_free(memory_find(*(const uint64_t *)child_work->buffers.entries[i].key),
                        (struct provenance){0});
    task_hold(&child_work->start, NULL);
    map_deinit(&child_work->lines);
    map_deinit(&child_work->last_errors);
    map_deinit(&child_work->buffers);
}

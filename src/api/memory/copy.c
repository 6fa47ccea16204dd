#include "api/memory/copy.h"

#include "api/graph/capture.h"
#include "api/memory/allocation.h"
#include "api/memory/virtual_memory.h"
#include "api/stream/event.h"
#include "api/stream/stream.h"
#include "check/exemptions.h"
#include "check/host_memory/heap.h"
#include "check/host_memory/variables.h"
#include "check/libraries/extents.h"
#include "check/overlap.h"
#include "check/uninit/results.h"
#include "cuda/ordering.h"

struct copy_command {
    struct command base;
    struct copy copy;
    bool borrows_source; // ordinary memory, which it reads only in its turn
    uint8_t *staged;     // the source as it was at the call, if the host may change it
};

struct resolved {
    struct copy_side side;
    struct object *object; // NULL for ordinary host memory
    uint8_t *data;
};

static struct resolved resolve(struct copy_side side, struct copy_shape shape) {
    struct object *object = memory_find(side.address);
    uint64_t offset = object ? side.address - object->base : 0;
    // A copy may run on beyond a registered range, into ordinary memory.
    if (object && object->kind == OBJECT_REGISTERED &&
        copy_extent(side, shape) > object->size - offset)
        object = NULL;
    return (struct resolved){side, object,
                             object ? object->data + offset : (uint8_t *)side.address};
}

static status fail_outside(const struct object *object, uint64_t address, uint64_t extent,
                           const char *role) {
    struct finding_builder words = {0};
    const char *position =
        builder_position(&words, object, (int64_t)(address - object->base), extent);
    bool is_multiple =
        address == object->base && (extent == 4 * object->size || extent == 8 * object->size);
    call_concerns(object);
    if (object->is_freed)
        call_fail(cudaErrorInvalidValue, "the %s is %s that has been freed", role,
                  builder_object(&words, object));
    else
        call_fail(cudaErrorInvalidValue, "the %s is a range of %s bytes %s%s", role,
                  GROUPED(extent), position,
                  is_multiple ? "; check that both sizes count bytes, and not elements" : "");
    arena_deinit(&words.arena);
    return cudaErrorInvalidValue;
}

static status check_mapped(const struct object *object, uint64_t offset, uint64_t extent,
                           const char *role) {
    call_concerns(object);
    for (uint64_t at = offset / VIRTUAL_MEMORY_GRANULE * VIRTUAL_MEMORY_GRANULE;
         at < offset + extent; at += VIRTUAL_MEMORY_GRANULE)
        if (!virtual_memory_granule(object, at)->readers)
            return call_fail(cudaErrorInvalidValue,
                             "part of the %s is reserved, but lacks cuMemMap or cuMemSetAccess",
                             role);
    return cudaSuccess;
}

// A graph's memory is fit for work that has yet to run, even while it is dormant.
static status check_side(struct copy_side side, struct copy_shape shape, const char *role,
                         bool is_from_device) {
    const struct object *object = resolve(side, shape).object;
    uint64_t extent = copy_extent(side, shape), offset = object ? side.address - object->base : 0;
    if (!side.address)
        return call_fail(cudaErrorInvalidValue, "the %s is a null pointer", role);
    if (!object && is_device_address(side.address))
        return call_fail(cudaErrorInvalidValue, "the %s is in no allocation", role);
    if (!object && side.must_be_device)
        return call_fail(cudaErrorInvalidValue,
                         "the %s is ordinary host memory, where device memory is needed", role);
    if (!object)
        return cudaSuccess;
    uint64_t room = allocation_is_dormant(object) ? object->size : object->accessible;
    if (extent > room || offset > room - extent)
        return fail_outside(object, side.address, extent, role);
    if (allocation_is_reserved(object))
        TRY(check_mapped(object, offset, extent, role));
    if (object->kind == OBJECT_HEAP && !is_from_device)
        return call_fail(cudaErrorInvalidValue,
                         "the %s came from malloc in device code, which the host's API cannot use",
                         role);
    return cudaSuccess;
}

static uint8_t *row_of(const struct resolved *r, struct copy_shape shape, size_t row,
                       struct span *span) {
    size_t offset = copy_row_address(r->side, shape, row) - r->side.address;
    *span = (struct span){r->object, r->object ? r->side.address + offset - r->object->base : 0,
                          shape.width};
    return r->data + offset;
}

// A copy between devices that names no stream takes its turn in the default stream of each.
static status submit_between_devices(struct stream *own, struct command *command,
                                     const struct resolved *to, const struct resolved *from) {
    struct stream *others[] = {stream_legacy(to->object->device),
                               stream_legacy(from->object->device)};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        event_order_streams(others[i], own);
    TRY(stream_submit(own, command));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        event_order_streams(own, others[i]);
    return cudaSuccess;
}

// Work that is held up, or in a graph, can outlive its memory.
static bool is_still_there(const struct resolved *r, struct copy_shape shape,
                           const struct command *command) {
    const struct object *object = r->object;
    uint64_t extent = copy_extent(r->side, shape);
    if (object ? extent <= object->accessible &&
                     r->side.address - object->base <= object->accessible - extent
               : !is_device_address(r->side.address) && !r->side.must_be_device)
        return true;
    struct finding_builder builder;
    if (builder_begin(&builder, (struct occurrence){FINDING_USE_AFTER_FREE, command->host_stack,
                                                    .count = 1})) {
        builder.message.finding.message = builder_printf(
            &builder, "by the time that the work of %s runs, %s has been freed", command->function,
            object ? builder_object(&builder, object) : "its memory");
        builder_add_host(&builder, "call", "called", command->host_stack)->is_culprit = true;
        builder_add_history(&builder, object);
        builder_send(&builder);
    }
    return false;
}

static enum outcome run_copy(struct task *task) {
    const struct copy_command *command = (struct copy_command *)task->command;
    struct copy_shape shape = command->copy.shape;
    struct resolved target = resolve(command->copy.to, shape),
                    source = resolve(command->copy.from, shape);
    if (command->staged)
        source.object = NULL;
    if (copy_is_empty(shape) || !is_still_there(&target, shape, task->command) ||
        !(command->staged || is_still_there(&source, shape, task->command)))
        return OUTCOME_DONE;
    struct work work = task_begin_work(task);
    if (command->borrows_source)
        heap_lend(source.side.address, copy_extent(source.side, shape), &work);
    if (source.object && (!target.object || object_is_host_visible(target.object)) &&
        shape.height * shape.depth == 1)
        results_check_download(
            &work,
            (struct span){source.object, source.side.address - source.object->base, shape.width});
    for (size_t row = 0; row < shape.height * shape.depth; row++) {
        struct span written, read;
        uint8_t *into = row_of(&target, shape, row, &written),
                *out_of = row_of(&source, shape, row, &read);
        if (written.object && !row)
            memory_expect_use(written.object, shape.width * shape.height * shape.depth);
        checks_transfer(&work, written, &read);
        memmove(into, command->staged ? command->staged + row * shape.width : out_of, shape.width);
    }
    return OUTCOME_DONE;
}

static enum outcome run_fill(struct task *task) {
    const struct copy *fill = copy_of(task->command);
    struct copy_shape shape = fill->shape;
    struct resolved target = resolve(fill->to, shape);
    if (copy_is_empty(shape) || !is_still_there(&target, shape, task->command))
        return OUTCOME_DONE;
    struct work work = task_begin_work(task);
    for (size_t row = 0; row < shape.height * shape.depth; row++) {
        struct span written;
        uint8_t *into = row_of(&target, shape, row, &written);
        if (written.object && !row)
            memory_expect_use(written.object, shape.width * shape.height * shape.depth);
        checks_transfer(&work, written, NULL);
        if (fill->value_size == 1)
            memset(into, (int)fill->value, shape.width);
        else
            for (size_t at = 0; at < shape.width; at += fill->value_size)
                memcpy(into + at, &fill->value, fill->value_size);
    }
    return OUTCOME_DONE;
}

static void deinit(struct command *command) {
    free(((struct copy_command *)command)->staged);
}

static const struct command_type COPY = {sizeof(struct copy_command), CU_GRAPH_NODE_TYPE_MEMCPY,
                                         run_copy, deinit};
static const struct command_type FILL = {sizeof(struct copy_command), CU_GRAPH_NODE_TYPE_MEMSET,
                                         run_fill};

static status check(const struct copy *copy) {
    struct copy_side to = copy->to;
    size_t pitch = copy->value_size ? to.pitch : MIN(to.pitch, copy->from.pitch);
    if (copy->shape.width > pitch)
        return call_fail(copy->value_size ? cudaErrorInvalidValue : cudaErrorInvalidPitchValue,
                         "a pitch of %s bytes is less than the width of %s", GROUPED(pitch),
                         GROUPED(copy->shape.width));
    if (copy->value_size && to.address % copy->value_size)
        return call_fail(cudaErrorInvalidValue, "the destination is not aligned to %u bytes",
                         copy->value_size);
    to.must_be_device |= copy->value_size != 0;
    TRY(check_side(to, copy->shape, "destination", copy->is_from_device));
    if (copy->is_from_device && memory_find(to.address)->is_read_only)
        return call_fail(cudaErrorInvalidValue, "the destination was registered as read-only");
    return copy->value_size ? cudaSuccess
                            : check_side(copy->from, copy->shape, "source", copy->is_from_device);
}

static void check_host_side(struct copy_side side, struct copy_shape shape, const char *role) {
    struct host_range range = {side.address, shape.width, role, call_name(),
                               .capture_stack = call_stack};
    if (!(checks.enabled & CHECK_BIT(MEMORY)) || memory_find(side.address))
        return;
    for (size_t row = 0; row < shape.height * shape.depth; row++) {
        range.address = copy_row_address(side, shape, row);
        if (!heap_check_range(&range))
            return;
    }
    range.address = side.address;
    range.size = copy_extent(side, shape);
    variables_check_range(&range);
}

// A copy onto itself changes nothing.
static void check_overlap(const struct copy *copy) {
    uint64_t to = copy->to.address, from = copy->from.address;
    size_t rows = copy->shape.height * copy->shape.depth;
    if (to == from || (to - from >= copy_extent(copy->from, copy->shape) &&
                       from - to >= copy_extent(copy->to, copy->shape)))
        return;
    struct copied_run *runs = NEW_ARRAY(struct copied_run, 2 * rows);
    for (size_t row = 0; row < rows; row++) {
        runs[2 * row] = (struct copied_run){copy_row_address(copy->to, copy->shape, row),
                                            copy->shape.width, true};
        runs[2 * row + 1] =
            (struct copied_run){copy_row_address(copy->from, copy->shape, row), copy->shape.width};
    }
    overlap_check(runs, 2 * rows, false, call_name(), call_stack(NULL), memory_find);
    free(runs);
}

status copy_command(const struct copy *copy, struct command **command) {
    if (!copy_is_empty(copy->shape))
        TRY(check(copy));
    if (!copy_is_empty(copy->shape) && !copy->is_from_device) {
        extent_check_in_pool("destination", call_name(), copy->to.address,
                             copy_extent(copy->to, copy->shape));
        extent_check_in_pool("source", call_name(), copy->from.address,
                             copy->value_size ? 0 : copy_extent(copy->from, copy->shape));
    }
    if (!copy_is_empty(copy->shape) && !copy->value_size && !copy->is_from_device) {
        check_host_side(copy->to, copy->shape, "destination");
        check_host_side(copy->from, copy->shape, "source");
        check_overlap(copy);
    }
    *command = command_create(copy->value_size ? &FILL : &COPY);
    ((struct copy_command *)*command)->copy = *copy;
    return cudaSuccess;
}

const struct copy *copy_of(const struct command *command) {
    return &((const struct copy_command *)command)->copy;
}

static void stage(struct copy_command *command, const struct resolved *source) {
    struct copy_shape shape = command->copy.shape;
    struct span unused;
    command->staged = xcalloc(shape.height * shape.depth, shape.width);
    for (size_t row = 0; row < shape.height * shape.depth; row++)
        memcpy(command->staged + row * shape.width, row_of(source, shape, row, &unused),
               shape.width);
}

status copy_submit(const struct copy *copy, struct copy_timing timing) {
    struct stream *stream = NULL;
    struct command *command = NULL;
    TRY(stream_resolve(timing.stream, &stream));
    if (copy_is_empty(copy->shape))
        return cudaSuccess;
    TRY(copy_command(copy, &command));
    struct resolved target = resolve(copy->to, copy->shape),
                    source = resolve(copy->from, copy->shape);
    bool waits = copy->value_size
                     ? host_waits_for_fill(target.object, timing.is_async)
                     : host_waits_for_copy(target.object, source.object, timing.is_async);
    if (stream->capture)
        return stream_submit(stream, command);
    if (allocation_is_dormant(target.object) || allocation_is_dormant(source.object))
        command->host_stack = call_stack(NULL);
    if (!waits && !copy->value_size && !source.object && timing.source == SOURCE_IN_TURN) {
        ((struct copy_command *)command)->borrows_source = true;
        command->host_stack = call_stack(NULL);
    } else if (!waits && !copy->value_size &&
               (source.object
                    ? timing.source == SOURCE_AT_ONCE && object_is_host_visible(source.object) &&
                          !source.object->is_freed
                    : stream_is_held_up(stream)))
        stage((struct copy_command *)command, &source);
    if (!waits && !timing.is_async && !copy->value_size && target.object && source.object &&
        (target.object->device != stream->device || source.object->device != stream->device))
        return submit_between_devices(stream, command, &target, &source);
    if (waits && !copy->value_size && copy_outlasts_wait(target.object, source.object) &&
        !forgives_unfinished_upload(copy_extent(copy->to, copy->shape))) {
        status waited = capture_admit_stream(stream) ?: stream_drain(stream);
        if (waited) {
            command_release(command);
            return waited;
        }
        waits = stream_is_held_up(stream); // by another thread's work, meanwhile
    }
    return stream_submit(stream, command) ?: waits ? stream_drain(stream) : cudaSuccess;
}

status copy_run(struct copy_side to, struct copy_side from, struct copy_shape shape,
                struct copy_timing timing) {
    return copy_submit(&(struct copy){to, from, shape}, timing);
}

status copy_fill(struct copy_side to, uint32_t value, size_t value_size, struct copy_shape shape,
                 struct copy_timing timing) {
    return copy_submit(&(struct copy){to, .shape = shape, value, (uint32_t)value_size}, timing);
}

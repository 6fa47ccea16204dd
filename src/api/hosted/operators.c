// What takeover/python/warpcheck_torch/engine.py calls, to run PyTorch's operators as stream work.
//
// An operator awaits its turn, opens its operands, computes without the API lock, and finishes. One
// that is being captured is recorded instead, and each launch of the graph calls back to do the
// last three steps.
#include "api/hosted/operand.h"
#include "api/stream/stream.h"
#include "check/libraries/libraries.h"
#include "check/python.h"
#include "cuda/regions.h"
#include "finding/link.h"

// Operands come as a list of these, each followed by its axes.
struct packed_operand {
    uint64_t address, element_size, use, rank;
    struct axis axes[];
};

struct opened_operand {
    uint8_t *data; // NULL if it is out of bounds
    uint64_t first_gap;
};

struct operator_command {
    struct command base;
    const struct packed_operand *operands;
    size_t count;
    // For one that was captured.
    void (*call_back)(uint64_t token);
    uint64_t token, region_time;
};

// The tensor whose unwritten bytes others were computed from.
struct origin {
    struct object object;
    uint64_t offset;
    const char *reader;
    const struct host_stack *stack;
};

static _Thread_local struct {
    const struct work *work;
    uint64_t region_time;
} replay;
static struct map origins; // by a region's time of birth

static const struct packed_operand *unpack(const struct packed_operand *packed,
                                           struct operand *operand) {
    *operand = (struct operand){"an operand", packed->address, packed->element_size,
                                MIN(packed->rank, MAX_AXES), packed->axes};
    return (const struct packed_operand *)(packed->axes + packed->rank);
}

static void declare(const struct work *work, const struct packed_operand *packed, size_t count) {
    for (struct operand operand; count--;) {
        unsigned use = (unsigned)packed->use;
        packed = unpack(packed, &operand);
        operand_declare(&operand, work, use);
    }
    ++*link_counter(COUNTER_OPERATORS);
}

static enum outcome run(struct task *task) {
    const struct operator_command *command = (struct operator_command *)task->command;
    struct work work = task_begin_work(task);
    if (!command->call_back) {
        declare(&work, command->operands, command->count);
    } else if (python_is_running()) {
        replay = (__typeof__(replay)){&work, command->region_time};
        command->call_back(command->token);
        replay.work = NULL;
    }
    return OUTCOME_DONE;
}

static const struct command_type OPERATOR = {sizeof(struct operator_command),
                                             CU_GRAPH_NODE_TYPE_EMPTY, run};

static status await_turn(struct stream *stream, bool *is_captured) {
    if ((*is_captured = stream->capture))
        return cudaSuccess;
    stream_await_turn(stream);
    return stream_after_waiting(stream->device);
}

EXPORT status warpcheck_operator_await(const char *name, CUstream handle, bool *is_captured) {
    return call_leave(call_enter(name, LAYER_RUNTIME, NEEDS_CONTEXT)
                          ?: WITH_STREAM(handle, await_turn(stream, is_captured)));
}

static struct work current_work(const char *name) {
    return replay.work ? *replay.work
                       : (struct work){.function = name, .host_stack = program_stack()};
}

EXPORT void warpcheck_operator_open(const char *name, const struct packed_operand *packed,
                                    size_t count, struct opened_operand *opened) {
    struct work work = current_work(name);
    api_lock();
    for (struct operand operand; count--; opened++) {
        bool is_read = packed->use & OPERAND_READ;
        packed = unpack(packed, &operand);
        *opened = (struct opened_operand){0};
        if (!operand_is_empty(&operand))
            opened->data =
                operand_data(&operand, &work, replay.work ? replay.region_time : regions_time);
        if (opened->data && is_read)
            opened->first_gap = operand_first_gap(&operand);
    }
    api_unlock();
}

static status submit(struct stream *stream, struct operator_command fields, bool waits) {
    struct operator_command *command = command_create(&OPERATOR);
    fields.base = command->base;
    fields.base.host_stack = call_stack(NULL);
    *command = fields;
    // The operands are the caller's, and another thread may have queued work meanwhile.
    if (!fields.call_back)
        stream_await_turn(stream);
    return stream_submit(stream, &command->base) ?: waits ? stream_drain(stream) : cudaSuccess;
}

EXPORT status warpcheck_operator_finish(const char *name, CUstream handle,
                                        const struct packed_operand *operands, size_t count,
                                        bool waits) {
    if (replay.work) {
        declare(replay.work, operands, count);
        return cudaSuccess;
    }
    return call_leave(
        call_enter(name, LAYER_RUNTIME, NEEDS_CONTEXT)
            ?: WITH_STREAM(
                   handle,
                   submit(stream, (struct operator_command){.operands = operands, count}, waits)));
}

EXPORT status warpcheck_operator_capture(const char *name, CUstream handle,
                                         void (*call_back)(uint64_t token), uint64_t token) {
    struct operator_command fields = {.call_back = call_back, token, pools_time_of_work()};
    return call_leave(call_enter(name, LAYER_RUNTIME, NEEDS_CONTEXT)
                          ?: WITH_STREAM(handle, submit(stream, fields, false)));
}

EXPORT void warpcheck_operator_refuse(const char *cause) {
    api_lock();
    struct finding_builder builder;
    const struct host_stack *stack = current_work(NULL).host_stack;
    if (builder_begin_notice(&builder, MESSAGE_REFUSAL, stack)) {
        builder.message.text = cause;
        builder_add_host(&builder, "call", "called", stack)->is_culprit = true;
        builder_send(&builder);
    }
    api_unlock();
}

EXPORT void warpcheck_operator_note(const char *text) {
    notice(MESSAGE_NOTE, "%s", text);
}

// Gives a byte for each of these, which is 1 if it is unwritten.
EXPORT void warpcheck_gaps_get(uint64_t address, uint64_t size, uint8_t *gaps) {
    api_lock();
    const struct object *object = memory_find(address);
    for (uint64_t i = 0; i < size; i++)
        gaps[i] = byte_is_unwritten(object, address - object->base + i);
    api_unlock();
}

static struct origin origin_of(uint64_t gap, const struct work *work) {
    const struct region *region = region_at(gap, regions_time);
    const struct origin *known =
        region ? map_get(&origins, &region->born, sizeof region->born) : NULL;
    const struct object *object = region ? &region->object : memory_find(gap);
    return known ? *known
                 : (struct origin){*object, gap - object->base, work->function, work->host_stack};
}

// The bytes that `gaps` marks come of the unwritten byte at `source`.
EXPORT void warpcheck_gaps_add(const char *name, uint64_t address, uint64_t size,
                               const uint8_t *gaps, uint64_t source) {
    struct work work = current_work(name);
    api_lock();
    struct object *object = memory_find(address);
    for (uint64_t at = 0, end; at < size; at = end + 1) {
        for (end = at; end < size && gaps[end];)
            end++;
        if (end > at)
            checks_assume_written((struct span){object, address - object->base + at, end - at},
                                  false);
    }
    const struct region *region = region_at(address, regions_time);
    if (region && region != region_at(source, regions_time)) {
        struct origin origin = origin_of(source, &work);
        void **place = map_place(&origins, &region->born, sizeof region->born);
        *place = *place ?: ARENA_NEW(&origins.keys, struct origin);
        *(struct origin *)*place = origin;
    }
    api_unlock();
}

// The host is given a value, a shape or an exception that depends on the unwritten byte at `gap`.
EXPORT void warpcheck_gaps_report(const char *name, uint64_t gap) {
    struct work work = current_work(name);
    struct finding_builder builder;
    api_lock();
    struct origin origin = origin_of(gap, &work);
    if (builder_begin(&builder, (struct occurrence){FINDING_UNINIT, work.host_stack,
                                                    origin.object.allocated.host, .count = 1})) {
        builder.message.finding.message = builder_printf(
            &builder,
            "the host gets a result that depends on byte %s of %s, which nothing has written",
            GROUPED(origin.offset), builder_object(&builder, &origin.object));
        builder.message.finding.advice =
            "check that the kernel which fills it covers every element, or start from torch.zeros";
        builder.message.finding.facts =
            (struct finding_facts){origin.object.base + origin.offset, 1, "global"};
        builder_add_host(&builder, "use", builder_printf(&builder, "used by %s", name),
                         work.host_stack)
            ->is_culprit = true;
        if (origin.reader != name)
            builder_add_host(&builder, "read",
                             builder_printf(&builder, "read by %s", origin.reader), origin.stack);
        builder_add_history(&builder, &origin.object);
        builder_send(&builder);
    }
    api_unlock();
}

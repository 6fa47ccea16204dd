#include "api/stream/stream_value.h"

#include "api/context.h"
#include "api/memory/allocation.h"

enum { MAX_OPERATIONS = 255, COMPARISON_MASK = 3 };

struct batch {
    struct command base;
    CUstreamBatchMemOpParams *operations;
    unsigned count;
};

// The size of the word, or 0 for an operation that only orders others.
static unsigned size_of(const CUstreamBatchMemOpParams *p) {
    switch (p->operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
    case CU_STREAM_MEM_OP_WRITE_VALUE_32: return 4;
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    case CU_STREAM_MEM_OP_WRITE_VALUE_64: return 8;
    default: return 0;
    }
}

static bool is_wait(const CUstreamBatchMemOpParams *p) {
    return p->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           p->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

// No object if the word is not in live memory.
static struct span span_of(const CUstreamBatchMemOpParams *p) {
    struct object *object = allocation_at(p->waitValue.address);
    uint64_t offset = object ? p->waitValue.address - object->base : 0;
    return (struct span){object && size_of(p) <= object->size - offset ? object : NULL, offset,
                         size_of(p)};
}

static bool is_satisfied(const CUstreamBatchMemOpParams *p, const void *word) {
    // In the high bits, so that both sizes wrap and compare alike.
    bool is_wide = size_of(p) == 8;
    uint64_t wanted = is_wide ? p->waitValue.value64 : (uint64_t)p->waitValue.value << 32;
    uint64_t found = is_wide ? __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE)
                             : (uint64_t)__atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE)
                                   << 32;
    switch (p->waitValue.flags & COMPARISON_MASK) {
    case CU_STREAM_WAIT_VALUE_GEQ: return (int64_t)(found - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return found == wanted;
    case CU_STREAM_WAIT_VALUE_AND: return found & wanted;
    default: return ~(found | wanted) >> (is_wide ? 0 : 32);
    }
}

static enum outcome fail(const struct command *command, enum finding_kind kind, uint64_t address) {
    const struct object *object = memory_find(address);
    struct finding_builder builder;
    if (builder_begin(&builder, (struct occurrence){kind, command->host_stack, .count = 1})) {
        builder.message.finding.message =
            kind == FINDING_DEADLOCK
                ? builder_printf(
                      &builder, "a stream waits for a value %s that nothing will write",
                      builder_position(&builder, object, (int64_t)(address - object->base), 1))
                : builder_printf(&builder, "%s uses memory that has been freed", command->function);
        builder_add_host(&builder, kind == FINDING_DEADLOCK ? "wait" : "call", "enqueued",
                         command->host_stack)
            ->is_culprit = true;
        builder_add_history(&builder, object);
        builder_send(&builder);
    }
    context_fail(command->device,
                 kind == FINDING_DEADLOCK ? cudaErrorLaunchTimeout : cudaErrorIllegalAddress);
    return OUTCOME_DONE;
}

// The task's state is the number of operations that are done.
static enum outcome run(struct task *task) {
    const struct batch *batch = (struct batch *)task->command;
    for (uintptr_t resumed_at = (uintptr_t)task->state, i = resumed_at; i < batch->count; i++) {
        const CUstreamBatchMemOpParams *p = &batch->operations[i];
        struct span span = span_of(p);
        if (!span.size)
            continue;
        if (!span.object)
            return fail(task->command, FINDING_USE_AFTER_FREE, p->waitValue.address);
        uint8_t *word = span.object->data + span.offset;
        task->state = (void *)i;
        if (is_wait(p) && !is_satisfied(p, word)) {
            if (task->gives_up && i == resumed_at)
                return fail(task->command, FINDING_DEADLOCK, p->waitValue.address);
            return i > resumed_at                        ? OUTCOME_BUSY
                   : object_is_host_visible(span.object) ? OUTCOME_STUCK_ON_HOST
                                                         : OUTCOME_STUCK;
        }
        struct work work = task_begin_work(task);
        if (is_wait(p)) {
            checks_awaited(span);
            continue;
        }
        checks_signal(&work, span);
        if (span.size == 8)
            __atomic_store_n((uint64_t *)word, p->writeValue.value64, __ATOMIC_RELEASE);
        else
            __atomic_store_n((uint32_t *)word, p->writeValue.value, __ATOMIC_RELEASE);
    }
    return OUTCOME_DONE;
}

static void deinit(struct command *command) {
    free(((struct batch *)command)->operations);
}

static const struct command_type BATCH = {sizeof(struct batch), CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                          run, deinit};

static status check(const CUstreamBatchMemOpParams *p) {
    if (p->operation < CU_STREAM_MEM_OP_WAIT_VALUE_32 || p->operation > CU_STREAM_MEM_OP_BARRIER)
        return call_fail(cudaErrorInvalidValue, "there is no operation number %d", p->operation);
    if (!size_of(p))
        return cudaSuccess;
    if (p->waitValue.flags & ~(is_wait(p) ? COMPARISON_MASK | CU_STREAM_WAIT_VALUE_FLUSH
                                          : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER))
        return call_fail_flags(p->waitValue.flags);
    if (p->waitValue.address % size_of(p))
        return call_fail(cudaErrorInvalidValue, "the address is not aligned to %u bytes",
                         size_of(p));
    call_concerns(memory_find(p->waitValue.address));
    if (!span_of(p).object)
        return call_fail(cudaErrorInvalidValue,
                         "the address is not in memory that the device can use");
    return cudaSuccess;
}

status stream_value_command(const CUstreamBatchMemOpParams *operations, unsigned count,
                            unsigned flags, struct command **command) {
    if (flags)
        return call_fail_flags(flags);
    if (count && !operations)
        return call_fail_null("paramArray");
    if (count > MAX_OPERATIONS)
        return call_fail(cudaErrorInvalidValue, "there can be %d operations at most",
                         MAX_OPERATIONS);
    for (unsigned i = 0; i < count; i++)
        TRY(check(&operations[i]));
    struct batch *batch = command_create(&BATCH);
    batch->base.host_stack = call_stack(NULL);
    batch->operations = NEW_ARRAY(CUstreamBatchMemOpParams, count + 1);
    for (unsigned i = 0; i < count; i++)
        batch->operations[i] = operations[i];
    batch->count = count;
    *command = &batch->base;
    return cudaSuccess;
}

CUDA_BATCH_MEM_OP_NODE_PARAMS stream_value_of(const struct command *command) {
    const struct batch *batch = (const struct batch *)command;
    return (CUDA_BATCH_MEM_OP_NODE_PARAMS){context_current(), batch->count, batch->operations, 0};
}

#include "gpu/handover/observer.h"

#include "base/monotonic.h"
#include "check/faults.h"
#include "check/libraries/region_bounds.h"
#include "gpu/handover/mirror.h"
#include "gpu/memory/allocations.h"
#include "ptx/parse/lexer.h"

#include <stdio.h>

// Another block may yet write a word of the device's memory, after a long computation.
enum { DEVICE_POLL_SECONDS = 60 };
enum { ACCESSES_TO_A_CLOCK_READING = 1024 };
static const char WAITS_FOR_OTHERS[] = "it waits for memory that something else must write";

static struct {
    enum depth depth;
    double deadline;
    _Atomic double polling_since; // or 0, if a block has ended since
    _Atomic uint64_t blocks_finished;
    const char *_Atomic problem;
    atomic_bool would_hang;
    struct observer copies[MAX_OBSERVERS]; // of the checkers, with some hooks changed
    void (*report_deadlock)(struct block *block);
} run;

static void stop(struct launch *launch, const char *problem) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&run.problem, &none, problem);
    if (problem) // the blocks that are running go on, with values that mean nothing
        builder_mute_blocks(true);
    launch_fail(launch, LAUNCH_UNSUPPORTED);
}

static void on_progress(struct launch *launch, uint64_t blocks_started) {
    (void)blocks_started;
    if (run.deadline && monotonic_seconds() > run.deadline)
        stop(launch, NULL);
}

// A block of a persistent kernel may run for minutes between two reports of progress.
static void before_access(const struct access *access) {
    static _Thread_local unsigned accesses;
    struct launch *launch = access->warp->launch;
    if (UNLIKELY(++accesses % ACCESSES_TO_A_CLOCK_READING == 0))
        on_progress(launch, 0);
    mirror_fetch(access);
    if (UNLIKELY(mirror_problem()))
        stop(launch, mirror_problem());
    if (launch->result == LAUNCH_UNSUPPORTED)
        access->warp->budget = 0;
}

static void on_block_end(struct block *block) {
    run.blocks_finished += !block->live_warps;
    if (run.polling_since)
        run.polling_since = 0;
}

// A loop that does other work as it polls is never seen to be in a deadlock.
static void on_long_poll(struct launch *launch, uint64_t address) {
    const struct gpu_allocation *allocation = allocation_at(address);
    double now = monotonic_seconds(), since = run.polling_since;
    if (!since)
        run.polling_since = since = now;
    if ((allocation && object_is_host_visible(&allocation->object)) ||
        (run.depth != DEPTH_DEBUGGED && now - since > DEVICE_POLL_SECONDS))
        stop(launch, WAITS_FOR_OTHERS);
}

static bool is_flawed_copy(const struct fault *fault) {
    return fault->text && fault->op->insn && ptx_ops[fault->op->insn->opcode].unit == UNIT_BULK;
}

// A texture's handle, or a pointer into the GPU's own heap, means nothing here.
static bool may_be_our_ignorance(const struct fault *fault) {
    return fault->kind == FAULT_WILD || fault->kind == FAULT_BAD_CALL ||
           fault->kind == FAULT_BAD_FREE ||
           (fault->text && fault->kind < FAULT_ASSERT && !is_flawed_copy(fault));
}

// The GPU does not see what printf reads, and could not skip an access to a barrier in memory.
static bool is_never_instrumented(const struct fault *fault) {
    const struct ptx_insn *insn = fault->op->insn;
    return insn && (fault->kind == FAULT_OUTSIDE || fault->kind == FAULT_FREED) &&
           (insn->opcode == OP_CALL || fault->op->is_on_mbarrier ||
            fault->op->route == ROUTE_MAP_PROXY);
}

// Nor can it tell one local or shared variable from the next through a pointer that was passed
// around, or whether a local's function has returned. It will report any other fault itself.
static bool is_beyond_gpu(const struct fault *fault) {
    return is_never_instrumented(fault) || fault->kind == FAULT_RETURNED ||
           fault->kind == FAULT_STACK_LIMIT || fault->kind == FAULT_IN_FLIGHT ||
           is_flawed_copy(fault) ||
           (fault->kind == FAULT_OUTSIDE &&
            ptx_ops[fault->op->insn->opcode].addressing == ADDRESSING_DESCRIPTOR) ||
           (fault->kind == FAULT_OUTSIDE && !object_is_global(fault->object) &&
            !(fault->op->flags & OP_UNIFORM_ORIGIN));
}

// Workers may get here together, and the text must outlast them.
static const char *cannot_run(const struct ptx_insn *insn) {
    static _Thread_local char problem[128];
    struct token name = lexer_next(insn ? insn->text : "a_function_without_PTX");
    snprintf(problem, sizeof problem, "the CPU engine cannot run %.*s", (int)name.length,
             name.text);
    return problem;
}

static void on_fault(const struct fault *fault) {
    struct launch *launch = fault->warp->launch;
    bool is_debugged = run.depth == DEPTH_DEBUGGED;
    if (fault->kind == FAULT_UNSUPPORTED)
        stop(launch, cannot_run(fault->op->insn));
    else if (may_be_our_ignorance(fault) &&
             !(is_debugged && fault->kind == FAULT_WILD && fault->address < PAGE_BYTES))
        stop(launch, "it uses an address or handle that the CPU engine does not know");
    else if (is_debugged || is_beyond_gpu(fault))
        fault_observer.on_fault(fault);
}

static void on_heap_allocate(struct object *object) {
    (void)object;
    if (run.depth == DEPTH_DEBUGGED)
        run.problem = "it allocates from the device heap";
}

// A failed assertion is printed by the GPU, which runs the launch again.
static void on_output(struct block *block, const char *text, size_t length, bool is_error) {
    (void)block;
    if (run.depth == DEPTH_DEBUGGED && !is_error) {
        fwrite(text, 1, length, stdout);
        fflush(stdout);
    }
}

// What a thread polls for may come from the host or another kernel, which the mirror never shows.
static void on_deadlock(struct block *block) {
    for (uint32_t i = 0; i < block->launch->warp_count; i++)
        if (block->warps[i].has_polled)
            stop(block->launch, WAITS_FOR_OTHERS);
    if (run.problem)
        return;
    run.report_deadlock(block);
    for (uint32_t i = 0; i < block->launch->warp_count; i++)
        run.would_hang |= block->warps[i].has_slept;
}

static const struct observer handover_observer = {.before_access = before_access,
                                                  .on_progress = on_progress,
                                                  .on_block_end = on_block_end,
                                                  .on_long_poll = on_long_poll,
                                                  .on_heap_allocate = on_heap_allocate,
                                                  .on_output = on_output,
                                                  .on_fault = on_fault};

void handover_observer_attach(struct launch *launch, struct deep_choice choice) {
    memset(&run, 0, sizeof run);
    run.depth = choice.depth;
    run.deadline = choice.seconds ? monotonic_seconds() + choice.seconds : 0;
    launch_attach(launch, &handover_observer);
    // Any other launch runs on the GPU as well, which checks its accesses.
    region_bounds_attach(launch, choice.depth == DEPTH_DEBUGGED);
}

void handover_observer_adapt_checkers(struct launch *launch) {
    for (size_t i = 1; launch->observers[i]; i++) {
        struct observer *copy = &run.copies[i];
        *copy = *launch->observers[i];
        if (launch->observers[i] == &fault_observer)
            copy->on_fault = NULL;
        if (copy->on_deadlock) {
            run.report_deadlock = copy->on_deadlock;
            copy->on_deadlock = on_deadlock;
        }
        launch->observers[i] = copy;
    }
}

struct handover_result handover_observer_result(void) {
    return (struct handover_result){run.blocks_finished, run.problem, run.would_hang};
}

#include "gpu/handover/handover.h"

#include "check/faults.h"
#include "gpu/coverage.h"
#include "gpu/handover/mirror.h"

#include <time.h>
#include <unistd.h>

#define DEEP_CHECKS (CHECK_BIT(UNINIT) | CHECK_BIT(RACE) | CHECK_BIT(SYNC))

// A sample ends at the first of these. The time is a backstop for loops that touch no memory.
enum { SAMPLE_BLOCKS = 64, SAMPLE_MEMORY_INSTRUCTIONS = 1 << 18, SAMPLE_SECONDS = 2 };
// Work that is ahead in the stream may be waiting for something that this thread has yet to do.
enum { SAMPLE_PATIENCE_SECONDS = 5, WHOLE_PATIENCE_SECONDS = 60, POLL_MICROSECONDS = 50 };
enum { RESIDENT_BLOCKS_EACH = 32 };

static struct {
    bool is_sample;
    double deadline;
    _Atomic uint64_t blocks_finished, memory_instructions;
    const char *_Atomic problem;
    struct observer copies[MAX_OBSERVERS]; // of the checkers, with some hooks changed
    void (*report_deadlock)(struct block *block);
} run;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool await_stream(CUstream stream, double seconds) {
    CUevent event = NULL;
    if (driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING))
        return false;
    CUresult result = driver.cuEventRecord(event, stream) ?: driver.cuEventQuery(event);
    for (double end = now() + seconds; result == CUDA_ERROR_NOT_READY && now() < end;) {
        usleep(POLL_MICROSECONDS);
        result = driver.cuEventQuery(event);
    }
    driver.cuEventDestroy(event);
    return !result;
}

static void stop(struct launch *launch, const char *problem) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&run.problem, &none, problem);
    launch_fail(launch, LAUNCH_UNSUPPORTED);
}

static void before_access(const struct access *access) {
    struct launch *launch = access->warp->launch;
    mirror_fetch(access);
    if (UNLIKELY(mirror_problem()) ||
        (run.is_sample && ++run.memory_instructions > SAMPLE_MEMORY_INSTRUCTIONS))
        stop(launch, mirror_problem());
    if (launch->result == LAUNCH_UNSUPPORTED)
        access->warp->budget = 0;
}

static void on_progress(struct launch *launch, uint64_t blocks_started) {
    (void)blocks_started;
    if (run.is_sample && now() > run.deadline)
        stop(launch, NULL);
}

static void on_block_end(struct block *block) {
    if (!block->live_warps && ++run.blocks_finished == SAMPLE_BLOCKS && run.is_sample)
        stop(block->launch, NULL);
}

// The GPU will report most faults itself. It cannot tell one local or shared variable from the
// next through a pointer that was passed around, nor whether a local's function has returned.
static void on_fault(const struct fault *fault) {
    struct launch *launch = fault->warp->launch;
    if (fault->kind == FAULT_UNSUPPORTED)
        stop(launch, "the CPU engine cannot run one of its instructions");
    else if (fault->kind == FAULT_WILD || fault->kind == FAULT_BAD_CALL || fault->text ||
             fault->kind == FAULT_BAD_FREE)
        stop(launch, fault->kind == FAULT_ASSERT
                         ? NULL
                         : "it uses an address or handle that the CPU engine does not know");
    else if (fault->kind == FAULT_RETURNED ||
             (fault->kind == FAULT_OUTSIDE && !object_is_global(fault->object) &&
              !(fault->op->flags & OP_UNIFORM_ORIGIN)))
        fault_observer.on_fault(fault);
}

// What a thread polls for may come from the host or another kernel, which the mirror never shows.
static void on_deadlock(struct block *block) {
    for (uint32_t i = 0; i < block->launch->warp_count; i++)
        if (block->warps[i].has_polled)
            stop(block->launch, "it waits for memory that something else must write");
    if (!run.problem)
        run.report_deadlock(block);
}

static const struct observer overseer = {.before_access = before_access,
                                         .on_progress = on_progress,
                                         .on_block_end = on_block_end,
                                         .on_fault = on_fault};

static void adapt_checkers(struct launch *launch) {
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

// The engine reads parameters a word at a time, so a word of slack follows them.
static uint8_t *pack_arguments(const struct kernel *kernel, const struct arguments *arguments) {
    uint8_t *packed = xaligned(kernel->parameter_bytes + sizeof(uint64_t));
    for (size_t i = 0; i < arguments->count; i++)
        memcpy(packed + kernel->parameters[i].offset, arguments->items[i],
               kernel->parameters[i].size);
    return packed;
}

static void free_heap_block(struct object *object, void *context) {
    (void)context;
    if (object->kind == OBJECT_HEAP)
        memory_free(object, (struct provenance){0});
}

static void run_on_mirror(struct gpu_kernel *kernel, const struct request *request,
                          const struct arguments *arguments, const struct host_stack *stack) {
    static struct timeline *timeline;
    struct context *context = kernel->context;
    struct launch launch = {
        .kernel = kernel->on_cpu,
        .dynamic_shared_bytes = request->dynamic_shared_bytes,
        .arguments = pack_arguments(kernel->on_cpu, arguments),
        .is_cooperative = request->is_cooperative,
        .serial = ++checks.launch_count,
        .jobs = run.is_sample ? 1 : engine.jobs,
        .multiprocessors = (unsigned)context->multiprocessors,
        .resident_limit = (uint64_t)context->multiprocessors * RESIDENT_BLOCKS_EACH,
        .host_stack = stack,
        .observers = {&overseer},
    };
    memcpy(launch.grid, request->grid, sizeof launch.grid);
    memcpy(launch.shape, request->shape, sizeof launch.shape);
    driver.cuCtxGetLimit(&launch.heap_limit, CU_LIMIT_MALLOC_HEAP_SIZE);
    timeline = timeline ?: timeline_create_legacy(0);
    struct work work = timeline_submit(timeline, "launch", stack);
    unsigned covered = checks_attach(&launch, &work) & DEEP_CHECKS;
    adapt_checkers(&launch);
    mirror_begin(context);
    launch_run(&launch);
    timeline_host_waits_for_all();
    mirror_end();
    memory_visit_live(free_heap_block, NULL);
    free((void *)launch.arguments);
    coverage_count_handover(kernel, run.blocks_finished, launch.block_count,
                            run.problem ? 0 : covered & ~checks_cut_short());
}

static bool is_launchable(const struct gpu_kernel *kernel, const struct request *request) {
    int shared_limit = 0;
    driver.cuFuncGetAttribute(&shared_limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              kernel->original);
    for (size_t axis = 0; axis < 3; axis++)
        if (!request->grid[axis] || !request->shape[axis] ||
            request->grid[axis] > (axis ? UINT16_MAX : INT32_MAX))
            return false;
    return request->dynamic_shared_bytes <= (uint32_t)shared_limit;
}

bool hand_over(struct gpu_kernel *kernel, const struct request *request,
               const struct arguments *arguments, const struct host_stack *stack,
               bool is_admitted) {
    if (!is_admitted || !is_checking(DEEP_CHECKS))
        return false;
    engine_lock();
    enum depth depth = depth_of_next_launch(kernel);
    engine_unlock();
    if (depth == DEPTH_NONE || !is_launchable(kernel, request))
        return false;
    const char *problem = NULL;
    if (request->has_clusters || kernel->on_cpu->function->needs_cluster)
        problem = "it uses clusters";
    else if (!await_stream(request->stream,
                           depth == DEPTH_WHOLE ? WHOLE_PATIENCE_SECONDS : SAMPLE_PATIENCE_SECONDS))
        problem = "the work before it did not finish";
    engine_lock();
    if (!problem) {
        memset(&run, 0, sizeof run);
        run.is_sample = depth == DEPTH_SAMPLE;
        run.deadline = now() + SAMPLE_SECONDS;
        run_on_mirror(kernel, request, arguments, stack);
        problem = run.problem;
    }
    if (problem)
        coverage_note(kernel, "its hand-over failed: %s", problem);
    engine_unlock();
    return false;
}

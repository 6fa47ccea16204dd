#include "gpu/handover/saving.h"

#include "base/monotonic.h"
#include "finding/settings.h"
#include "gpu/faults/faults.h"
#include "gpu/handover/handover.h"
#include "gpu/handover/mirror.h"
#include "gpu/memory/own_memory.h"
#include "gpu/progress/markers.h"
#include "replay/capture.h"

enum { PATIENCE_SECONDS = 5, RERUN_SECONDS = 10, MOST_OBJECTS = 64, SHARE_OF_MEMORY = 16 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; // of the rest

static struct {
    struct capture *capture;
    VEC(struct mirror_copy) copies;
    uint64_t bytes;
    double deadline;
} current;

static bool is_copied(uint64_t address) {
    EACH(copy, &current.copies)
        if (address >= copy->range.start && address < copy->range.end)
            return true;
    return false;
}

static void plan_copy(const struct gpu_context *context, struct range range) {
    uint64_t size = range.end - range.start;
    if (range.start >= range.end || (is_copied(range.start) && is_copied(range.end - 1)) ||
        current.bytes + size > context->memory_bytes / SHARE_OF_MEMORY)
        return;
    vec_push(&current.copies, (struct mirror_copy){range, current.bytes});
    current.bytes += round_up(size, PAGE_BYTES);
}

static void plan_copies(const struct kept_launch *launch) {
    const struct gpu_kernel *kernel = launch->kernel;
    source_set written = sources_written(launch->survey);
    current.copies.count = current.bytes = 0;
    EACH(object, &launch->objects)
        if (object->sources & written)
            plan_copy(kernel->context, object->range);
    if (!(written & (launch->unknown | launch->inner)))
        return;
    struct live_object given[MOST_OBJECTS];
    size_t count =
        launch_objects(kernel, &launch->request, launch->origin.region_time, given, MOST_OBJECTS);
    for (size_t i = 0; i < count; i++)
        plan_copy(kernel->context, (struct range){given[i].base, given[i].base + given[i].size});
    EACH(variable, &kernel->instance->variables) {
        const struct object *object = &(*variable)->object;
        if (object->kind != OBJECT_CONSTANT && !starts_with(object->name, "$str"))
            plan_copy(kernel->context, (struct range){object->base, allocation_end(*variable)});
    }
}

static void make_copies(struct gpu_context *context, CUstream stream) {
    if (context->spare.left < current.bytes) {
        size_t size = MAX(current.bytes, 2 * context->spare.left);
        uint64_t address = own_chunk(context, size);
        context->spare = address ? (struct pool){address, .left = size} : context->spare;
    }
    size_t made = 0;
    EACH(copy, &current.copies) {
        uint64_t size = copy->range.end - copy->range.start,
                 at = context->spare.device + copy->address;
        if (copy->address + size <= context->spare.left &&
            !driver.cuMemcpyAsync(at, copy->range.start, size, stream))
            current.copies.items[made++] = (struct mirror_copy){copy->range, at};
    }
    current.copies.count = made;
}

bool saving_begin(const struct kept_launch *launch) {
    if (!settings_get()->launch_folder || pthread_mutex_trylock(&turn))
        return false;
    CUstreamCaptureMode mode = capture_relax();
    engine_lock();
    faults_poll(); // so that no earlier launch's are taken for this one's
    current.capture = capture_open(launch->kernel->on_cpu);
    plan_copies(launch);
    make_copies(launch->kernel->context, launch->request.stream);
    engine_unlock();
    capture_restore(mode);
    return true;
}

static void before_access(const struct access *access) {
    mirror_fetch(access);
    if ((access->effects & EFFECT_WRITE) && object_is_global(access->object) &&
        access->object->kind != OBJECT_HEAP && access->object->kind != OBJECT_WORKSPACE &&
        !is_copied(access->object->base + access->start +
                   access->offsets[first_lane(access->lanes)]))
        capture_add_caveat(current.capture,
                           "some of the memory that it writes was saved only after it had run");
}

static void on_progress(struct launch *launch, uint64_t blocks_started) {
    (void)blocks_started;
    if (monotonic_seconds() > current.deadline)
        launch_fail(launch, LAUNCH_ABANDONED);
}

// Runs it again on the CPU, with no checks, to learn which memory it touches.
static void rerun_and_save(const struct kept_launch *kept) {
    static const struct observer observer = {.before_access = before_access,
                                             .on_progress = on_progress};
    struct launch launch = hand_over_describe(kept);
    launch_attach(&launch, &observer);
    capture_attach(current.capture, &launch, mirror_fetch_part);
    current.deadline = monotonic_seconds() + RERUN_SECONDS;
    regions_launch_time = kept->origin.region_time;
    mirror_begin(kept->kernel->context, false);
    mirror_prefer(current.copies.items, current.copies.count);
    launch_run(&launch);
    capture_give_up(current.capture, mirror_problem());
    capture_close(current.capture);
    regions_launch_time = 0;
    hand_over_tidy(&launch);
}

void saving_end(const struct kept_launch *launch) {
    struct gpu_kernel *kernel = launch->kernel;
    CUstreamCaptureMode mode = capture_relax();
    bool has_ended =
        markers_await_stream(kernel->context, launch->request.stream, PATIENCE_SECONDS);
    engine_lock();
    faults_collect();
    if (kernel->is_launch_saved)
        capture_forget_errors(current.capture);
    kernel->is_launch_saved = false;
    if (faults_explain_loss())
        capture_give_up(current.capture, "it ended its context, and the memory with it; with "
                                         "--deep all, it would be saved before it ran");
    else if (!has_ended)
        capture_give_up(current.capture, "it did not end in time");
    if (kernel->instance->launches_from_device)
        capture_give_up(current.capture, "its module launches kernels from the device");
    if (has_ended && !faults_explain_loss() && capture_has_errors(current.capture))
        rerun_and_save(launch);
    else
        capture_close(current.capture);
    engine_unlock();
    capture_restore(mode);
    pthread_mutex_unlock(&turn);
}

#include "gpu/machine/machine.h"

#include "base/libraries.h"
#include "base/monotonic.h"
#include "gpu/call.h"
#include "gpu/machine/modules.h"
#include "gpu/machine/sanitizer.h"
#include "gpu/memory/own_memory.h"
#include "gpu/streams/launches.h"

// What is running may be waiting for something that this thread has yet to do.
enum { PATIENCE_SECONDS = 2 };
// NVIDIA's libraries read whole vectors and tiles, trusting that allocations are so aligned.
enum { LIBRARY_READ_GRANULE = 256 };

static VEC(struct machine_check *) all_checks;
static atomic_bool is_loss_explained;

static struct machine_check *take_check(struct gpu_context *context) {
    EACH(check, &all_checks)
        if (!(*check)->is_taken && (*check)->context == context)
            return *check;
    struct machine_check *check = NEW(struct machine_check);
    check->context = context;
    vec_push(&all_checks, check);
    return check;
}

static bool give_data(struct machine_check *check, CUstream stream) {
    struct gpu_context *context = check->context;
    check->data = check->data ?: own_device_memory(context, sizeof(struct patch_data));
    if (!check->report)
        check->report = own_host_memory(context, sizeof *check->report, &check->report_address);
    if (!check->data || !check->report || !(check->table = table_borrow(context, stream)).address)
        return false;
    const struct gpu_kernel *kernel = check->kernel;
    bool reads_ahead = !checks.is_strict && is_nvidia_kernel_library(kernel->library ?: "");
    struct patch_settings settings = {
        check->table.address, check->report_address, (uint32_t)check->object_count,
        reads_ahead ? LIBRARY_READ_GRANULE : 0, check->activity != NULL};
    for (size_t i = 0; i < check->object_count; i++)
        settings.objects[i] =
            (struct patch_object){check->objects[i].base, check->objects[i].size,
                                  check->objects[i].room, probe_shift(check->objects[i].size)};
    memset((void *)check->report->is_hit, 0, check->object_count * sizeof *check->report->is_hit);
    check->report->has_run = false;
    shared_races_begin(check, stream, &settings.shared);
    if (!driver.cuMemcpyAsync(check->data, (uint64_t)&settings,
                              offsetof(struct patch_settings, objects[check->object_count]),
                              stream) &&
        sanitizer_set_data(kernel->original, check->data))
        return true;
    table_return(check->table, stream);
    shared_races_end(check);
    return false;
}

static bool prepare(struct machine_check *check, CUstream stream, bool is_stream_idle) {
    struct gpu_kernel *kernel = check->kernel;
    const char *obstacle = sanitizer_obstacle(check->context);
    check->is_patched = !obstacle;
    if (obstacle) {
        notice(MESSAGE_NOTE,
               "kernels without PTX were checked only for writes to the padding of their buffers, "
               "because %s",
               obstacle);
        return is_stream_idle && padding_watch(check);
    }
    if (!kernel->module || !module_patch(kernel->module, shared_races_are_sought(kernel))) {
        if (!coverage_of(kernel)->was_patched)
            coverage_note(kernel, "it could not be patched");
        return false;
    }
    kernel->module->grant = check->grant;
    return give_data(check, stream);
}

static struct machine_check *begin_check(struct gpu_kernel *kernel,
                                         const struct launch_request *request,
                                         struct launch_origin origin, struct budget_grant grant,
                                         struct activity *activity) {
    if (!is_loss_explained)
        machine_collect(CUDA_SUCCESS);
    bool is_stream_idle = markers_await_stream(kernel->context, request->stream, PATIENCE_SECONDS);
    if (kernel->module && !kernel->module->is_patched)
        markers_await_module(kernel->context, kernel->module, request->stream, PATIENCE_SECONDS);
    engine_lock();
    struct machine_check *check = take_check(kernel->context);
    check->start = monotonic_seconds();
    check->kernel = kernel;
    check->grant = grant;
    check->activity = activity && activity->wants_probes ? activity : NULL;
    check->summary = summarise_request(request, origin);
    check->object_count =
        launch_objects(kernel, request, origin.region_time, check->objects, PATCH_OBJECTS);
    check->is_taken = !engine.captures && prepare(check, request->stream, is_stream_idle);
    if (!check->is_taken)
        budget_spend(grant, monotonic_seconds() - check->start);
    return check->is_taken ? check : NULL;
}

struct machine_check *machine_begin(struct gpu_kernel *kernel, const struct launch_request *request,
                                    struct launch_origin origin, struct deep_choice choice,
                                    struct activity *activity) {
    struct machine_check *check = NULL;
    if (choice.depth != DEPTH_NONE)
        check = begin_check(kernel, request, origin, choice.grant, activity);
    else
        engine_lock();
    struct gpu_module *module = kernel->module;
    if (module && !check && !module_unpatch(module))
        sanitizer_set_data(kernel->original, 0);
    if (module)
        module->launches_on_the_way++;
    if (!(check && check->is_patched) && is_checking(CHECK_BIT(MEMORY)))
        launch_check_freed(kernel, request, origin);
    engine_unlock();
    return check;
}

enum memory_coverage machine_end(struct gpu_kernel *kernel, struct machine_check *check,
                                 CUstream stream, struct ticket ticket) {
    engine_lock();
    if (kernel->module)
        kernel->module->launches_on_the_way--;
    if (check && check->is_patched) {
        sanitizer_set_data(kernel->original, 0);
        table_return(check->table, stream);
    }
    engine_unlock();
    if (!check)
        return NOT_COVERED;
    bool has_ended = ticket_await(ticket, stream, kernel->is_slow ? 0 : PATIENCE_SECONDS);
    engine_lock();
    budget_spend(check->grant, has_ended ? monotonic_seconds() - check->start : PATIENCE_SECONDS);
    kernel->is_slow |= !has_ended;
    enum memory_coverage coverage = NOT_COVERED;
    if (check->is_patched && (check->report->has_run || !has_ended))
        coverage = check->report->is_full ? COVERED_PARTLY : COVERED_BY_PATCHES;
    else if (!check->is_patched && has_ended)
        coverage = COVERED_PARTLY;
    if (check->activity && check->is_patched && has_ended && check->report->has_run)
        launch_activity_take_probes(check->activity, check->objects, check->object_count,
                                    (struct patch_report *)check->report);
    check->ticket = ticket;
    check->is_taken = check->is_late = check->is_patched && !has_ended;
    if (has_ended)
        check->is_patched ? (void)machine_judge(check, CUDA_SUCCESS) : padding_compare(check);
    engine_unlock();
    // If it has ended the context, it is judged before the program frees what it used.
    if (!has_ended && !engine.captures)
        machine_collect(driver.cuStreamQuery(stream));
    return coverage;
}

bool machine_collect(CUresult result) {
    CUresult loss = ends_context(result) ? result : CUDA_SUCCESS;
    engine_lock();
    is_loss_explained = is_loss_explained && loss;
    EACH(each, &all_checks) {
        struct machine_check *check = *each;
        bool has_ended = ticket_is_passed(check->ticket);
        if (!check->is_late || !(has_ended || loss) || !context_enter(check->context))
            continue;
        if (machine_judge(check, has_ended ? CUDA_SUCCESS : loss))
            is_loss_explained = true;
        check->is_taken = check->is_late = false;
        context_leave();
    }
    engine_unlock();
    return is_loss_explained;
}

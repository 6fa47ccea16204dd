#include "gpu/code/kept_launch.h"

#include "gpu/code/libraries.h"
#include "gpu/memory/writes.h"

static struct bounds bounds_of_source(const struct kept_launch *launch,
                                      const struct pointer_source *source, uint64_t *pointer) {
    const struct gpu_kernel *kernel = launch->kernel;
    if (source->variable) {
        *pointer = kernel->instance->module->variables[source->variable->index].address;
        return (struct bounds){*pointer, *pointer + source->variable->size, true};
    }
    const uint8_t *argument = launch_argument(&launch->request, kernel->on_cpu, source->parameter);
    memcpy(pointer, argument + source->offset, sizeof *pointer);
    struct bounds bounds = bounds_of_pointer(*pointer, launch->origin.region_time);
    if (!bounds.end && objects_adopt(*pointer, kernel->context))
        bounds = bounds_of_pointer(*pointer, launch->origin.region_time);
    // The bounds may take in the object before, whose end this could be.
    if (bounds.is_strict && bounds.base != *pointer)
        return (struct bounds){*pointer, bounds.end};
    return bounds;
}

static void add_source(struct kept_launch *launch, size_t index) {
    uint64_t pointer = 0;
    source_set source = UINT64_C(1) << index;
    struct bounds bounds =
        bounds_of_source(launch, &launch->survey->sources.items[index], &pointer);
    if (bounds.end <= bounds.base) {
        launch->unknown |= may_be_pointer(pointer) ? source : 0;
        return;
    }
    launch->inner |= bounds.is_strict ? 0 : source;
    struct reached_object *object = launch->objects.items, *end = object + launch->objects.count;
    while (object < end && object->range.start != bounds.base)
        object++;
    launch->objects.count += object == end;
    *object = (struct reached_object){{bounds.base, bounds.end}, object->sources | source};
}

struct kept_launch *kept_launch_create(struct gpu_kernel *kernel,
                                       const struct launch_request *request,
                                       struct launch_origin origin) {
    const struct survey *survey = &kernel_filter_plan(kernel)->survey;
    size_t sources = survey->sources.count, bytes = kernel->on_cpu->parameter_bytes;
    struct kept_launch *launch =
        xcalloc(1, sizeof *launch + sources * sizeof *launch->objects.items + bytes);
    *launch = (struct kept_launch){1,
                                   kernel,
                                   survey,
                                   *request,
                                   origin,
                                   .time = writes_clock,
                                   .objects = {(void *)(launch + 1)},
                                   SOURCE_UNKNOWN};
    uint8_t *packed = (uint8_t *)(launch->objects.items + sources);
    launch_pack_arguments(request, kernel->on_cpu, packed);
    launch->request.arguments = NULL;
    launch->request.packed = packed;
    launch->request.packed_size = bytes;
    for (size_t i = 0; i < sources; i++)
        add_source(launch, i);
    launch->shape = launch_shape(kernel, request, origin.region_time);
    launch->fingerprint = launch_fingerprint(kernel, request);
    return launch;
}

struct kept_launch *kept_launch_hold(struct kept_launch *launch) {
    launch->users++;
    return launch;
}

void kept_launch_release(struct kept_launch *launch) {
    if (launch && !--launch->users)
        free(launch);
}

void kept_launch_note_writes(const struct kept_launch *launch) {
    source_set written = sources_written(launch->survey);
    EACH(object, &launch->objects) {
        if (!(object->sources & written))
            continue;
        writes_note(object->range);
        struct gpu_allocation *allocation = allocation_at(object->range.start);
        if (allocation)
            allocation->may_keep_gaps |= launch->kernel->may_leave_gaps;
    }
    if (written & launch->unknown)
        writes_note_anywhere();
    else if (written & launch->inner)
        writes_forget_unwritten();
}

bool kept_launch_reaches(const struct kept_launch *launch, source_set sources, struct range range) {
    EACH(object, &launch->objects)
        if ((object->sources & sources) && ranges_overlap(object->range, range))
            return true;
    return sources & launch->unknown;
}

bool kept_launch_is_steady(const struct kept_launch *launch, uint64_t time) {
    EACH(object, &launch->objects)
        if ((object->sources & launch->survey->steers) && !writes_spared(object->range, time))
            return false;
    return !(launch->survey->steers & launch->unknown);
}

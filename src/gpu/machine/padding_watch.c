// Without patches, a write past a buffer shows in the padding behind it.
#include "check/libraries/extents.h"
#include "gpu/machine/machine.h"
#include "gpu/progress/blame.h"

enum { PATTERN = 0xa5 };

static size_t watched_bytes(const struct live_object *object) {
    return MIN(object->room - object->size, WATCHED_PADDING);
}

static bool read_padding(const struct gpu_context *context, const struct live_object *object,
                         uint8_t *bytes) {
    return context_copy(context, (uint64_t)bytes, object->base + object->size,
                        watched_bytes(object));
}

// A region's padding was another's bytes a moment ago, and pending work may still use those. So it
// gets no pattern, and is compared only if no other launch is under way.
bool padding_watch(struct machine_check *check) {
    const struct gpu_context *context = check->context;
    bool is_alone = markers_await_module(context, NULL, NULL, 0);
    size_t count = 0;
    for (size_t i = 0; i < check->object_count; i++) {
        struct live_object object = check->objects[i];
        if (!watched_bytes(&object) || (object.is_region && !is_alone))
            continue;
        if (!object.is_region)
            driver.cuMemsetD8Async(object.base + object.size, PATTERN, watched_bytes(&object),
                                   context->stream);
        if (read_padding(context, &object, check->padding[count]))
            check->objects[count++] = object;
    }
    return (check->object_count = count);
}

static void report(const struct machine_check *check, const struct live_object *live, size_t first,
                   size_t last) {
    struct object copy;
    const struct object *object = object_near(live->base, check->summary.region_time, &copy);
    struct finding_builder builder;
    if (extent_was_reported(live->base) ||
        !builder_begin(&builder, (struct occurrence){FINDING_OUT_OF_BOUNDS, check->kernel,
                                                     check->summary.host_stack, .count = 1}))
        return;
    builder.message.finding.message =
        builder_printf(&builder, "a write %s, which changed %s bytes of the padding there",
                       builder_position(&builder, object, (int64_t)(live->size + first), 1),
                       GROUPED(last - first + 1));
    builder.message.finding.facts =
        (struct finding_facts){live->base + live->size + first, last - first + 1, "global"};
    builder_add_kernel(&builder, "write", check->kernel);
    builder_add_launch(&builder, "launched", &check->summary);
    builder_add_history(&builder, object);
    builder_send(&builder);
}

void padding_compare(const struct machine_check *check) {
    for (size_t i = 0; i < check->object_count; i++) {
        const struct live_object *object = &check->objects[i];
        struct live_object now = live_object_at(object->base, regions_time);
        uint8_t bytes[WATCHED_PADDING];
        size_t first = 0, end = watched_bytes(object);
        if (now.base != object->base || now.size != object->size ||
            !read_padding(check->context, object, bytes))
            continue;
        while (first < end && bytes[first] == check->padding[i][first])
            first++;
        while (first < end && bytes[end - 1] == check->padding[i][end - 1])
            end--;
        if (first < end)
            report(check, object, first, end - 1);
    }
}

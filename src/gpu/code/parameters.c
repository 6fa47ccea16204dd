#include "gpu/code/parameters.h"

enum { WORD = sizeof(uint64_t), ALIASES_SEEN = 16 };

struct launch_summary summarise_request(const struct launch_request *request,
                                        struct launch_origin origin) {
    struct launch_summary summary = {.dynamic_shared_bytes = request->dynamic_shared_bytes,
                                     .host_stack = origin.stack,
                                     .region_time = origin.region_time};
    memcpy(summary.grid, request->grid, sizeof summary.grid);
    memcpy(summary.shape, request->shape, sizeof summary.shape);
    return summary;
}

// NULL if the request lacks it.
static const uint8_t *bytes_of_argument(const struct gpu_kernel *kernel,
                                        const struct launch_request *request, size_t index) {
    struct range place = kernel->parameters.items[index];
    if (request->arguments)
        return request->arguments[index];
    return place.end <= request->packed_size ? (const uint8_t *)request->packed + place.start
                                             : NULL;
}

// A walk over the arguments, a word or less at a time.
struct words {
    const struct gpu_kernel *kernel;
    const struct launch_request *request;
    size_t parameter, offset;
    uint64_t value;
};

static bool next_word(struct words *w) {
    for (; w->parameter < w->kernel->parameters.count; w->parameter++, w->offset = 0) {
        struct range place = w->kernel->parameters.items[w->parameter];
        const uint8_t *bytes = bytes_of_argument(w->kernel, w->request, w->parameter);
        if (!bytes || place.start + w->offset >= place.end)
            continue;
        size_t left = place.end - place.start - w->offset;
        w->value = 0;
        if (left >= WORD) // a copy of a known size is one load
            memcpy(&w->value, bytes + w->offset, WORD);
        else
            memcpy(&w->value, bytes + w->offset, left);
        w->offset += WORD;
        return true;
    }
    return false;
}

static uint64_t hash_geometry(const struct gpu_kernel *kernel,
                              const struct launch_request *request) {
    uint64_t hash = hash_bytes((uintptr_t)kernel, request->grid, sizeof request->grid);
    return hash_bytes(hash + request->dynamic_shared_bytes, request->shape, sizeof request->shape);
}

uint64_t launch_shape(const struct gpu_kernel *kernel, const struct launch_request *request,
                      uint64_t time) {
    uint64_t hash = hash_geometry(kernel, request), bases[ALIASES_SEEN];
    size_t count = 0;
    for (struct words words = {kernel, request}; next_word(&words);) {
        if (!may_be_pointer(words.value)) {
            hash = hash_word(hash + 1, words.value);
            continue;
        }
        struct live_object object = live_object_at(words.value, time);
        size_t alias = 0;
        while (alias < count && bases[alias] != object.base)
            alias++;
        if (alias == count && count < ALIASES_SEEN)
            bases[count++] = object.base;
        uint64_t facts[] = {words.value - object.base, object.size,
                            alias < ALIASES_SEEN ? alias : object.base};
        // The padding of a structure holds whatever addresses were on the host's stack. It cannot
        // be left out where one verdict is to serve the shape.
        hash = object.room ? hash_bytes(hash, facts, sizeof facts)
                           : hash_word(hash + 1, kernel->on_cpu ? words.value : 0);
    }
    return hash;
}

uint64_t launch_fingerprint(const struct gpu_kernel *kernel, const struct launch_request *request) {
    uint64_t hash = hash_geometry(kernel, request);
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        struct range place = kernel->parameters.items[i];
        const uint8_t *bytes = bytes_of_argument(kernel, request, i);
        hash = bytes ? hash_bytes(hash, bytes, place.end - place.start) : hash;
    }
    return hash;
}

size_t launch_objects(const struct gpu_kernel *kernel, const struct launch_request *request,
                      uint64_t time, struct live_object *objects, size_t most) {
    size_t count = 0;
    for (struct words words = {kernel, request}; count < most && next_word(&words);) {
        struct live_object object = may_be_pointer(words.value) ? live_object_at(words.value, time)
                                                                : (struct live_object){0};
        size_t known = 0;
        while (known < count && objects[known].base != object.base)
            known++;
        if (object.room && known == count)
            objects[count++] = object;
    }
    return count;
}

// A structure's unused fields often hold stale pointers, so only whole arguments count.
void launch_check_freed(const struct gpu_kernel *kernel, const struct launch_request *request,
                        struct launch_origin origin) {
    for (struct words words = {kernel, request}; !kernel->library && next_word(&words);) {
        struct range place = kernel->parameters.items[words.parameter];
        const struct gpu_allocation *freed =
            place.end - place.start == WORD && may_be_pointer(words.value)
                ? allocation_at(words.value)
                : NULL;
        struct finding_builder builder;
        if (!freed || !freed->is_held || words.value >= allocation_end(freed) ||
            !builder_begin(&builder, (struct occurrence){FINDING_USE_AFTER_FREE, origin.stack,
                                                         kernel, words.parameter, 1}))
            continue;
        struct launch_summary summary = summarise_request(request, origin);
        builder.message.finding.is_doubtful = true;
        builder.message.finding.message = builder_printf(
            &builder, "argument %zu of " FUNCTION_NAME " points into %s that has been freed",
            words.parameter + 1, kernel->name, builder_object(&builder, &freed->object));
        builder_add_launch(&builder, "launched", &summary);
        builder.message.finding.sites.items[0].is_culprit = true;
        builder_add_history(&builder, &freed->object);
        builder_send(&builder);
    }
}

// kept_launch.h: a launch of a kernel with PTX, with the objects that its pointers lead to, kept so
// that the CPU engine can run it later. Callers hold the engine's lock.
#pragma once

#include "gpu/code/parameters.h"
#include "gpu/progress/markers.h"

struct reached_object {
    struct range range;
    source_set sources;
};

struct kept_launch {
    unsigned users;
    struct gpu_kernel *kernel;
    const struct survey *survey;
    struct launch_request request; // with its own copy of the arguments
    struct launch_origin origin;
    uint64_t shape, fingerprint;
    uint64_t time;        // of the writes, before its own
    struct ticket ticket; // once it has been made
    struct {
        struct reached_object *items;
        size_t count;
    } objects;
    source_set unknown; // the sources that may lead to any object
    source_set inner;   // those that start inside one, and so may be another's, shifted
};

// The request must supply all its arguments.
struct kept_launch *kept_launch_create(struct gpu_kernel *kernel,
                                       const struct launch_request *request,
                                       struct launch_origin origin);
struct kept_launch *kept_launch_hold(struct kept_launch *launch);
void kept_launch_release(struct kept_launch *launch); // NULL is ignored

// Tells writes.h, as it is about to be made.
void kept_launch_note_writes(const struct kept_launch *launch);
// Whether it may use the range through one of these sources.
bool kept_launch_reaches(const struct kept_launch *launch, source_set sources, struct range range);
// Whether it would make the accesses now that it would have made at that time.
bool kept_launch_is_steady(const struct kept_launch *launch, uint64_t time);

static inline source_set sources_written(const struct survey *survey) {
    return (survey->writes | survey->updates) & ~SOURCE_PRIVATE;
}

static inline source_set sources_read(const struct survey *survey) {
    return (survey->reads | survey->updates) & ~SOURCE_PRIVATE;
}

static inline uint64_t blocks_in(const struct launch_request *request) {
    return (uint64_t)request->grid[0] * request->grid[1] * request->grid[2];
}

static inline uint64_t threads_in_block(const struct launch_request *request) {
    return (uint64_t)request->shape[0] * request->shape[1] * request->shape[2];
}

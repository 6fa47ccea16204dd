// captured.h: what a capture holds, for capture.c to fill in and describe.c to save.
#pragma once

#include "base/spinlock.h"
#include "launch_file/launch_file.h"
#include "replay/capture.h"

// An object as it was when the launch first met it.
struct captured_object {
    struct object *live, copy;
    bool is_new; // the launch allocated it
    VEC(struct saved_piece) pieces;
};

struct capture {
    const struct kernel *kernel;
    const struct launch *launch;
    object_fetcher *fetch;
    uint64_t number, region_time, blocks_finished;
    VEC(struct captured_error {
        const char *kind;
        uint32_t counter; // 0 if it has yet to be reported
    }) errors;
    const char *_Atomic problem, *_Atomic caveat;

    struct spinlock lock; // of the rest
    struct arena arena;
    struct map by_object, pages;
    VEC(struct captured_object *) objects;
    uint64_t bytes;
};

struct captured_object *capture_object(struct capture *capture, struct object *object);
// Keeps the pages of this part that have not been kept.
void capture_pages(struct capture *capture, struct captured_object *object, uint64_t offset,
                   uint64_t size);

// The result lives in the capture's arena.
struct saved_launch describe_capture(struct capture *capture);
// Tells a file from another build of it; 0 if there is none.
uint64_t stamp_of_file(const char *path);
static inline bool is_saved_variable(const struct ptx_variable *variable) {
    return variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST;
}

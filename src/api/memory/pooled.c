// Lets libraries' allocators tell the CPU engine of the regions inside its allocations.
#include "api/call.h"
#include "api/graph/capture.h"
#include "api/stream/task.h"
#include "check/checks.h"
#include "check/libraries/libraries.h"

static struct object *find(uint64_t address) {
    return memory_find(address);
}

// Work that is still queued may yet read what the memory held before.
static void note_unwritten(struct range range) {
    struct object *object = memory_find(range.start);
    if (!tasks_outstanding())
        checks_assume_written(
            (struct span){object, range.start - object->base, range.end - range.start}, false);
}

static const struct memory_keeper KEEPER = {api_lock, api_unlock, find, capture_is_under_way,
                                            .note_unwritten = note_unwritten};

__attribute__((constructor)) static void watch_libraries(void) {
    libraries_watch(&KEEPER);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(const void *info) {
    return nvtx_take_annotations(info);
}

#include "check/python_frames.h"

#include "base/alloc.h"
#include "base/map.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { NONE = -1, OLDEST_MINOR = 8, MAX_DEPTH = 100 };
// A code object's address is used again once it is freed, as a notebook's cells are. These bytes of
// it hold its first line and its file's name.
enum { CODE_START = 24, CODE_END = 120, TYPE_OFFSET = 8, TAG_BITS = 7 };

// Offsets in the thread's state, in what that points at if it is not the frame, and in a frame.
static const struct layout {
    int current, within, code, previous, position, position_size;
} LAYOUTS[] = {
    {24, NONE, 32, 24, 104, 4}, // 3.8
    {24, NONE, 32, 24, 104, 4}, {24, NONE, 32, 24, 96, 4}, {56, 8, 32, 48, 56, 8},
    {56, 0, 0, 8, 56, 8},       {72, NONE, 0, 8, 56, 8},   {72, NONE, 0, 8, 56, 8}, // 3.14
};

static const struct layout *layout;
static const void *code_type;

// The builds without a global lock have another head on their objects.
static void find_layout(void) {
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    dlerror();
    if (!version || !starts_with(version(), "3.") || strstr(version(), "free-threading"))
        return;
    size_t index = strtoul(version() + strlen("3."), NULL, 10) - OLDEST_MINOR;
    layout = index < COUNT_OF(LAYOUTS) ? &LAYOUTS[index] : NULL;
}

static const char *pointer_at(const char *record, int offset) {
    return record ? *(const char *const *)(record + offset) : NULL;
}

// A plain sum, since this runs for every frame at every launch, allocation and free.
static uint64_t digest_of_code(const char *code) {
    uint64_t sum = 0;
    for (const uint64_t *word = (const void *)(code + CODE_START);
         word < (const uint64_t *)(code + CODE_END); word++)
        sum += *word;
    return hash_word(sum, 0);
}

static uint64_t position_in(const char *frame) {
    const void *field = frame + layout->position;
    return layout->position_size == sizeof(uint32_t) ? *(const uint32_t *)field
                                                     : *(const uint64_t *)field;
}

uint64_t python_frames_hash(const void *thread_state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_layout);
    if (!layout)
        return 0;
    const char *frame = pointer_at(thread_state, layout->current);
    frame = layout->within == NONE ? frame : pointer_at(frame, layout->within);
    uint64_t hash = 1;
    for (size_t depth = 0; frame && depth < MAX_DEPTH; depth++) {
        const char *code = pointer_at(frame, layout->code);
        code -= (uintptr_t)code & TAG_BITS;
        if (pointer_at(code, TYPE_OFFSET) == code_type)
            hash = hash_word(hash, hash_word(digest_of_code(code), position_in(frame)));
        frame = pointer_at(frame, layout->previous);
    }
    return hash;
}

// Extensions let go of the interpreter's lock before they launch, and taking it back could deadlock
// with locks of their own. So where the interpreter exports what its crash handler prints stacks
// with, which needs no lock, we use that. Elsewhere we take the lock and use the stable API.
#include "check/python.h"

#include "base/map.h"
#include "base/text.h"
#include "check/libraries/ranges.h"
#include "check/python_frames.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_FRAMES = 100, MAX_DUMP_BYTES = 1 << 16 };

typedef struct python_object *object;

// clang-format off
#define PYTHON_FUNCTIONS(X) /* result, name, parameters */ \
    X(int, Py_IsInitialized, (void)) \
    X(void *, PyGILState_GetThisThreadState, (void)) \
    X(int, PyGILState_Ensure, (void)) \
    X(void, PyGILState_Release, (int)) \
    X(object, PyThreadState_GetFrame, (void *)) \
    X(object, PyFrame_GetBack, (object)) \
    X(object, PyFrame_GetCode, (object)) \
    X(int, PyFrame_GetLineNumber, (object)) \
    X(object, PyObject_GetAttrString, (object, const char *)) \
    X(const char *, PyUnicode_AsUTF8AndSize, (object, ssize_t *)) \
    X(void, Py_DecRef, (object))
#define AS_FIELD(result, name, parameters) result(*name) parameters;
#define LOAD(result, name, parameters) is_complete &= !!(python.name = dlsym(RTLD_DEFAULT, #name));
// clang-format on

static struct {
    PYTHON_FUNCTIONS(AS_FIELD)
    void (*dump_traceback)(int descriptor, void *thread);
    bool is_present;
} python;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map stacks; // by their text

static void look_for_python(void) {
    bool is_complete = true;
    PYTHON_FUNCTIONS(LOAD)
    python.dump_traceback = dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
    python.is_present = is_complete;
    dlerror();
}

bool is_python(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_python);
    return python.is_present;
}

static void dump_without_lock(void *thread, struct text *out) {
    char *bytes = xrealloc(NULL, MAX_DUMP_BYTES);
    int file = memfd_create("traceback", MFD_CLOEXEC);
    python.dump_traceback(file, thread);
    ssize_t length = pread(file, bytes, MAX_DUMP_BYTES, 0);
    text_append(out, bytes, (size_t)MAX(length, 0));
    close(file);
    free(bytes);
}

static void add_attribute(struct text *out, object code, const char *name) {
    object value = python.PyObject_GetAttrString(code, name);
    text_add(out, (value ? python.PyUnicode_AsUTF8AndSize(value, NULL) : NULL) ?: "?");
    python.Py_DecRef(value);
}

// In the form that the crash handler uses.
static void dump_with_lock(void *thread, struct text *out) {
    int state = python.PyGILState_Ensure();
    object frame = python.PyThreadState_GetFrame(thread);
    for (size_t depth = 0; frame && depth < MAX_FRAMES; depth++) {
        object code = python.PyFrame_GetCode(frame), caller = python.PyFrame_GetBack(frame);
        text_add(out, "  File \"");
        add_attribute(out, code, "co_filename");
        text_printf(out, "\", line %d in ", python.PyFrame_GetLineNumber(frame));
        add_attribute(out, code, "co_name");
        text_add(out, "\n");
        python.Py_DecRef(code);
        python.Py_DecRef(frame);
        frame = caller;
    }
    python.Py_DecRef(frame);
    python.PyGILState_Release(state);
}

// The crash handler writes what is not ASCII as \xNN, \uNNNN or \UNNNNNNNN.
static const char *unescape(const char *at, const char *end) {
    struct text text = {0};
    while (at < end) {
        int digits = *at != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        char hex[9] = "";
        if (!digits || at + 2 + digits > end) {
            text_append(&text, at++, 1);
            continue;
        }
        unsigned long point = strtoul(memcpy(hex, at + 2, (size_t)digits), NULL, 16);
        int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        text_printf(&text, "%c", (int)((more ? 0xff80 >> more : 0) | point >> 6 * more));
        while (more--)
            text_printf(&text, "%c", (int)(0x80 | (point >> 6 * more & 0x3f)));
        at += 2 + digits;
    }
    const char *copy = arena_strdup(&stacks.keys, text_string(&text));
    text_deinit(&text);
    return copy;
}

static bool is_installed_package(const char *file) {
    return strstr(file, "/lib/warpcheck/python/") || strstr(file, "/site-packages/") ||
           strstr(file, "/dist-packages/") || file[0] == '<';
}

// A frame is:   File "NAME", line N in FUNCTION
// The frames of installed packages are left out, unless there are no others.
static struct host_stack *parse(const char *text) {
    struct host_stack *stack = xcalloc(1, sizeof *stack + MAX_FRAMES * sizeof *stack->frames);
    size_t own = 0;
    while (stack->count < MAX_FRAMES && (text = strstr(text, "  File \""))) {
        const char *file = text + strlen("  File \""), *end = strchrnul(file, '\n'),
                   *line = memmem(file, (size_t)(end - file), "\", line ", strlen("\", line "));
        const char *function = line ? memmem(line, (size_t)(end - line), " in ", 4) : NULL;
        text = end;
        if (!function)
            continue;
        struct host_frame *frame = &stack->frames[stack->count++];
        *frame = (struct host_frame){.function = unescape(function + strlen(" in "), end),
                                     unescape(file, line),
                                     (uint32_t)strtoul(line + strlen("\", line "), NULL, 10)};
        stack->is_in_autotuner |= strstr(frame->file, "/torch/_inductor/runtime/") != NULL;
        if (!is_installed_package(frame->file))
            stack->frames[own++] = *frame;
    }
    stack->count = own ?: stack->count;
    return xrealloc(stack, sizeof *stack + stack->count * sizeof *stack->frames);
}

static struct host_stack *name_frames(void *thread) {
    struct text text = {0};
    (python.dump_traceback ? dump_without_lock : dump_with_lock)(thread, &text);
    pthread_mutex_lock(&lock);
    struct host_stack *stack = map_get_string(&stacks, text_string(&text));
    if (!stack) {
        stack = parse(text_string(&text));
        *map_place_string(&stacks, text_string(&text)) = stack;
    }
    pthread_mutex_unlock(&lock);
    text_deinit(&text);
    return stack;
}

// Naming the frames takes a hundred times as long as a launch, so it is done once for each stack.
static const struct host_stack *stack_with_hash(uint64_t hash, void *thread) {
    static struct map by_hash;
    pthread_mutex_lock(&lock);
    struct host_stack *stack = map_get(&by_hash, &hash, sizeof hash);
    pthread_mutex_unlock(&lock);
    if (!stack && (stack = name_frames(thread)) && hash) {
        pthread_mutex_lock(&lock);
        *map_place(&by_hash, &hash, sizeof hash) = stack;
        pthread_mutex_unlock(&lock);
    }
    return stack && stack->count ? stack : NULL;
}

// One operator's allocations, launches and frees all have the same stack.
static const struct host_stack *stack_of_thread(void *thread) {
    static _Thread_local struct {
        uint64_t hash;
        const struct host_stack *stack;
    } last;
    uint64_t hash = python_frames_hash(thread);
    if (!hash || hash != last.hash)
        last = (__typeof__(last)){hash, stack_with_hash(hash, thread)};
    return last.stack;
}

// PyTorch runs a backward pass on a thread of its own, while the one that asked for it waits.
static bool is_autograd_thread(void) {
    static _Thread_local char name[16];
    if (!*name)
        pthread_getname_np(pthread_self(), name, sizeof name);
    return starts_with(name, "pt_autograd");
}

bool python_is_running(void) {
    return is_python() && python.Py_IsInitialized();
}

const struct host_stack *python_stack(void) {
    static const struct host_stack *_Atomic latest;
    if (!python_is_running())
        return NULL;
    void *thread = python.PyGILState_GetThisThreadState();
    const struct host_stack *stack = thread ? stack_of_thread(thread) : NULL;
    if (is_autograd_thread())
        return stack_in_ranges(stack ?: latest);
    if (stack)
        latest = stack;
    return stack_in_ranges(stack);
}

const struct host_stack *program_stack(void) {
    return python_stack() ?: host_stack_capture(NULL);
}

#include "gpu/machine/sanitizer.h"

#include "base/text.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#define ENV_LIBRARY "WARPCHECK_SANITIZER_API"
#define LIBRARY "libsanitizer-public.so"
#define MISSING \
    "NVIDIA's Sanitizer API was not found; pip install nvidia-cuda-sanitizer-api provides it"

// The API's types and numbers are spelled out, so that building needs none of its headers.
// clang-format off
#define API_FUNCTIONS(X) \
    X(sanitizerSubscribe, (void **subscriber, void *callback, void *data)) \
    X(sanitizerUnsubscribe, (void *subscriber)) \
    X(sanitizerGetResultString, (int result, const char **text)) \
    X(sanitizerAddPatches, (const void *image, CUcontext context)) \
    X(sanitizerPatchInstructions, (int instruction, CUmodule module, const char *patch)) \
    X(sanitizerPatchModule, (CUmodule module)) \
    X(sanitizerUnpatchModule, (CUmodule module)) \
    X(sanitizerSetCallbackData, (CUfunction function, const void *data))
#define AS_FIELD(name, parameters) int (*name) parameters;
#define LOAD(name, parameters) is_complete &= !!(api.name = dlsym(library, #name));
// clang-format on

static const struct {
    int instruction;
    const char *patch;
    bool is_newer; // than some versions of the API
    bool is_for_races;
} PATCHES[] = {
    {1, "on_block"},
    {3, "on_access"},
    {14, "on_async_copy"},
    {30, "on_bulk_load", true},
    {35, "on_bulk_store", true},
    {37, "on_bulk_store", true},
    {4, "on_shared_access", false, true},
    {6, "on_barrier", false, true},
    {13, "on_other_barrier", false, true},
    {21, "on_other_barrier", false, true},
};

extern const char patches_fatbin[];

static struct { API_FUNCTIONS(AS_FIELD) } api;
static void *api_library, *subscriber;
static const char *obstacle = "the driver was initialised unseen";

// A toolkit, or a Python environment, or a folder of one.
static void *open_under(const char *folder, size_t length) {
    static const char *const PLACES[] = {
        "compute-sanitizer",
        "../compute-sanitizer",
        "../lib",
        "../lib/python3*/*-packages/nvidia/cu*/lib",
        "../local/lib/python3*/*-packages/nvidia/cu*/lib",
        "../../nvidia/cu*/lib",
        "../lib/nvidia-cuda-toolkit/compute-sanitizer",
    };
    void *library = NULL;
    for (size_t i = 0; length && *folder == '/' && !library && i < COUNT_OF(PLACES); i++) {
        struct text pattern = {0};
        glob_t found;
        text_printf(&pattern, "%.*s/%s/" LIBRARY, (int)length, folder, PLACES[i]);
        if (!glob(pattern.bytes, 0, NULL, &found))
            library = dlopen(found.gl_pathv[found.gl_pathc - 1], RTLD_LAZY);
        globfree(&found);
        text_deinit(&pattern);
    }
    return library;
}

static void *open_beside(const char *file) {
    return file ? open_under(file, (size_t)(path_basename(file) - file)) : NULL;
}

static int note_wheel(struct dl_phdr_info *object, size_t size, void *found) {
    (void)size;
    if (strstr(object->dlpi_name, "-packages/"))
        *(const char **)found = object->dlpi_name;
    return strstr(object->dlpi_name, "/nvidia/cu") != NULL;
}

static void *open_library(void) {
    const char *named = getenv(ENV_LIBRARY);
    if (named)
        return *named ? dlopen(named, RTLD_LAZY) : NULL;
    const char *wheel = NULL, *home = getenv("CUDA_HOME") ?: getenv("CUDA_PATH") ?: "";
    dl_iterate_phdr(note_wheel, &wheel);
    void *library = open_beside(wheel) ?: open_beside((const char *)getauxval(AT_EXECFN));
    library = library ?: open_under(home, strlen(home));
    for (const char *at = getenv("PATH") ?: ""; !library && *at; at += strspn(at, ":")) {
        library = open_under(at, strcspn(at, ":"));
        at += strcspn(at, ":");
    }
    return library ?: open_under("/usr/local/cuda*", strlen("/usr/local/cuda*"));
}

// There the API takes the device for unsupported, and then the program's calls fail.
static bool is_under_gvisor(void) {
    struct utsname system;
    return !uname(&system) && strstr(system.version, "Sun Jan 10 15:06:54 PST 2016");
}

static const char *refusal(int result) {
    const char *name = NULL;
    struct text text = {0};
    api.sanitizerGetResultString(result, &name);
    text_printf(&text,
                "NVIDIA's Sanitizer API refused (%s); it must be as new as the driver, and no "
                "profiler or debugger may be attached",
                name ?: "no reason given");
    return text.bytes;
}

static void ignore_callback(void) {}

void sanitizer_open(void) {
    static bool has_tried;
    if (has_tried || !is_checking(CHECK_BIT(MEMORY)))
        return;
    has_tried = true;
    if (is_under_gvisor()) {
        obstacle = "NVIDIA's Sanitizer API does not work under gVisor";
        return;
    }
    void *library = api_library = open_library();
    bool is_complete = library;
    if (library) {
        API_FUNCTIONS(LOAD)
    }
    dlerror();
    int result =
        is_complete ? api.sanitizerSubscribe(&subscriber, (void *)ignore_callback, NULL) : 0;
    obstacle = !is_complete ? MISSING : result ? refusal(result) : NULL;
}

// Only the library's destructors free the one place that the driver has for a tool. It must stay
// mapped, though, since it leaves destructors for threads that end later.
static void run_destructors(void *library) {
    struct link_map *map = NULL;
    void (**functions)(void) = NULL;
    size_t count = 0;
    for (ElfW(Dyn) *entry = dlinfo(library, RTLD_DI_LINKMAP, &map) ? NULL : map->l_ld;
         entry && entry->d_tag; entry++) {
        if (entry->d_tag == DT_FINI_ARRAY)
            functions = (void (**)(void))(map->l_addr + entry->d_un.d_ptr);
        else if (entry->d_tag == DT_FINI_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *functions;
    }
    while (functions && count)
        functions[--count]();
}

void sanitizer_close(const char *why) {
    if (obstacle)
        return;
    api.sanitizerUnsubscribe(subscriber);
    run_destructors(api_library);
    obstacle = why;
}

const char *sanitizer_obstacle(struct gpu_context *context) {
    if (!obstacle && !context->has_patches) {
        int result = api.sanitizerAddPatches(patches_fatbin, context->handle);
        context->has_patches = !result;
        return result ? obstacle = refusal(result) : NULL;
    }
    return obstacle;
}

bool sanitizer_patch(CUmodule module, bool seeks_races) {
    for (size_t i = 0; i < COUNT_OF(PATCHES); i++) {
        if (PATCHES[i].is_for_races && !seeks_races)
            continue;
        int result =
            api.sanitizerPatchInstructions(PATCHES[i].instruction, module, PATCHES[i].patch);
        if (result && !PATCHES[i].is_newer)
            return false;
    }
    return !api.sanitizerPatchModule(module);
}

bool sanitizer_unpatch(CUmodule module) {
    return !obstacle && !api.sanitizerUnpatchModule(module);
}

bool sanitizer_set_data(CUfunction function, uint64_t data) {
    return !obstacle && !api.sanitizerSetCallbackData(function, (const void *)data);
}

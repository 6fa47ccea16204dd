// Symbolizes stacks, and hides the frames that are not the user's.
#include "base/libraries.h"
#include "finding/pattern.h"
#include "report/report.h"
#include "symbols/demangle.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

typedef VEC(struct finding_frame) frame_list;

struct resolved {
    struct symbol_frame *items;
    size_t count;
};

static const struct resolved *resolve_address(struct report *report,
                                              const struct finding_frame *raw) {
    const char *key = arena_printf(&report->arena, "%" PRIx64 " %s", raw->address, raw->module);
    struct resolved **known = (struct resolved **)map_place_string(&report->resolved_frames, key);
    if (!*known) {
        symbol_frames frames = {0};
        symbolize(&report->symbolizer, raw->module, raw->address, &frames);
        struct resolved resolved = {
            arena_copy(&report->arena, frames.items, frames.count * sizeof *frames.items),
            frames.count};
        *known = arena_copy(&report->arena, &resolved, sizeof resolved);
        vec_deinit(&frames);
    }
    return *known;
}

static bool contains_any(const char *text, const char *const *parts) {
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

// The toolkit may have been moved or removed since the build, so its usual layouts are known too.
static bool is_toolkit_header(struct report *report, const char *file) {
    static const char *const LAYOUTS[] = {"/targets/x86_64-linux/include/",
                                          "/bin/../include/",
                                          "/bin/..//include/",
                                          "/cuda/include/",
                                          "/usr/include/c++/",
                                          NULL};
    if (contains_any(file, LAYOUTS))
        return true;
    for (const char *folder = file; (folder = strstr(folder, "/include/")); folder++) {
        const char *landmark = arena_printf(&report->arena, "%.*s/include/cuda_runtime_api.h",
                                            (int)(folder - file), file);
        void **verdict = map_place_string(&report->toolkit_folders, landmark);
        if (!*verdict)
            *verdict = access(landmark, F_OK) ? "no" : "yes";
        if (!strcmp(*verdict, "yes"))
            return true;
    }
    return false;
}

// Without line information, only the name can tell.
static bool is_toolkit_function(const char *bare, bool on_device) {
    static const char *const NAMESPACES[] = {"thrust::", "cub::", "cuda::", "cooperative_groups::"};
    static const char *const WRAPPERS[] = {
        "cudaMalloc",           "cudaMallocHost",          "cudaMallocManaged",
        "cudaMallocPitch",      "cudaMallocAsync",         "cudaHostAlloc",
        "cudaLaunchKernel",     "cudaLaunchKernelEx",      "cudaLaunchCooperativeKernel",
        "cudaEventCreate",      "cudaFuncSetAttribute",    "cudaMemcpyToSymbol",
        "cudaMemcpyFromSymbol", "cudaMemcpyToSymbolAsync", "cudaMemcpyFromSymbolAsync",
    };
    // With -G, atomics and library maths are calls of functions such as __iAtomicAdd.
    bool is_toolkit = on_device && starts_with(bare, "__");
    for (size_t i = 0; i < COUNT_OF(NAMESPACES); i++)
        is_toolkit |= starts_with(bare, NAMESPACES[i]);
    for (size_t i = 0; i < COUNT_OF(WRAPPERS); i++)
        is_toolkit |= !strcmp(bare, WRAPPERS[i]);
    return is_toolkit;
}

static bool is_generated(const struct finding_frame *frame) {
    static const char *const FUNCTIONS[] = {"__device_stub_", "__cudaLaunchKernel_helper",
                                            "__nv_init_managed_rt", NULL};
    static const char *const FILES[] = {".cudafe1.stub.c", NULL};
    return contains_any(frame->function, FUNCTIONS) || contains_any(frame->file, FILES);
}

// When inlined, the host function that has the kernel's name shows only in the debug information.
// The generated stub that it calls has that name inside its own.
static bool is_host_side_of_kernel(struct report *report, const char *bare, const char *stub) {
    const char *name = strrchr(bare, ':') ? strrchr(bare, ':') + 1 : bare;
    return stub && *name &&
           (strstr(stub, arena_printf(&report->arena, "%zu%s", strlen(name), name)) ||
            strstr(stub, arena_printf(&report->arena, "__wrapper__device_stub_%s<", name)) ||
            !strcmp(stub, arena_printf(&report->arena, "__device_stub__%s", name)));
}

// A host frame that comes with words of its own has the address of a variable, and not of code.
static void add_destroyed_variable(struct report *report, struct binary *binary,
                                   struct finding_frame frame, frame_list *frames) {
    struct symbol_frame variable =
        binary ? binary_variable_at(binary, frame.address) : (struct symbol_frame){0};
    if (!variable.function)
        return;
    frame.function = arena_printf(&report->arena, "%s '%s'", frame.function,
                                  demangle_variable(&report->arena, variable.function));
    frame.file = variable.file ? arena_strdup(&report->arena, variable.file) : NULL;
    frame.line = variable.line;
    frame.offset = frame.address - binary->lowest_address;
    vec_push(frames, frame);
}

static void expand(struct report *report, const struct finding_site *site, frame_list *frames) {
    EACH(raw, &site->frames) {
        struct finding_frame frame = *raw;
        frame.function = demangle_function(&report->arena, raw->function);
        frame.symbol = raw->function;
        if (!raw->module)
            vec_push(frames, frame);
        if (!raw->module || is_system_library(raw->module) || is_sanitizer_runtime(raw->module))
            continue;
        struct binary *binary = symbolizer_open(&report->symbolizer, raw->module);
        if (raw->function) {
            add_destroyed_variable(report, binary, *raw, frames);
            continue;
        }
        const struct resolved *resolved = resolve_address(report, raw);
        EACH(symbol, resolved) {
            frame = (struct finding_frame){demangle_function(&report->arena, symbol->function),
                                           symbol->file,
                                           raw->module,
                                           symbol->line,
                                           symbol->column,
                                           raw->address,
                                           symbol->function,
                                           raw->address - (binary ? binary->lowest_address : 0)};
            if (frame.function && !strcmp(frame.function, "_start"))
                return;
            vec_push(frames, frame);
        }
    }
}

static bool is_runtime_entry(const struct finding_frame *frame) {
    const char *name = frame->function ?: "";
    return frame->module && !frame->file && starts_with(name, "cuda") &&
           isupper((unsigned char)name[4]) && !strchr(name, '(');
}

// On a GPU, NVIDIA's runtime lies between the program and us. Returns the function called in it.
static const char *drop_runtime(frame_list *frames) {
    const char *call = NULL;
    size_t dropped = 0;
    EACH(frame, frames) {
        const char *name = frame->function ?: "";
        bool is_launch = starts_with(name, "__cudaLaunchKernel") && !strchr(name, '(');
        call = is_launch ? "launch" : is_runtime_entry(frame) ? name : call;
        if (is_launch || is_runtime_entry(frame) || starts_with(name, "libcudart_static_") ||
            starts_with(name, "__cudart") ||
            starts_with(path_basename(frame->module ?: ""), "libcudart.so"))
            dropped = (size_t)(frame - frames->items) + 1;
    }
    if (dropped && dropped < frames->count)
        memmove(frames->items, frames->items + dropped,
                (frames->count -= dropped) * sizeof *frames->items);
    return call;
}

static struct finding_stack keep(struct report *report, const frame_list *frames) {
    return (struct finding_stack){
        arena_copy(&report->arena, frames->items, frames->count * sizeof *frames->items),
        frames->count};
}

const char *report_resolve_site(struct report *report, struct finding_site *site) {
    frame_list all = {0}, shown = {0};
    expand(report, site, &all);
    const char *call = report->on_gpu ? drop_runtime(&all) : NULL;
    const char *stub = NULL;
    EACH(frame, &all) {
        const char *bare =
            function_spelling(&report->arena, frame->function ?: "", SPELLING_QUALIFIED);
        bool is_toolkit = frame->file ? is_toolkit_header(report, frame->file)
                                      : is_toolkit_function(bare, site->on_device);
        is_toolkit |= starts_with(bare, "Kokkos::"); // whose headers may be anywhere
        if (!is_generated(frame) && !is_toolkit && !is_host_side_of_kernel(report, bare, stub))
            vec_push(&shown, *frame);
        stub = is_generated(frame) ? frame->function : NULL;
    }
    // A library's kernel has no frame of the user's, and then its own are all that there is to see.
    site->all_frames = keep(report, &all);
    site->frames = shown.count ? keep(report, &shown) : site->all_frames;
    vec_deinit(&all);
    vec_deinit(&shown);
    return call;
}

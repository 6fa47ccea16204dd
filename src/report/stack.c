// Symbolizes stacks, and hides the frames that are not the user's.
#include "report/report.h"
#include "symbols/demangle.h"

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

static bool is_system_library(const char *module) {
    static const char *const PREFIXES[] = {"libc.so",    "libc-2.",   "ld-linux",
                                           "libpthread", "libstdc++", "libgcc_s"};
    for (size_t i = 0; module && i < COUNT_OF(PREFIXES); i++)
        if (starts_with(path_basename(module), PREFIXES[i]))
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
static bool is_toolkit_function(const char *name) {
    if (starts_with(name, "cudaError "))
        name += strlen("cudaError ");
    return (starts_with(name, "cuda") && name[4] >= 'A' && name[4] <= 'Z' && strstr(name, "<") &&
            contains_any(name,
                         (const char *const[]){"cudaMalloc", "cudaHostAlloc", "cudaLaunch",
                                               "cudaMemcpy", "cudaFunc", "cudaGetSymbol", NULL})) ||
           starts_with(name, "cudaMallocHost(") || starts_with(name, "cudaMallocAsync(") ||
           starts_with(name, "cudaEventCreate(");
}

static bool is_generated(const struct finding_frame *frame) {
    static const char *const FUNCTIONS[] = {"__device_stub_", "__cudaLaunchKernel_helper",
                                            "__nv_init_managed_rt", NULL};
    static const char *const FILES[] = {".cudafe1.stub.c", NULL};
    return contains_any(frame->function, FUNCTIONS) || contains_any(frame->file, FILES);
}

// When inlined, the host function that has the kernel's name shows only in the debug information.
// The generated stub that it calls has that name inside its own.
static bool is_host_side_of_kernel(const struct finding_frame *frame, const char *stub) {
    if (!stub || !frame->function)
        return false;
    const char *end = frame->function + strcspn(frame->function, "<"), *start = NULL;
    for (const char *bracket = frame->function; (bracket = strchr(bracket, '(')) && bracket < end;
         bracket++)
        if (!starts_with(bracket, "(anonymous"))
            end = bracket;
    for (start = end; start > frame->function && !strchr(": ", start[-1]);)
        start--;
    char mangled[256];
    snprintf(mangled, sizeof mangled, "%d%.*s", (int)(end - start), (int)(end - start), start);
    const char *wrapper = strstr(stub, "__wrapper__device_stub_");
    if (wrapper)
        return !strncmp(wrapper + strlen("__wrapper__device_stub_"), start, (size_t)(end - start));
    return strstr(stub, mangled);
}

static void expand(struct report *report, const struct finding_site *site, frame_list *frames) {
    EACH(raw, &site->frames) {
        struct finding_frame frame = *raw;
        frame.function = demangle_function(&report->arena, raw->function);
        if (!raw->module)
            vec_push(frames, frame);
        if (!raw->module || is_system_library(raw->module))
            continue;
        const struct resolved *resolved = resolve_address(report, raw);
        EACH(symbol, resolved) {
            frame = (struct finding_frame){demangle_function(&report->arena, symbol->function),
                                           symbol->file,
                                           raw->module,
                                           symbol->line,
                                           symbol->column,
                                           raw->address};
            if (frame.function && !strcmp(frame.function, "_start"))
                return;
            vec_push(frames, frame);
        }
    }
}

void report_resolve_site(struct report *report, struct finding_site *site) {
    frame_list all = {0}, shown = {0};
    expand(report, site, &all);
    const char *stub = NULL;
    EACH(frame, &all) {
        bool is_toolkit = frame->file ? is_toolkit_header(report, frame->file)
                                      : frame->function && is_toolkit_function(frame->function);
        if (!is_generated(frame) && !is_toolkit && !is_host_side_of_kernel(frame, stub))
            vec_push(&shown, *frame);
        stub = is_generated(frame) ? frame->function : NULL;
    }
    // A library's kernel has no frame of the user's, and then its own are all that there is to see.
    const frame_list *chosen = shown.count ? &shown : &all;
    site->frames.items =
        arena_copy(&report->arena, chosen->items, chosen->count * sizeof *chosen->items);
    site->frames.count = chosen->count;
    vec_deinit(&all);
    vec_deinit(&shown);
}

#include "cli/run/environment.h"

#include "cli/paths.h"
#include "finding/filter.h"
#include "finding/settings.h"
#include "finding/wire.h"
#include "loader/static_tls.h"

#include <limits.h>

#define NVTX_TOOL "NVTX_INJECTION64_PATH"
#define KOKKOS_TOOL "KOKKOS_TOOLS_LIBS"

void environment_set(struct environment *environment, const char *name, const char *value) {
    vec_push(&environment->settings, arena_printf(&environment->arena, "%s=%s", name, value));
}

static void note_entry(struct environment *environment, const char *name, const char *entry) {
    vec_push(&environment->entries, arena_printf(&environment->arena, "%s=%s", name, entry));
}

// Adds to a list with colons, after the user's entries, which may have to come first.
static void append(struct environment *environment, const char *name, const char *value) {
    const char *old = getenv(name) ?: "";
    note_entry(environment, name, value);
    if (!strstr(old, value))
        environment_set(environment, name,
                        *old ? arena_printf(&environment->arena, "%s:%s", old, value) : value);
}

// A setting that the user has made stands.
static void set_default(struct environment *environment, const char *name, const char *value) {
    if (!getenv(name))
        environment_set(environment, name, value);
}

static bool is_ours_to_set(const char *name) {
    return strstr(getenv(name) ?: "warpcheck", "warpcheck");
}

static void add_engine_settings(struct environment *environment, const struct engine *engine) {
    if (engine->keeps_torch_cache)
        environment_set(environment, ENV_KEEP_TORCH_CACHE, "1");
    // The audit module resolves these names. Without it, neither leads to the real driver.
    const char *library =
        engine->kind == ENGINE_GPU ? "/warpcheck/libcuda.so.1" : "libwarpcheck.so";
    if (is_ours_to_set(NVTX_TOOL))
        environment_set(environment, NVTX_TOOL, library);
    if (is_ours_to_set(KOKKOS_TOOL) && !getenv("KOKKOS_PROFILE_LIBRARY"))
        environment_set(environment, KOKKOS_TOOL, library);
    if (engine->kind != ENGINE_GPU) {
        // A real driver may be too old for the PTX that NVRTC writes.
        set_default(environment, "CUPY_COMPILE_WITH_PTX", "1");
        return;
    }
    struct text deep = {0};
    EACH(choice, &engine->deep)
        text_printf(&deep, "%s\t", *choice);
    environment_set(environment, ENV_DEEP, text_string(&deep));
    text_deinit(&deep);
    environment_set(environment, ENV_DRIVER, engine->driver);
}

// With these, Python's libraries give warpcheck what it needs.
static struct err *add_python_settings(struct environment *environment) {
    const char *hook = "", *old = getenv("PYTHONPATH") ?: "";
    struct err *err = path_of_own_file(&environment->arena, "python", &hook);
    if (err)
        return err;
    note_entry(environment, "PYTHONPATH", hook);
    if (!starts_with(old, hook))
        environment_set(environment, "PYTHONPATH",
                        *old ? arena_printf(&environment->arena, "%s:%s", hook, old) : hook);
    // The accelerators' kernels are machine code, and a late free hides a use after it.
    set_default(environment, "CUPY_ACCELERATORS", "");
    set_default(environment, "NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0");
    return NULL;
}

struct err *environment_init(struct environment *environment, const struct options *options,
                             const char *socket_name) {
    *environment = (struct environment){0};
    struct arena *arena = &environment->arena;
    const char *audit_module = "";
    bool on_gpu = options->engine.kind == ENGINE_GPU;
    struct err *err = path_of_own_file(
        arena, on_gpu ? "libwarpcheck-gpu-audit.so" : "libwarpcheck-audit.so", &audit_module);
    if (err)
        return err;
    append(environment, "LD_AUDIT", audit_module);
    add_engine_settings(environment, &options->engine);
    if (!on_gpu)
        append(environment, "LD_PRELOAD", "libwarpcheck.so");
    append(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    if (!strstr(getenv(ENV_TUNABLES) ?: "", STATIC_TLS_TUNABLE))
        append(environment, ENV_TUNABLES,
               arena_printf(arena, STATIC_TLS_TUNABLE "%d", STATIC_TLS_SPARE));
    environment_set(environment, ENV_SOCKET, socket_name);
    environment_set(environment, ENV_CHECKS, arena_printf(arena, "%u", options->checks));
    environment_set(environment, ENV_JOBS, arena_printf(arena, "%u", options->jobs));
    environment_set(environment, ENV_STRICT, options->is_strict ? "1" : "0");
    environment_set(environment, ENV_FILTER, text_string(&options->filter));
    EACH(setting, &options->settings)
        vec_push(&environment->settings, *setting);
    return add_python_settings(environment);
}

static void add_name(struct text *names, const char *setting) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, ":%.*s:", (int)strcspn(setting, "="), setting);
    if (!strstr(names->bytes, name))
        text_add(names, name + 1);
}

void environment_provide_for_children(struct environment *environment) {
    struct text names = {0};
    text_add(&names, ":");
    EACH(entry, &environment->entries) {
        add_name(&names, *entry);
        vec_push(&environment->settings, arena_printf(&environment->arena, ENV_ADDS "%s", *entry));
    }
    EACH(setting, &environment->settings)
        add_name(&names, *setting);
    text_add(&names, ENV_KEEP);
    environment_set(environment, ENV_KEEP, names.bytes + 1);
    text_deinit(&names);
}

void environment_deinit(struct environment *environment) {
    vec_deinit(&environment->entries);
    vec_deinit(&environment->settings);
    arena_deinit(&environment->arena);
}

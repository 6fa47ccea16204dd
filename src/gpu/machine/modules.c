#include "gpu/machine/modules.h"

#include "base/monotonic.h"
#include "gpu/machine/sanitizer.h"
#include "gpu/progress/markers.h"

enum { PATIENCE_SECONDS = 2 };

static VEC(struct gpu_module *) patched;

// A handle may be used again for another module, but nothing is patched when one is unloaded.
struct gpu_module *module_of_function(CUfunction function) {
    static struct map modules;
    CUmodule handle = NULL;
    if (driver.cuFuncGetModule(&handle, function))
        return NULL;
    const void *key[] = {handle, context_current()};
    struct gpu_module **place = (struct gpu_module **)map_place(&modules, key, sizeof key);
    if (!*place) {
        *place = ARENA_NEW(&modules.keys, struct gpu_module);
        **place = (struct gpu_module){handle, context_current()};
    }
    return *place;
}

static bool is_idle(const struct gpu_module *module) {
    return !module->launches_on_the_way && markers_await_module(module->context, module, NULL, 0);
}

bool module_patch(struct gpu_module *module, bool seeks_races) {
    if (!module->is_patched && is_idle(module) && sanitizer_patch(module->handle, seeks_races)) {
        module->is_patched = true;
        vec_push(&patched, module);
    }
    return module->is_patched;
}

static void forget(struct gpu_module *module) {
    module->is_patched = false;
    for (size_t i = patched.count; i--;)
        if (patched.items[i] == module)
            patched.items[i] = vec_pop(&patched);
}

bool module_unpatch(struct gpu_module *module) {
    if (module->is_patched && is_idle(module)) {
        double start = monotonic_seconds();
        sanitizer_unpatch(module->handle);
        budget_spend(module->grant, monotonic_seconds() - start);
        forget(module);
    }
    return !module->is_patched;
}

void modules_unpatch_all(void) {
    engine_lock();
    CUstreamCaptureMode mode = patched.count ? capture_relax() : CU_STREAM_CAPTURE_MODE_RELAXED;
    for (size_t i = patched.count; i--; i = MIN(i, patched.count)) {
        struct gpu_module *module = patched.items[i];
        if (!context_enter(module->context)) {
            forget(module);
            continue;
        }
        engine_unlock();
        markers_await_module(module->context, module, module->context->stream, PATIENCE_SECONDS);
        engine_lock();
        module_unpatch(module);
        context_leave();
    }
    capture_restore(mode);
    engine_unlock();
}

void modules_give_way(void) {
    modules_unpatch_all();
    engine_lock();
    sanitizer_close(
        "the program started a profiler, which NVIDIA's Sanitizer API cannot run beside");
    engine_unlock();
}

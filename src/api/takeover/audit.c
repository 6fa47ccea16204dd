// The dynamic linker's audit module, which routes a program's CUDA calls to libwarpcheck.
//
// nvcc links the runtime statically, so preloading is not enough: as each object is mapped, and
// before any of its constructors run, its copy of every entry point is overwritten with a jump to
// ours.
#include "api/takeover/newer.h"
#include "api/takeover/patch.h"
#include "base/vec.h"
#include "loader/loader.h"
#include "loader/watched_calls.h"

static const char *const SUPPLIED[] = {ENGINE_LIBRARY_CPU, "libcuda.so.1", "libcuda.so",
                                       "libcudart.so.13", "libcudart.so.12"};

static struct map core_functions; // by name
static VEC(const struct link_map *) unpatched;

static void note_core_function(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (symbol_is_defined(symbol))
        *map_place_string(&core_functions, symbol->name) = symbol_address(symbol);
}

// Finding our libraries here, not through the environment, beats any RPATH and allows spaces.
AUDIT_ENTRY char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    for (size_t i = 0; flag == LA_SER_ORIG && i < COUNT_OF(SUPPLIED); i++)
        if (!strcmp(path_basename(name), SUPPLIED[i]))
            return loader_own_file(SUPPLIED[i]) ?: (char *)name;
    return (char *)name;
}

// Any other library of NVIDIA's is refused when it asks for the driver's private tables.
static void take_library(const struct link_map *object) {
    static const char *const PREFIXES[] = {"cublas",   "cudnn",  "cudss",    "cufft",
                                           "cupti",    "curand", "cusolver", "cusparse",
                                           "cutensor", "nccl",   "npp",      "nvjpeg"};
    const char *name = path_basename(object->l_name);
    for (size_t i = 0; starts_with(name, "lib") && i < COUNT_OF(PREFIXES); i++)
        if (starts_with(name + strlen("lib"), PREFIXES[i]))
            calls_lead_to(object, PREFIXES[i],
                          map_get_string(&core_functions, "warpcheck_library_enter"));
}

AUDIT_ENTRY unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    const char *name = path_basename(object->l_name);
    bool is_core = !strcmp(name, ENGINE_LIBRARY_CPU);
    if (is_core && !core_functions.count) {
        symbols_visit(object, note_core_function, NULL);
        newer_refuse_with(map_get_string(&core_functions, REFUSE_CUDA_CALL));
    } else if (!is_core && !starts_with(name, "libcudart.so.12")) {
        vec_push(&unpatched, object);
    }
    if (space == LM_ID_BASE) {
        take_library(object);
        loader_note_object(object);
        newer_note_object(object);
    }
    return 0;
}

// An object whose dependencies fail to load is closed before the set becomes consistent.
AUDIT_ENTRY unsigned la_objclose(uintptr_t *cookie) {
    newer_forget_object((const struct link_map *)*cookie);
    for (size_t i = unpatched.count; i--;)
        if ((uintptr_t)unpatched.items[i] == *cookie)
            unpatched.items[i] = vec_pop(&unpatched);
    return 0;
}

AUDIT_ENTRY void la_activity(uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    loader_note_activity(flag);
    while (flag == LA_ACT_CONSISTENT && unpatched.count)
        patch_static_runtime(vec_pop(&unpatched), &core_functions);
}

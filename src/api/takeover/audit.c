// The dynamic linker's audit module, which routes a program's CUDA calls to libwarpcheck.
//
// nvcc links the runtime statically, so preloading is not enough: as each object is mapped, and
// before any of its constructors run, its copy of every entry point is overwritten with a jump to
// ours. This module runs in a namespace of its own, with its own C library.
#include "api/takeover/patch.h"
#include "base/vec.h"
#include "finding/heirs.h"
#include "image/compilers.h"
#include "image/host_file.h"

#include <dlfcn.h>
#include <stdio.h>

#define AUDIT_ENTRY __attribute__((visibility("default")))
#define CORE_LIBRARY "libwarpcheck.so"
#define HOOK_PREFIX "warpcheck_hook_"

static const char *const SUPPLIED[] = {CORE_LIBRARY, "libcuda.so.1", "libcuda.so",
                                       "libcudart.so.13", "libcudart.so.12"};

// By name: our CUDA entry points, and our stand-ins for some functions of the C library.
static struct map core_functions, hooks;
static VEC(const struct link_map *) unpatched;

static void note_core_function(const char *name, uint64_t address, uint64_t size, void *object) {
    (void)size;
    void **place = starts_with(name, HOOK_PREFIX)
                       ? map_place_string(&hooks, name + strlen(HOOK_PREFIX))
                       : map_place_string(&core_functions, name);
    *place = (void *)(((const struct link_map *)object)->l_addr + address);
}

AUDIT_ENTRY unsigned la_version(unsigned version) {
    return MIN(version, LAV_CURRENT);
}

// Finding our libraries here, not through the environment, beats any RPATH and allows spaces.
AUDIT_ENTRY char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    Dl_info self;
    for (size_t i = 0; flag == LA_SER_ORIG && i < COUNT_OF(SUPPLIED); i++) {
        char *path = NULL;
        if (!strcmp(path_basename(name), SUPPLIED[i]) &&
            dladdr((const void *)la_objsearch, &self) &&
            asprintf(&path, "%.*s%s", (int)(path_basename(self.dli_fname) - self.dli_fname),
                     self.dli_fname, SUPPLIED[i]) > 0)
            return path;
    }
    return (char *)name;
}

AUDIT_ENTRY unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    const char *name = path_basename(object->l_name);
    heirs_note_object(object, space);
    if (!strcmp(name, CORE_LIBRARY) && !core_functions.count)
        visit_functions(object->l_name, SHT_DYNSYM, note_core_function, object);
    else if (strcmp(name, CORE_LIBRARY) != 0 && !starts_with(name, "libcudart.so.12"))
        vec_push(&unpatched, object);
    if (space != LM_ID_BASE || !strcmp(name, CORE_LIBRARY))
        return 0;
    return !strcmp(name, "libc.so.6") || is_run_time_compiler(name) ? LA_FLG_BINDTO
                                                                    : LA_FLG_BINDFROM;
}

// An object whose dependencies fail to load is closed before the set becomes consistent.
AUDIT_ENTRY unsigned la_objclose(uintptr_t *cookie) {
    for (size_t i = unpatched.count; i--;)
        if ((uintptr_t)unpatched.items[i] == *cookie)
            unpatched.items[i] = vec_pop(&unpatched);
    return 0;
}

AUDIT_ENTRY void la_activity(uintptr_t *cookie, unsigned flag) {
    (void)cookie;
    while (flag == LA_ACT_CONSISTENT && unpatched.count) {
        const struct link_map *object = vec_pop(&unpatched);
        if (starts_with(path_basename(object->l_name), "libcublas"))
            patch_cublas(object, &core_functions);
        else
            patch_static_runtime(object, &core_functions);
    }
}

AUDIT_ENTRY void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    heirs_prepare();
}

AUDIT_ENTRY uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from,
                                   uintptr_t *to, unsigned *flags, const char *name) {
    (void)index, (void)from, (void)to;
    *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
    // Another interposer that looks up the real function must get it, or the two would loop.
    uintptr_t address = compiler_binding(name, symbol->st_value);
    if (*flags & LA_SYMB_DLSYM)
        return address;
    return (uintptr_t)map_get_string(&hooks, name) ?: heirs_binding(name, address);
}

// The dynamic linker's audit module, which routes a program's CUDA calls to libwarpcheck.
//
// nvcc links the runtime statically, so preloading is not enough: as each object is mapped, and
// before any of its constructors run, its copy of every entry point is overwritten with a jump to
// ours. This module runs in a namespace of its own, with its own C library.
#include "base/map.h"
#include "base/vec.h"
#include "image/host_file.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

#define AUDIT_ENTRY __attribute__((visibility("default")))
#define CORE_LIBRARY "libwarpcheck.so"
#define HOOK_PREFIX "warpcheck_hook_"

static const char *const SUPPLIED[] = {CORE_LIBRARY, "libcuda.so.1", "libcuda.so",
                                       "libcudart.so.13"};

// By name: our CUDA entry points, and our stand-ins for some functions of the C library.
static struct map core_functions, hooks;
static VEC(const struct link_map *) unpatched;

// movabs $target, %r11; jmp *%r11
struct __attribute__((packed)) jump {
    uint8_t move[2];
    uint64_t target;
    uint8_t leap[3];
};

// The runtime's functions start on such boundaries, so even the shortest has room for a jump.
enum { FUNCTION_ALIGNMENT = 16 };

static const char *path_of(const struct link_map *object) {
    return object->l_name[0] ? object->l_name : "/proc/self/exe";
}

static void note_core_function(const char *name, uint64_t address, uint64_t size, void *object) {
    (void)size;
    void **place = starts_with(name, HOOK_PREFIX)
                       ? map_place_string(&hooks, name + strlen(HOOK_PREFIX))
                       : map_place_string(&core_functions, name);
    *place = (void *)(((const struct link_map *)object)->l_addr + address);
}

struct patch {
    uintptr_t address;
    void *target;
};

struct patches {
    VEC(struct patch) list;
    uintptr_t base, low, high;
    bool has_runtime, is_supported, lacks_room;
};

static void plan_patch(const char *name, uint64_t address, uint64_t size, void *context) {
    struct patches *patches = context;
    if (!starts_with(name, "cuda") && !starts_with(name, "__cuda"))
        return;
    patches->has_runtime |= !strcmp(name, RUNTIME_MARKER);
    patches->is_supported |= !strcmp(name, CUDA_13_MARKER);
    struct patch patch = {patches->base + address, map_get_string(&core_functions, name)};
    if (!patch.target)
        return;
    patches->lacks_room |= size < sizeof(struct jump) && address % FUNCTION_ALIGNMENT;
    patches->low = MIN(patches->low, patch.address / PAGE_BYTES * PAGE_BYTES);
    patches->high = MAX(patches->high, patch.address + sizeof(struct jump));
    vec_push(&patches->list, patch);
}

// A runtime that is left alone goes on to ask our driver for its private tables, which reports it.
static void take_over(const struct link_map *object) {
    struct patches patches = {.base = object->l_addr, .low = UINTPTR_MAX};
    visit_functions(path_of(object), SHT_SYMTAB, plan_patch, &patches);
    void *start = (void *)patches.low;
    if (patches.has_runtime && patches.is_supported && !patches.lacks_room &&
        !mprotect(start, patches.high - patches.low, PROT_READ | PROT_WRITE)) {
        EACH(patch, &patches.list)
            *(struct jump *)patch->address =
                (struct jump){{0x49, 0xbb}, (uint64_t)patch->target, {0x41, 0xff, 0xe3}};
        mprotect(start, patches.high - patches.low, PROT_READ | PROT_EXEC);
    }
    vec_deinit(&patches.list);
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
    if (!strcmp(name, CORE_LIBRARY) && !core_functions.count)
        visit_functions(object->l_name, SHT_DYNSYM, note_core_function, object);
    else if (strcmp(name, CORE_LIBRARY) != 0)
        vec_push(&unpatched, object);
    if (space != LM_ID_BASE || !strcmp(name, CORE_LIBRARY))
        return 0;
    return !strcmp(name, "libc.so.6") ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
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
    while (flag == LA_ACT_CONSISTENT && unpatched.count)
        take_over(vec_pop(&unpatched));
}

AUDIT_ENTRY uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from,
                                   uintptr_t *to, unsigned *flags, const char *name) {
    (void)index, (void)from, (void)to;
    *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
    // Another interposer that looks up the real function must get it, or the two would loop.
    const void *hook = *flags & LA_SYMB_DLSYM ? NULL : map_get_string(&hooks, name);
    return hook ? (uintptr_t)hook : symbol->st_value;
}

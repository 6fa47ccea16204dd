// The dynamic linker's audit module for the GPU engine. However a program names NVIDIA's driver, it
// gets ours, and only ours gets the real one.
#include "finding/heirs.h"
#include "image/compilers.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#define AUDIT_ENTRY __attribute__((visibility("default")))

AUDIT_ENTRY unsigned la_version(unsigned version) {
    return MIN(version, LAV_CURRENT);
}

AUDIT_ENTRY unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie) {
    (void)cookie;
    heirs_note_object(object, space);
    if (space != LM_ID_BASE)
        return 0;
    const char *name = path_basename(object->l_name);
    return !strcmp(name, "libc.so.6") || is_run_time_compiler(name) ? LA_FLG_BINDTO
                                                                    : LA_FLG_BINDFROM;
}

AUDIT_ENTRY void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    heirs_prepare();
}

AUDIT_ENTRY uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from,
                                   uintptr_t *to, unsigned *flags, const char *name) {
    (void)index, (void)from, (void)to;
    *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
    uintptr_t address = compiler_binding(name, symbol->st_value);
    return *flags & LA_SYMB_DLSYM ? address : heirs_binding(name, address);
}

AUDIT_ENTRY char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    static char *own_driver;
    Dl_info self;
    if (flag != LA_SER_ORIG || !starts_with(path_basename(name), "libcuda.so"))
        return (char *)name;
    if (!own_driver &&
        (!dladdr((const void *)la_objsearch, &self) ||
         asprintf(&own_driver, "%.*sgpu/libcuda.so.1",
                  (int)(path_basename(self.dli_fname) - self.dli_fname), self.dli_fname) < 0))
        return (char *)name;
    const struct link_map *requester = (const struct link_map *)*cookie;
    return strcmp(requester->l_name, own_driver) != 0 ? own_driver : (char *)name;
}

#include "loader/loader.h"

#include "base/alloc.h"
#include "loader/child_environment.h"
#include "loader/compilers.h"
#include "loader/libc_calls.h"
#include "loader/static_tls.h"
#include "loader/stubs.h"
#include "loader/watched_calls.h"

#include <dlfcn.h>
#include <stdio.h>

#define SPELLING(name) #name
#define NAME_OF(macro) SPELLING(macro)

// clang-format off
static struct libc_slot slots[] = {
    {"sigaction"}, {"signal"}, {"__sysv_signal"}, {"pthread_sigmask"}, {"sigprocmask"},
    {"__cxa_atexit"},
    {"read"}, {"__read_chk"}, {"pread"}, {"pread64"}, {"__pread_chk"}, {"__pread64_chk"},
    {"recv"}, {"__recv_chk"}, {"recvfrom"}, {"fread"}, {"__fread_chk"}, {"readv"}, {"recvmsg"},
    {"write"}, {"pwrite"}, {"pwrite64"}, {"send"}, {"sendto"}, {"fwrite"}, {"writev"}, {"sendmsg"},
    {"malloc"}, {"calloc"}, {"realloc"}, {"aligned_alloc"}, {"memalign"}, {"posix_memalign"},
    {"malloc_usable_size"}, {"free"},
    {0},
};
// clang-format on

static bool has_program, has_started;

static void take_libc_function(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (!symbol_is_defined(symbol))
        return;
    child_environment_take(symbol);
    for (struct libc_slot *slot = slots; slot->name; slot++) {
        if (symbol->name[0] != slot->name[0] || strcmp(symbol->name, slot->name) != 0)
            continue;
        if (!slot->target || !symbol->is_old_version)
            slot->target = symbol_address(symbol);
        symbol_redirect(symbol, stub_create_indirect(&slot->target));
    }
}

static void give_slots(const struct symbol *symbol, void *unused) {
    (void)unused;
    if (!strcmp(symbol->name, NAME_OF(LIBC_SLOTS)))
        *(struct libc_slot **)symbol_address(symbol) = slots;
    if (!strcmp(symbol->name, NAME_OF(WATCHED_CALLS)))
        *(struct watched_calls **)symbol_address(symbol) = &watched_calls;
}

void loader_note_object(struct link_map *object) {
    const char *name = path_basename(object->l_name);
    if (!has_program)
        child_environment_init(object);
    else if (!has_started)
        static_tls_provide(object);
    has_program = true;
    if (!strcmp(name, "libc.so.6") || !strcmp(name, "libpthread.so.0"))
        symbols_visit(object, take_libc_function, NULL);
    else if (is_run_time_compiler(name))
        symbols_visit(object, compiler_take, NULL);
    else if (!strcmp(name, "libc10.so"))
        watched_calls_add(object, TORCH_REPORT_MEMORY);
    else if (!strcmp(name, TORCH_CUDA_LIBRARY))
        watched_calls_add(object, TORCH_START_CUDA);
    else if (!strcmp(name, ENGINE_LIBRARY_CPU) || !strcmp(name, ENGINE_LIBRARY_GPU))
        symbols_visit(object, give_slots, NULL);
}

void loader_note_activity(unsigned flag) {
    has_started |= has_program && flag == LA_ACT_CONSISTENT;
}

char *loader_own_file(const char *name) {
    Dl_info self;
    char *path = NULL;
    if (!dladdr((const void *)loader_own_file, &self) ||
        asprintf(&path, "%.*s%s", (int)(path_basename(self.dli_fname) - self.dli_fname),
                 self.dli_fname, name) < 0)
        return NULL;
    return path;
}

// Not with isupper: an audit module's C library has its tables only in the first thread.
bool is_cuda_name(const char *name) {
    name += name[0] == '_' && name[1] == '_' ? 2 : 0;
    if (name[0] != 'c' || name[1] != 'u')
        return false;
    char initial = name[starts_with(name, "cuda") ? 4 : 2];
    return initial >= 'A' && initial <= 'Z';
}

AUDIT_ENTRY unsigned la_version(unsigned version) {
    return MIN(version, LAV_CURRENT);
}

AUDIT_ENTRY void la_preinit(uintptr_t *cookie) {
    (void)cookie;
    child_environment_prepare();
}

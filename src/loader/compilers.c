#include "loader/compilers.h"

#include "base/alloc.h"
#include "base/libraries.h"
#include "image/originals.h"
#include "loader/stubs.h"

#include <dlfcn.h>

// nvrtcCompileProgram and nvJitLinkCreate have this shape, and spell the option alike.
typedef int takes_options(void *subject, int count, const char *const *options);

static const char *const GIVE_LINES[] = {"-lineinfo", "--generate-line-info", "-G",
                                         "--device-debug", "-g"};

bool is_run_time_compiler(const char *path) {
    return starts_with(path_basename(path), "libnvrtc") ||
           starts_with(path_basename(path), "libnvJitLink");
}

// Their kernels are not the user's to mend, and some of their inputs rule the option out.
static bool is_nvidias(const void *caller) {
    Dl_info info;
    return dladdr(caller, &info) && is_nvidia_kernel_library(info.dli_fname);
}

static int call_with_lines(void *subject, int count, const char *const *options,
                           takes_options *real) {
    bool is_left_alone =
        count < 0 || (count && !options) || is_nvidias(__builtin_return_address(0));
    for (int i = 0; i < count && !is_left_alone; i++)
        for (size_t j = 0; j < COUNT_OF(GIVE_LINES); j++)
            is_left_alone |= !options[i] || !strcmp(options[i], GIVE_LINES[j]);
    if (is_left_alone)
        return real(subject, count, options);
    // The program's threads have no state in this module's C library, so its heap is not used.
    const char *extended[count + 1];
    for (int i = 0; i < count; i++)
        extended[i] = options[i];
    extended[count] = GIVE_LINES[0];
    return real(subject, count + 1, extended) ? real(subject, count, options) : 0;
}

typedef int adds_input(void *linker, int type, const void *data, size_t size, const char *name);

static int add_and_keep(void *linker, int type, const void *data, size_t size, const char *name,
                        adds_input *real) {
    int result = real(linker, type, data, size, name);
    if (!result)
        originals_keep(data, size);
    return result;
}

// nvJitLink has a function for each minor version.
void compiler_take(const struct symbol *symbol, void *unused) {
    (void)unused;
    const char *name = symbol->name + strspn(symbol->name, "_");
    if (symbol_is_defined(symbol) &&
        (!strcmp(name, "nvrtcCompileProgram") || starts_with(name, "nvJitLinkCreate")))
        symbol_redirect(symbol, stub_create(FOURTH_ARGUMENT, symbol_address(symbol),
                                            (const void *)call_with_lines));
    if (symbol_is_defined(symbol) && starts_with(name, "nvJitLinkAddData") && getenv(ENV_ORIGINALS))
        symbol_redirect(symbol, stub_create(SIXTH_ARGUMENT, symbol_address(symbol),
                                            (const void *)add_and_keep));
}

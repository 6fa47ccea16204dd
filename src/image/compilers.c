#include "image/compilers.h"

#include <stdatomic.h>

// nvrtcCompileProgram and nvJitLinkCreate have this shape, and spell the option alike.
typedef int takes_options(void *subject, int count, const char *const *options);

static const char *const GIVE_LINES[] = {"-lineinfo", "--generate-line-info", "-G",
                                         "--device-debug", "-g"};

bool is_run_time_compiler(const char *path) {
    return starts_with(path_basename(path), "libnvrtc") ||
           starts_with(path_basename(path), "libnvJitLink");
}

static int call_with_lines(uintptr_t real, void *subject, int count, const char *const *options) {
    bool is_left_alone = count < 0 || (count && !options);
    for (int i = 0; i < count && !is_left_alone; i++)
        for (size_t j = 0; j < COUNT_OF(GIVE_LINES); j++)
            is_left_alone |= !options[i] || !strcmp(options[i], GIVE_LINES[j]);
    if (is_left_alone)
        return ((takes_options *)real)(subject, count, options);
    // The program's threads have no state in this module's C library, so its heap is not used.
    const char *extended[count + 1];
    for (int i = 0; i < count; i++)
        extended[i] = options[i];
    extended[count] = GIVE_LINES[0];
    return ((takes_options *)real)(subject, count + 1, extended);
}

// nvJitLink has a function for each minor version, and a process may hold several copies of either.
#define SLOTS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define AS_FUNCTION(slot)                                                              \
    static int stand_in_##slot(void *subject, int count, const char *const *options) { \
        return call_with_lines(real_functions[slot], subject, count, options);         \
    }
#define AS_NAME(slot) stand_in_##slot,

static _Atomic uintptr_t real_functions[8];
SLOTS(AS_FUNCTION)
static takes_options *const STAND_INS[COUNT_OF(real_functions)] = {SLOTS(AS_NAME)};

uintptr_t compiler_binding(const char *name, uintptr_t address) {
    if (strcmp(name, "nvrtcCompileProgram") != 0 &&
        !starts_with(name + strspn(name, "_"), "nvJitLinkCreate"))
        return address;
    for (size_t i = 0; i < COUNT_OF(STAND_INS); i++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&real_functions[i], &holder, address) ||
            holder == address)
            return (uintptr_t)STAND_INS[i];
    }
    return address;
}

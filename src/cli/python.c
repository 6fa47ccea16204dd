#include "cli/python.h"

#include "cli/paths.h"

// A setting that the user has made stands.
static const struct {
    const char *name, *value;
} DEFAULTS[] = {
    {"CUPY_ACCELERATORS", ""},                      // their kernels are machine code
    {"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0"}, // a late free hides a use after it
};

void python_ask_for_ptx(struct environment *environment) {
    if (!getenv("CUPY_COMPILE_WITH_PTX"))
        environment_set(environment, "CUPY_COMPILE_WITH_PTX", "1");
}

struct err *python_add_settings(struct environment *environment) {
    const char *hook = "", *old = getenv("PYTHONPATH") ?: "";
    struct err *err = path_of_own_file(&environment->arena, "python", &hook);
    if (err)
        return err;
    if (!starts_with(old, hook))
        environment_set(environment, "PYTHONPATH",
                        *old ? arena_printf(&environment->arena, "%s:%s", hook, old) : hook);
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        if (!getenv(DEFAULTS[i].name))
            environment_set(environment, DEFAULTS[i].name, DEFAULTS[i].value);
    return NULL;
}

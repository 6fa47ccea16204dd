// Both APIs' error logs. They stay empty, since the report gives the cause of each failure.
#include "api/call.h"

#define LOG_CALLS(name, parameters, expression)                                    \
    CALL_NEEDING(cuda##name, LAYER_RUNTIME, NEEDS_NOTHING, parameters, expression) \
    CALL_NEEDING(cu##name, LAYER_DRIVER, NEEDS_NOTHING, parameters, expression)

static char the_callback;

static status dump(unsigned *position, char *buffer, size_t *size) {
    if (position)
        *position = 0;
    if (buffer && size && *size)
        *buffer = '\0';
    return buffer ? ANSWER(size, 0) : call_fail_null("buffer");
}

// clang-format off
LOG_CALLS(LogsRegisterCallback, (void *function, void *data UNUSED, void **handle),
          !function ? call_fail_null("callbackFunc") : handle ? ANSWER(handle, &the_callback) : cudaSuccess)
LOG_CALLS(LogsUnregisterCallback, (void *handle),
          handle == &the_callback ? cudaSuccess : call_fail(cudaErrorInvalidValue, "no such callback is registered"))
LOG_CALLS(LogsCurrent, (unsigned *position, unsigned flags UNUSED), ANSWER(position, 0))
LOG_CALLS(LogsDumpToMemory, (unsigned *position, char *buffer, size_t *size, unsigned flags UNUSED),
          dump(position, buffer, size))
// clang-format on

// Leads each call to its stand-in, to the real library, or to a refusal.
#include "api/compat/foreign.h"
#include "api/graph/capture.h"
#include "api/libraries/library.h"
#include "api/stream/stream.h"
#include "check/libraries/libraries.h"
#include "finding/link.h"

#include <dlfcn.h>

// More arguments than any of these functions has. A callee ignores those that it does not take.
struct on_stack {
    uint64_t words[20];
};
typedef uint64_t any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double,
                              double, struct on_stack);

struct library_call {
    const struct watched_call *record;
    const struct destination *destination;
    uint64_t in_registers[6];
    double reals[2];
    struct on_stack on_stack;
    status failure; // of the CUDA work that it asked for
};

// What is known of a function after its first call.
struct destination {
    const struct library *library;
    const char *name; // as the program's source spells it
    const void *stand_in;
    bool is_host_only;
};

static const struct library *const LIBRARIES[] = {
    &BLAS_LT_LIBRARY,
    &BLAS_LIBRARY,
    &FFT_LIBRARY,
    &RANDOM_LIBRARY,
    &SPARSE_LIBRARY,
    &(struct library){"cusolver", 9},
    &(struct library){"cudnn", 3000},
    &(struct library){
        "cupti", 27, .note = "a profiler asked for CUPTI, which needs a GPU, so it saw no kernels"},
    &(struct library){"cudss", 4},
    &(struct library){"cutensor", 15},
    &(struct library){"nvjpeg", 9},
    &(struct library){"nccl", 1},
    &(struct library){"nppiMalloc", 0},
    &(struct library){"nppsMalloc", 0},
    &(struct library){"", -9999}, // NPP
};

static const char *const HOST_ONLY[] = {"GetStatus",       "GetErrorString", "GetErrorName",
                                        "GetResultString", "GetLastError",   "GetProperty",
                                        "Version",         "Logger",         NULL};

static _Thread_local struct library_call *current;

static bool has_any(const char *name, const char *const *parts) {
    while (parts && *parts && !strstr(name, *parts))
        parts++;
    return parts && *parts;
}

static struct destination *destination_of(const char *symbol) {
    const struct library *const *each = LIBRARIES;
    while (!starts_with(symbol, (*each)->prefix))
        each++;
    const struct library *library = *each;
    char *name = xstrdup(symbol), *revision = strstr(name, "_v2");
    if (revision && starts_with(name, "cublas"))
        memmove(revision, revision + 3, strlen(revision + 3) + 1);
    struct destination *destination = NEW(struct destination);
    *destination = (struct destination){library, name};
    for (const struct stand_in *s = library->stand_ins; s && s->name; s++)
        if (!strcmp(s->name, symbol + strlen(library->prefix)))
            destination->stand_in = s->function;
    if (!destination->stand_in && library->find_more)
        destination->stand_in = library->find_more(symbol);
    destination->is_host_only = !destination->stand_in &&
                                (has_any(symbol, HOST_ONLY) || has_any(symbol, library->host_only));
    return destination;
}

static uint64_t make(const void *function, const struct library_call *call) {
    const uint64_t *a = call->in_registers;
    return ((any_function *)function)(a[0], a[1], a[2], a[3], a[4], a[5], call->reals[0],
                                      call->reals[1], call->on_stack);
}

static int refuse_call(void) {
    const struct library *library = current->destination->library;
    if (library->note)
        notice(MESSAGE_NOTE, "%s", library->note);
    else
        foreign_refuse_call(current->destination->name);
    return library->not_supported;
}

uint64_t library_enter(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                       double first_real, double second_real, double record_bits,
                       struct on_stack on_stack) {
    struct watched_call *record = NULL;
    memcpy((void *)&record, &record_bits, sizeof record_bits);
    if (!record->state)
        record->state = destination_of(record->name);
    const struct destination *destination = record->state;
    struct library_call call = {
        record, destination, {a, b, c, d, e, f}, {first_real, second_real}, on_stack};
    // The real library may call its own functions while it serves a stand-in.
    if (destination->is_host_only || current)
        return make(record->real, &call);
    // Programs destroy their handles in exit handlers, and after a kernel has failed.
    bool needs_device = destination->stand_in && !strstr(destination->name, "Destroy");
    status program_error = call_last_error,
           entered = call_enter(destination->name, LAYER_RUNTIME,
                                needs_device ? NEEDS_CONTEXT : NEEDS_NOTHING);
    current = &call;
    int result = entered                 ? destination->library->failed
                 : destination->stand_in ? (int)make(destination->stand_in, &call)
                                         : refuse_call();
    current = NULL;
    call_leave(entered ?: call.failure);
    call_last_error = program_error; // a library has a runtime of its own
    return (uint64_t)result;
}

const char *library_symbol(void) {
    return current->record->name;
}

struct watched_arguments library_arguments(void) {
    return (struct watched_arguments){current->in_registers, current->on_stack.words};
}

cudaDataType library_precision(void) {
    switch (library_symbol()[strlen(current->destination->library->prefix)]) {
    case 'S': return CUDA_R_32F;
    case 'D': return CUDA_R_64F;
    case 'C': return CUDA_C_32F;
    default: return CUDA_C_64F;
    }
}

int library_call_real(const void *first, const void *second) {
    struct library_call call = *current;
    call.in_registers[0] = (uintptr_t)first;
    call.in_registers[1] = (uintptr_t)second;
    return (int)make(current->record->real, &call);
}

int library_ask(const char *name, const void *const arguments[16]) {
    void *library = dlopen(current->record->library, RTLD_LAZY | RTLD_NOLOAD),
         *function = library ? dlsym(library, name) : NULL;
    struct library_call call = {0};
    dlerror();
    if (!function)
        return library_refuse("with a library that lacks %s", name);
    memcpy(call.in_registers, (const void *)arguments, sizeof call.in_registers);
    memcpy(call.on_stack.words, (const void *)(arguments + 6), 10 * sizeof(uint64_t));
    return (int)make(function, &call);
}

int library_fail_with(int code, const char *name, const char *cause) {
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){FINDING_API_ERROR, call_stack(NULL),
                                                     call_name(), (uint64_t)code, 1}))
        return code;
    struct finding *finding = &builder.message.finding;
    finding->variant = name;
    finding->facts = (struct finding_facts){
        .call = call_name(), .error_name = name, .error_text = cause, .error_code = (uint32_t)code};
    finding->message = builder_printf(&builder, "%s failed with %s: %s", call_name(), name, cause);
    builder_add_host(&builder, "call", "called", call_stack(NULL))->is_culprit = true;
    builder_send(&builder);
    return code;
}

int library_fail(const char *cause, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, cause);
    text_vprintf(&text, cause, arguments);
    va_end(arguments);
    const struct library *library = current->destination->library;
    library_fail_with(library->invalid_value, library->invalid_value_name, text.bytes);
    text_deinit(&text);
    return library->invalid_value;
}

int library_fail_handle(const char *kind) {
    const struct library *library = current->destination->library;
    struct text text = {0};
    text_printf(&text, "the %s was never created, or has been destroyed", kind);
    if (!foreign_has_refused())
        library_fail_with(library->invalid_handle, library->invalid_handle_name, text.bytes);
    text_deinit(&text);
    return library->invalid_handle;
}

int library_refuse(const char *what, ...) {
    struct text text = {0};
    va_list arguments;
    text_printf(&text, "%s ", call_name());
    va_start(arguments, what);
    text_vprintf(&text, what, arguments);
    va_end(arguments);
    foreign_refuse_call(text.bytes);
    text_deinit(&text);
    return current->destination->library->not_supported;
}

struct library_command {
    struct command base;
    compute_function *compute;
    void *parameters;
    uint64_t region_time;
};

static enum outcome run(struct task *task) {
    const struct library_command *command = (struct library_command *)task->command;
    struct turn turn = {task_begin_work(task), command->region_time};
    command->compute(&turn, command->parameters);
    ++*link_counter(COUNTER_LIBRARY_CALLS);
    return OUTCOME_DONE;
}

static void deinit(struct command *command) {
    free(((struct library_command *)command)->parameters);
}

static status submit(struct stream *stream, compute_function *compute, const void *parameters,
                     size_t size, bool waits) {
    static const struct command_type TYPE = {sizeof(struct library_command),
                                             CU_GRAPH_NODE_TYPE_EMPTY, run, deinit};
    if (waits)
        TRY(capture_admit_wait(stream));
    struct library_command *command = command_create(&TYPE);
    command->base.host_stack = call_stack(NULL);
    command->compute = compute;
    command->parameters = memcpy(xmalloc(size), parameters, size);
    command->region_time = pools_time_of_work();
    return stream_submit(stream, &command->base) ?: waits ? stream_drain(stream) : cudaSuccess;
}

int library_submit(CUstream handle, compute_function *compute, const void *parameters, size_t size,
                   bool waits) {
    return library_status(WITH_STREAM(handle, submit(stream, compute, parameters, size, waits)));
}

int library_status(status result) {
    current->failure = result;
    return result ? current->destination->library->failed : 0;
}

#include "gpu/call.h"

#include "check/installed.h"
#include "check/python.h"
#include "gpu/coverage.h"
#include "gpu/engine.h"
#include "gpu/faults/faults.h"
#include "gpu/machine/machine.h"
#include "gpu/progress/blame.h"

CUresult fail_call(struct call_in_flight *call, CUresult result, const char *cause, ...) {
    va_list arguments;
    va_start(arguments, cause);
    text_vprintf(&call->cause, cause, arguments);
    va_end(arguments);
    return result;
}

const struct host_stack *stack_of(struct call_in_flight *call) {
    if (!call->stack)
        call->stack = program_stack();
    return call->stack;
}

// NVIDIA's runtime and libraries probe with these, and their failures cannot be told from the
// program's own.
bool is_question(const char *name) {
    static const char *const WORDS[] = {
        "Get",      "Query",     "CanAccess",       "IsCapturing", "Occupancy",
        "cuCtxPop", "cuCtxPush", "cuCtxSetCurrent", "cuMemRetain", "cuGraphExecUpdate"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strstr(name, WORDS[i]))
            return true;
    return false;
}

bool ends_context(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

// The runtime makes a context when a call tells it that there is none, and then tries again.
static bool is_routine(const struct call_in_flight *call, CUresult result) {
    return call->is_quiet || result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_DEINITIALIZED ||
           result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED || engine.is_exiting ||
           (result == CUDA_ERROR_INVALID_CONTEXT && engine.has_runtime);
}

static void send_failure(struct call_in_flight *call, CUresult result) {
    const char *name = "an unknown error", *meaning = "";
    struct finding_builder builder;
    enum finding_kind kind = result == CUDA_ERROR_ASSERT ? FINDING_ASSERT : FINDING_API_ERROR;
    if (!builder_begin(&builder, (struct occurrence){kind, stack_of(call), call->name, result, 1}))
        return;
    driver.cuGetErrorName(result, &name);
    driver.cuGetErrorString(result, &meaning);
    struct finding *finding = &builder.message.finding;
    finding->variant = name;
    finding->facts = (struct finding_facts){
        .call = call->name, .error_name = name, .error_text = meaning, .error_code = result};
    finding->message = builder_printf(&builder, "%s failed with %s: %s", call->name,
                                    name ?: "an unknown error", call->cause.bytes ?: meaning ?: "");
    if (ends_context(result))
        finding->advice = "earlier work failed that warpcheck did not see being submitted";
    builder_add_host(&builder, "call", "called", call->stack)->is_culprit = true;
    builder_add_history(&builder, &call->object);
    if (!ends_context(result))
        excuse_library_failure(&builder, call->name);
    builder_send(&builder);
}

void report_call_failure(struct call_in_flight *call, CUresult result) {
    if (!ends_context(result)) {
        if (!is_routine(call, result))
            send_failure(call, result);
        return;
    }
    faults_collect();
    coverage_note_wait(NULL, NULL);
    if (atomic_exchange(&engine.has_lost_context, true))
        return;
    if (!machine_collect(result) && !faults_explain_loss() && !blame_loss(result))
        send_failure(call, result);
    notice(MESSAGE_NOTE, "a kernel failed, which ends its launch and fails later calls; the "
                         "work that this skipped was not checked, nor were leaks");
}

_Thread_local bool is_inside_driver;

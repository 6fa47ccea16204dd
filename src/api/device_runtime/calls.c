#include "api/device_runtime/calls.h"

#include "api/array/array.h"
#include "api/context.h"
#include "api/device.h"
#include "api/device_runtime/child.h"
#include "api/graph/subgraph.h"
#include "api/kernel/limits.h"
#include "cpu/exec/builtin.h"
#include "cpu/memory/access.h"

struct device_call {
    struct caller caller;
    bool has_value; // to return, in place of a status
    uint64_t value;
};

static uint64_t argument(const struct device_call *c, unsigned index) {
    return builtin_argument(c->caller.op, c->caller.warp, index, c->caller.lane);
}

// An argument that is a structure.
static void read_argument(const struct device_call *c, unsigned index, void *into, size_t size) {
    struct row_span span = c->caller.op->call->arguments[index];
    for (size_t word = 0; word < size / 4 && word < span.size / ROW_BYTES; word++)
        ((uint32_t *)into)[word] = (uint32_t)row_read(
            c->caller.warp->rows + span.offset + word * ROW_BYTES, WIDTH_32, c->caller.lane);
}

// Through the pointer that is the first argument. A bad one is reported as any other access.
static status give(const struct device_call *c, const void *answer, size_t size) {
    if (!argument(c, 0))
        return call_fail_null("result");
    for (size_t at = 0; at < size; at += 4)
        if (!access_write(c->caller.warp, c->caller.op, c->caller.lane, argument(c, 0) + at,
                          (const uint8_t *)answer + at, 4))
            return call_fail_quietly(cudaErrorInvalidValue);
    return cudaSuccess;
}
#define GIVE(type, answer) give(c, &(type){answer}, sizeof(type))

static status return_value(struct device_call *c, uint64_t value) {
    c->has_value = true;
    c->value = value;
    return cudaSuccess;
}

static status return_text(struct device_call *c, const char *text) {
    static struct map copies;
    struct object **copy = (struct object **)map_place_string(&copies, text);
    if (!*copy && (*copy = memory_allocate(OBJECT_CONSTANT, strlen(text) + 1)))
        memcpy((*copy)->data, text, (*copy)->size);
    return return_value(c, *copy ? (*copy)->base : 0);
}

static status last_error(struct device_call *c, bool clears) {
    status *last = child_work_last_error(c->caller);
    return_value(c, *last);
    *last = clears ? cudaSuccess : *last;
    return cudaSuccess;
}

static status get_attribute(struct device_call *c) {
    int value = 0;
    return device_attribute(&value, (int)argument(c, 1), (int)argument(c, 2)) ?: GIVE(int, value);
}

static status get_limit(struct device_call *c) {
    size_t unused = 0;
    int limit = (int)argument(c, 1);
    return context_get_limit(limit, &unused)
               ?: GIVE(size_t, context_limit(c->caller.warp->launch->device, limit));
}

static status create_handle(struct device_call *c, bool is_event) {
    if (is_event && argument(c, 1) != cudaEventDisableTiming)
        return call_fail(cudaErrorInvalidValue,
                         "in device code the flags must be cudaEventDisableTiming");
    if (!is_event && argument(c, 1) > cudaStreamNonBlocking)
        return call_fail_flags((unsigned)argument(c, 1));
    return GIVE(uint64_t, child_work_create_handle(c->caller, is_event));
}

static status allocate(struct device_call *c) {
    if (!argument(c, 1))
        return call_fail(cudaErrorInvalidValue, "the size is 0");
    uint64_t address = builtin_allocate(c->caller.warp, c->caller.op, argument(c, 1));
    if (!address)
        return call_fail(cudaErrorMemoryAllocation,
                         "the device heap has no room for %s bytes; "
                         "cudaLimitMallocHeapSize sets its size",
                         GROUPED(argument(c, 1)));
    return GIVE(uint64_t, address);
}

static status release(struct device_call *c) {
    return builtin_free(c->caller.warp, c->caller.op, c->caller.lane, argument(c, 0))
               ? cudaSuccess
               : call_fail_quietly(cudaErrorInvalidValue);
}

static status get_function_attributes(struct device_call *c) {
    struct function function;
    TRY(child_find_kernel(c->caller, argument(c, 1), &function));
    struct cudaFuncAttributes attributes = function_attributes(&function);
    // The structure has grown with each toolkit, and only these fields are for device code.
    return give(c, &attributes, offsetof(struct cudaFuncAttributes, cacheModeCA));
}

static status get_occupancy(struct device_call *c) {
    struct function function;
    int blocks = 0;
    return child_find_kernel(c->caller, argument(c, 1), &function)
               ?: limits_occupancy(&function, (int)argument(c, 2), argument(c, 3), &blocks)
               ?: GIVE(int, blocks);
}

// The grid, the block and the dynamic shared memory are three arguments in a row.
static struct launch_request configuration(const struct device_call *c, unsigned first) {
    struct launch_request request = {.dynamic_shared_bytes = argument(c, first + 2)};
    read_argument(c, first, request.grid, sizeof request.grid);
    read_argument(c, first + 1, request.shape, sizeof request.shape);
    return request;
}

static status create_buffer(struct device_call *c, uint64_t kernel, struct launch_request request) {
    c->has_value = true;
    return child_create_buffer(c->caller, kernel, request, &c->value);
}

// The stream is the last argument of each copy and fill.
static status submit(const struct device_call *c, struct copy copy) {
    struct command *command = NULL;
    copy.is_from_device = copy.to.must_be_device = copy.from.must_be_device = true;
    TRY(copy_command(&copy, &command));
    command->host_stack = call_stack(NULL);
    return child_work_submit(c->caller, argument(c, c->caller.op->call->argument_count - 1),
                             command);
}

static struct copy_side flat(const struct device_call *c, unsigned index) {
    return copy_flat(argument(c, index), true);
}

static struct copy_side pitched(const struct device_call *c, unsigned index) {
    return (struct copy_side){argument(c, index), argument(c, index + 1)};
}

static struct copy_shape rows(const struct device_call *c, unsigned index) {
    return (struct copy_shape){argument(c, index), argument(c, index + 1), 1};
}

static status fill(const struct device_call *c, struct copy_side to, unsigned value,
                   struct copy_shape shape) {
    return submit(c, (struct copy){to, .shape = shape, (uint8_t)argument(c, value), 1});
}

static status fill_block(struct device_call *c) {
    struct cudaPitchedPtr to = {0};
    struct copy_shape shape = {0};
    read_argument(c, 0, &to, sizeof to);
    read_argument(c, 2, &shape, sizeof shape);
    return fill(c, (struct copy_side){(uint64_t)to.ptr, to.pitch, to.pitch * to.ysize}, 1, shape);
}

static status copy_block(struct device_call *c) {
    struct cudaMemcpy3DParms p = {0};
    struct copy copy = {0};
    for (size_t at = 0; at <= offsetof(struct cudaMemcpy3DParms, kind); at += 4)
        if (!access_read(c->caller.warp, c->caller.op, c->caller.lane, argument(c, 0) + at,
                         (uint8_t *)&p + at, 4))
            return call_fail_quietly(cudaErrorInvalidValue);
    return array_copy_3d(&p, &copy.to, &copy.from, &copy.shape) ?: submit(c, copy);
}

static status set_condition(struct device_call *c) {
    struct condition *condition = NULL;
    TRY(handle_resolve(HANDLE_CONDITION, (void *)argument(c, 0), &condition));
    condition->value = (unsigned)argument(c, 1);
    return cudaSuccess;
}

// clang-format off
#define DEVICE_CALLS(X) /* name, count of arguments, what it does */ \
    X(GetParameterBufferV2, 4, create_buffer(c, argument(c, 0), configuration(c, 1))) \
    X(GetParameterBuffer, 2, create_buffer(c, 0, (struct launch_request){.packed_size = argument(c, 1)})) \
    X(LaunchDeviceV2, 2, child_launch(c->caller, argument(c, 0), 0, (struct launch_request){0}, argument(c, 1))) \
    X(LaunchDevice, 6, child_launch(c->caller, argument(c, 1), argument(c, 0), configuration(c, 2), argument(c, 5))) \
    X(StreamCreateWithFlags, 2, create_handle(c, false)) \
    X(StreamDestroy, 1, child_work_destroy_handle(c->caller, argument(c, 0), false)) \
    X(StreamWaitEvent, 3, child_work_wait(c->caller, argument(c, 0), argument(c, 1))) \
    X(EventCreateWithFlags, 2, create_handle(c, true)) \
    X(EventDestroy, 1, child_work_destroy_handle(c->caller, argument(c, 0), true)) \
    X(EventRecord, 2, child_work_record(c->caller, argument(c, 0), argument(c, 1))) \
    X(EventRecordWithFlags, 3, child_work_record(c->caller, argument(c, 0), argument(c, 1))) \
    X(Malloc, 2, allocate(c)) \
    X(Free, 1, release(c)) \
    X(MemcpyAsync, 5, submit(c, (struct copy){flat(c, 0), flat(c, 1), copy_line(argument(c, 2))})) \
    X(Memcpy2DAsync, 8, submit(c, (struct copy){pitched(c, 0), pitched(c, 2), rows(c, 4)})) \
    X(Memcpy3DAsync, 2, copy_block(c)) \
    X(MemsetAsync, 4, fill(c, flat(c, 0), 1, copy_line(argument(c, 2)))) \
    X(Memset2DAsync, 6, fill(c, pitched(c, 0), 2, rows(c, 3))) \
    X(Memset3DAsync, 4, fill_block(c)) \
    X(GetLastError, 0, last_error(c, true)) \
    X(PeekAtLastError, 0, last_error(c, false)) \
    X(GetErrorName, 1, return_text(c, cudaGetErrorName((status)argument(c, 0)))) \
    X(GetErrorString, 1, return_text(c, cudaGetErrorString((status)argument(c, 0)))) \
    X(GetDevice, 1, GIVE(int, c->caller.warp->launch->device)) \
    X(GetDeviceCount, 1, GIVE(int, device_count())) \
    X(RuntimeGetVersion, 1, GIVE(int, CUDART_VERSION)) \
    X(DeviceGetAttribute, 3, get_attribute(c)) \
    X(DeviceGetLimit, 2, get_limit(c)) \
    X(DeviceGetCacheConfig, 1, GIVE(unsigned, context_cache_preference)) \
    X(DeviceGetSharedMemConfig, 1, GIVE(int, cudaSharedMemBankSizeFourByte)) \
    X(FuncGetAttributes, 2, get_function_attributes(c)) \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 4, get_occupancy(c)) \
    X(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 5, get_occupancy(c)) \
    X(GraphSetConditional, 2, set_condition(c))
// clang-format on

// The launching thread holds the API lock on behalf of its workers, which take turns under this
// one.
static const struct op *call_in_each_lane(const struct op *op, struct warp *warp, const char *name,
                                          status (*body)(void *)) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    EACH_BIT(lane, warp->mask) {
        struct device_call c = {{warp, op, lane}};
        status result = call_from_device(starts_with(name, "cudaLaunch") ? "launch" : name, warp,
                                         op, lane, body, &c);
        if (result)
            *child_work_last_error(c.caller) = result;
        builtin_give_result(op, warp, lane, c.has_value ? c.value : result);
    }
    pthread_mutex_unlock(&lock);
    warp->block->wrote_global = true;
    return op + 1;
}

#define AS_HANDLER(name, count, expression)                                       \
    static status do_##name(void *context) {                                      \
        struct device_call *c = context;                                          \
        return expression;                                                        \
    }                                                                             \
    static const struct op *exec_##name(const struct op *op, struct warp *warp) { \
        return call_in_each_lane(op, warp, "cuda" #name, do_##name);              \
    }
#define AS_ROW(name, count, expression) {#name, count, exec_##name},

DEVICE_CALLS(AS_HANDLER)

op_handler *device_runtime_find(const char *symbol, const struct call *call) {
    static const struct {
        const char *name;
        uint32_t argument_count;
        op_handler *run;
    } CALLS[] = {DEVICE_CALLS(AS_ROW)};
    const char *prefix = starts_with(symbol, "cuda") ? "cuda" : "__cudaCDP2";
    for (size_t i = 0; starts_with(symbol, prefix) && i < COUNT_OF(CALLS); i++) {
        const char *name = symbol + strlen(prefix), *suffix = name + strlen(CALLS[i].name);
        if (starts_with(name, CALLS[i].name) && (!*suffix || !strcmp(suffix, "_ptsz")) &&
            CALLS[i].argument_count == call->argument_count)
            return CALLS[i].run;
    }
    return NULL;
}

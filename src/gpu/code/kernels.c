#include "gpu/code/kernels.h"

#include "check/exemptions.h"
#include "check/installed.h"
#include "gpu/budget/deep.h"
#include "gpu/code/handles.h"
#include "gpu/code/headroom.h"
#include "gpu/coverage.h"
#include "gpu/faults/faults.h"
#include "gpu/machine/modules.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/table/new_allocations.h"
#include "gpu/progress/markers.h"
#include "gpu/streams/order.h"

#include <stdio.h>

// For tests: treats kernels whose names hold this text as machine code.
#define ENV_IGNORE_PTX "WARPCHECK_IGNORE_PTX"
#define ENV_DUMP "WARPCHECK_DUMP_PTX" // a folder, for those who work on the instrumenter

enum { REGISTERS_IN_BLOCK = 65536, MOST_REGISTERS = 255, REGISTER_STEP = 8, WARPS_STEP = 128 };
enum { FEWEST_REGISTERS = 32, ERROR_LOG_BYTES = 512 };
enum { PATIENCE_SECONDS = 2 };
// The CPU engine's shared variables lie far apart, so there an unknown pointer can be anywhere.
enum { VIRTUAL_SHARED_BYTES = 1 << 24 };

_Atomic uint64_t attributes_generation = 1;

static struct map by_handle; // and context

static int attribute_of(CUfunction function, CUfunction_attribute attribute) {
    int value = 0;
    driver.cuFuncGetAttribute(&value, attribute, function);
    return value;
}

static const char *find_code(struct gpu_kernel *kernel) {
    const struct instance *instance = kernel->instance;
    if (!instance || !instance->module)
        return instance ? instance->problem : "its code was not loaded through the public API";
    struct kernel *found = module_kernel(instance->module, kernel->name);
    const char *ignored = getenv(ENV_IGNORE_PTX);
    if (!found || (ignored && strstr(kernel->name, ignored)))
        return NO_PTX;
    // Host code such as CUB's chooses its launch to suit the architecture that the driver reports.
    unsigned have = found->function->unit->architecture,
             running = (unsigned)attribute_of(kernel->original, CU_FUNC_ATTRIBUTE_PTX_VERSION);
    if (running && running != have && instance->module->ptx->units.count == 1)
        return arena_printf(&instance->module->ptx->arena,
                            "its PTX is for sm_%u, but its machine code was built as compute_%u; "
                            "add -lineinfo, or -gencode arch=compute_%u,code=compute_%u",
                            have, running, running, running);
    kernel->on_cpu = found;
    return NULL;
}

static struct gpu_kernel *create_kernel(CUfunction handle, const struct kernel_name *name,
                                        struct gpu_context *context) {
    CUfunction original = handle;
    // A stand-in would run in this context, where the driver may refuse the original.
    if (name->library && name->library->context && name->library->context != context)
        return NULL;
    if (!name->is_function && driver.cuKernelGetFunction(&original, (CUkernel)handle))
        return NULL;
    struct instance *instance = name->library ? library_instance(name->library, context) : NULL;
    struct gpu_kernel *kernel = instance ? map_get_string(&instance->kernels, name->name) : NULL;
    if (kernel)
        return kernel;
    kernel = NEW(struct gpu_kernel);
    *kernel = (struct gpu_kernel){name->name, context, instance, original};
    kernel->max_threads = attribute_of(original, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    kernel->registers = attribute_of(original, CU_FUNC_ATTRIBUTE_NUM_REGS);
    kernel->problem = find_code(kernel);
    kernel->library = is_installed_library(native_caller()) ? native_caller() : NULL;
    kernel->is_collective = strcasestr(kernel->name, "nccl") || strcasestr(kernel->name, "nvshmem");
    if (instance && !instance->module && !kernel->library)
        library_track_globals(instance);
    for (size_t offset = 0, size = 0;
         !driver.cuFuncGetParamInfo(original, kernel->parameters.count, &offset, &size);)
        vec_push(&kernel->parameters, (struct range){offset, offset + size});
    kernel->module = module_of_function(original);
    if (instance)
        *map_place_string(&instance->kernels, name->name) = kernel;
    return kernel;
}

struct gpu_kernel *kernel_of(CUfunction handle, struct gpu_context *context) {
    const void *key[] = {handle, context};
    struct gpu_kernel *kernel = map_get(&by_handle, key, sizeof key);
    const struct kernel_name *name = kernel || !context ? NULL : name_of_kernel(handle);
    if (name && (kernel = create_kernel(handle, name, context)))
        *map_place(&by_handle, key, sizeof key) = kernel;
    return kernel;
}

struct filter_plan *kernel_filter_plan(struct gpu_kernel *kernel) {
    if (!kernel->filter_plan) {
        kernel->filter_plan = NEW(struct filter_plan);
        filter_plan_init(kernel->filter_plan, &kernel->instance->module->source,
                         kernel->on_cpu->function);
        kernel->may_leave_gaps = may_leave_output_unwritten(kernel->on_cpu);
    }
    return kernel->filter_plan;
}

// A stand-in must take every block that the original takes.
static unsigned register_limit(const struct gpu_kernel *kernel) {
    uint64_t threads = round_up((uint64_t)MAX(kernel->max_threads, 1), WARPS_STEP);
    return (unsigned)MIN(REGISTERS_IN_BLOCK / threads / REGISTER_STEP * REGISTER_STEP,
                         MOST_REGISTERS);
}

static unsigned tight_register_limit(const struct gpu_kernel *kernel) {
    uint64_t registers = round_up((uint64_t)kernel->registers, REGISTER_STEP);
    return (unsigned)MIN(MAX(registers, FEWEST_REGISTERS), MOST_REGISTERS);
}

static void dump(const struct text *code, const char *folder) {
    struct text path = {0};
    text_printf(&path, "%s/%016lx.ptx", folder, hash_bytes(0, code->bytes, code->length));
    FILE *file = fopen(path.bytes, "we");
    if (!file || (fputs(code->bytes, file) < 0) | fclose(file))
        notice(MESSAGE_NOTE, "cannot write to %s, which " ENV_DUMP " names", folder);
    text_deinit(&path);
}

static struct err *no_room(void) {
    return err_create(ERR_OS, "the device had no memory left for its checked form");
}

// The driver keeps what it compiles in its own cache on disk.
static struct err *compile(struct standin *standin, unsigned registers) {
    char log[ERROR_LOG_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_MAX_REGISTERS};
    void *values[] = {log, (void *)sizeof log, (void *)(uintptr_t)registers};
    if (getenv(ENV_DUMP))
        dump(&standin->code.text, getenv(ENV_DUMP));
    CUresult result = driver.cuModuleLoadDataEx(&standin->module, standin->code.text.bytes,
                                                COUNT_OF(options), options, values);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && own_memory_give_back())
        return compile(standin, registers);
    text_deinit(&standin->code.text);
    if (!result)
        return NULL;
    standin->module = NULL;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return no_room();
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return err_create(ERR_UNSUPPORTED, "its PTX is newer than the driver; update the driver");
    return err_create(ERR_UNSUPPORTED, "the driver did not take its checked form: %s %.*s",
                      driver_error_name(result), (int)strcspn(log, "\n"), log);
}

static bool upload_settings(struct standin *standin) {
    struct gpu_context *context = standin->kernel->context;
    const struct module *module = standin->kernel->instance->module;
    size_t count = SETTING_COUNT + standin->code.symbols.count, sites = standin->code.sites.count;
    uint64_t *settings = NEW_ARRAY(uint64_t, count), *symbol_setting = settings + SETTING_COUNT;
    standin->counts = own_device_memory(context, sites * sizeof(uint64_t));
    standin->records =
        own_host_memory(context, sites * sizeof *standin->records, &settings[SETTING_RECORDS]);
    settings[SETTING_COUNTS] = standin->counts;
    settings[SETTING_HEAP] = context->headroom.heap_state;
    settings[SETTING_NEW_ALLOCATIONS] = new_allocations_address(context);
    settings[SETTING_SHARED_SLACK] =
        driver.is_virtual ? VIRTUAL_SHARED_BYTES : (uint64_t)context->reserved_shared_bytes;
    EACH(symbol, &standin->code.symbols)
        *symbol_setting++ = symbol->variable ? module->variables[symbol->variable->index].address
                                             : module->functions[symbol->function->index].address;
    CUdeviceptr array = 0;
    bool is_uploaded = standin->counts && standin->records && settings[SETTING_NEW_ALLOCATIONS] &&
                       (settings[SETTING_SIGNAL] = faults_watch(standin)) &&
                       !driver.cuModuleGetGlobal(&array, NULL, standin->module, SETTINGS_NAME) &&
                       context_copy(context, array, (uint64_t)settings, count * sizeof *settings);
    free(settings);
    return is_uploaded;
}

static struct err *instrument(struct standin *standin) {
    const struct gpu_kernel *kernel = standin->kernel;
    checked_code_deinit(&standin->code);
    return instrument_kernel(&kernel->instance->module->source, kernel->on_cpu->function,
                             standin->options, &standin->code);
}

static struct err *load(struct standin *standin) {
    const struct gpu_kernel *kernel = standin->kernel;
    if (!headroom_provide(kernel->context, &standin->code))
        return no_room();
    unsigned registers = standin->options.registers ?: register_limit(kernel);
    struct err *err = compile(standin, registers);
    if (err && err->code != ERR_OS && !standin->code.uses_full_calls) {
        err_destroy(err);
        standin->options.uses_full_calls = true;
        err = instrument(standin) ?: compile(standin, registers);
    }
    if (err && err->code != ERR_OS && standin->options.filter) {
        err_destroy(err);
        standin->options.filter = NULL;
        standin->options.keeps_cells = kernel->filter_plan->can_follow = false;
        err = instrument(standin) ?: compile(standin, registers);
    }
    if (err)
        return err;
    if (!upload_settings(standin) || driver.cuModuleGetFunction(&standin->function, standin->module,
                                                                kernel->on_cpu->function->name))
        return no_room();
    return NULL;
}

static void copy_attributes(struct standin *standin) {
    static const CUfunction_attribute SETTABLE[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
    };
    standin->attributes_generation = attributes_generation;
    for (size_t i = 0; i < COUNT_OF(SETTABLE); i++) {
        int value = attribute_of(standin->kernel->original, SETTABLE[i]);
        if (value != attribute_of(standin->function, SETTABLE[i]))
            driver.cuFuncSetAttribute(standin->function, SETTABLE[i], value);
    }
}

static void note_problem(struct standin *standin, struct err *err) {
    if (err) {
        standin->problem = xstrdup(err->text);
        standin->function = NULL;
    }
    err_destroy(err);
}

struct standin *kernel_standin(struct gpu_kernel *kernel, unsigned variant,
                               const uint32_t block[3]) {
    if (kernel->standins[variant])
        return kernel->standins[variant];
    struct standin *standin = kernel->standins[variant] = NEW(struct standin);
    kernel->instance->library->has_standins = true;
    *standin = (struct standin){
        kernel,
        {variant & STANDIN_FOR_GRAPH, variant & STANDIN_TIGHT ? tight_register_limit(kernel) : 0,
         variant & STANDIN_FITTED, .has_frozen_roots = variant & STANDIN_FROZEN}};
    if (variant & STANDIN_FITTED)
        memcpy(standin->options.largest_block, block, sizeof standin->options.largest_block);
    if (!(variant & STANDIN_FOR_GRAPH) && deep_may_filter(kernel)) {
        standin->options.filter = kernel->filter_plan;
        standin->options.keeps_cells = variant & STANDIN_WITH_CELLS;
    }
    note_problem(standin, instrument(standin));
    return standin;
}

// Loading a module waits for all work, some of which may be waiting for this thread.
static bool may_load(const struct gpu_context *context) {
    return !order_may_be_held_up() ||
           markers_await_module(context, NULL, context->stream, PATIENCE_SECONDS);
}

struct standin *standin_load(struct standin *standin) {
    if (standin->code.text.length && may_load(standin->kernel->context))
        note_problem(standin, load(standin));
    if (standin->function && standin->attributes_generation != attributes_generation)
        copy_attributes(standin);
    return standin;
}

void kernels_forget_handles(void) {
    map_deinit(&by_handle);
    by_handle = (struct map){0};
}

static void unload_standins(struct gpu_kernel *kernel) {
    for (size_t variant = 0; variant < STANDIN_VARIANTS; variant++) {
        struct standin *standin = kernel->standins[variant];
        if (standin && standin->module)
            driver.cuModuleUnload(standin->module);
        if (standin)
            standin->function = NULL;
    }
}

void kernels_unload(struct gpu_library *library) {
    kernels_forget_handles();
    EACH(each, &library->instances) {
        struct instance *instance = *each;
        if (!context_enter(instance->context))
            continue;
        for (size_t i = 0; i < instance->kernels.capacity; i++)
            if (instance->kernels.entries[i].value)
                unload_standins(instance->kernels.entries[i].value);
        context_leave();
        EACH(variable, &instance->variables)
            if (allocation_at((*variable)->object.base) == *variable &&
                !(*variable)->object.is_freed)
                allocation_mark_freed(*variable, NULL);
    }
}

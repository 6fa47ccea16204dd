#include "gpu/forward/forward.h"

#include "gpu/coverage.h"
#include "gpu/faults/faults.h"
#include "gpu/forward/thunks.h"
#include "gpu/memory/allocations.h"
#include "gpu/memory/own_memory.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/order.h"

#include <errno.h>

enum { REGISTER_ARGUMENTS = 6, FIRST_64_BIT_VERSION = 3020, CUDA_13 = 13000 };

struct entry spare_entries[SPARE_THUNKS];
extern char spare_thunks[] __attribute__((visibility("hidden")));
extern const char known_names[] __attribute__((visibility("hidden"))); // until an empty one

// The calling convention lets any of the driver's functions be called as this.
typedef CUresult any_function(double, double, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                              uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                              uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static CUresult apply(void *function, const double *f, uint64_t first, const uint64_t *a) {
    return ((any_function *)function)(f[0], f[1], first, a[0], a[1], a[2], a[3], a[4], a[5], a[6],
                                      a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15],
                                      a[16]);
}

CUresult forward(struct call_in_flight *call) {
    CUresult result = apply(call->real, call->floats, call->arguments[0], call->arguments + 1);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && own_memory_give_back())
        result = apply(call->real, call->floats, call->arguments[0], call->arguments + 1);
    return result;
}

static void *thunk_for(const char *name, void *real, int version, bool is_per_thread);

// The runtime asks these at nearly every call. They tell nothing of the device's work.
static bool is_asked_constantly(const char *name) {
    return !strcmp(name, "cuCtxGetCurrent") || !strcmp(name, "cuCtxGetDevice") ||
           !strcmp(name, "cuDevicePrimaryCtxGetState");
}

static CUresult get_proc_address(struct call_in_flight *call, const char *name, void **function,
                                 int version, cuuint64_t flags) {
    CUresult result = forward(call);
    if (!result && *function && !is_asked_constantly(name))
        *function = thunk_for(name, *function, version,
                              flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    return result;
}

static void *find_hook(const char *name, bool is_64_bit) {
    static const struct hook own[] = {HOOK(cuGetProcAddress, get_proc_address), {0}};
    static const struct hook *const TABLES[] = {
        own,          context_hooks, module_hooks,       linker_hooks,
        import_hooks, copy_hooks,    allocation_hooks,   launch_hooks,
        graph_hooks,  query_hooks,   graph_launch_hooks, stream_hooks};
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const struct hook *hook = TABLES[i]; hook->name; hook++)
            if (!strcmp(hook->name, name))
                return is_64_bit || !hook->needs_v2 ? hook->function : NULL;
    return NULL;
}

#define HAS_PREFIX(name, ...) has_prefix(name, (const char *const[]){__VA_ARGS__, NULL})

static bool has_prefix(const char *name, const char *const *prefixes) {
    while (*prefixes && !starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

// Whether a function without a hook may write device memory, or let someone else write it.
static bool writes_unseen(const char *name) {
    return HAS_PREFIX(name, "cuMemcpy", "cuMemset", "cuLaunch", "cuStreamWrite", "cuMemBatch",
                      "cuGraphLaunch", "cuPointerSet", "cuMemGetHandle", "cuMemDiscard");
}

// Whether a function without a hook may wait for work, signal to it, or take a turn in a stream.
static bool orders_unseen(const char *name) {
    return writes_unseen(name) ||
           HAS_PREFIX(name, "cuSignal", "cuGraphics", "cuEGL", "cuGL", "cuCtxRecord", "cuCtxWait",
                      "cuGreenCtxRecord", "cuGreenCtxWait", "cuArrayDestroy",
                      "cuMipmappedArrayDestroy", "cuMemPrefetch", "cuMemMapArray", "cuGraphUpload",
                      "cuCheckpoint");
}

static bool may_order_work(const char *name) {
    return !HAS_PREFIX(name, "cuInit", "cuLibraryLoad", "cuModuleLoad", "cuFunc", "cuKernel",
                       "cuTensorMap") &&
           (!is_question(name) || strstr(name, "Query"));
}

static bool is_in_our_headers(const char *name) {
    for (const char *known = known_names; *known; known += strlen(known) + 1)
        if (starts_with(known, name) && strchr("_", known[strlen(name)]))
            return true;
    return false;
}

static void note_newer_call(const char *name) {
    if (strstr(name, "Launch"))
        coverage_count_unknown(name, "that call is newer than this warpcheck");
    else
        notice(MESSAGE_NOTE, "%s is unknown to this warpcheck, so what it did was not checked",
               name);
}

static void describe(struct entry *entry, const char *symbol, void *real, bool is_64_bit) {
    entry->name = strndup(symbol, strcspn(symbol, "_"));
    entry->hook = find_hook(entry->name, is_64_bit);
    entry->is_question = is_question(entry->name);
    entry->is_newer = !entry->hook && !entry->is_question && !is_in_our_headers(entry->name) &&
                      !starts_with(entry->name, "cuProfiler");
    entry->writes_unseen = entry->is_newer || (!entry->hook && writes_unseen(entry->name));
    entry->orders_unseen = entry->is_newer || (!entry->hook && orders_unseen(entry->name));
    entry->may_order_work = may_order_work(entry->name);
    entry->real = real;
}

static void *thunk_for(const char *name, void *real, int version, bool is_per_thread) {
    static struct map thunks;
    static size_t used;
    struct text key = {0};
    text_printf(&key, "%s %p %d", name, real, is_per_thread);
    engine_lock();
    void **place = map_place(&thunks, key.bytes, key.length);
    if (!*place && used < SPARE_THUNKS) {
        spare_entries[used].is_per_thread = is_per_thread;
        spare_entries[used].is_of_cuda_13 = version >= CUDA_13;
        describe(&spare_entries[used], name, real, version >= FIRST_64_BIT_VERSION);
        *place = spare_thunks + THUNK_BYTES * used++;
    }
    void *thunk = *place ?: real;
    engine_unlock();
    text_deinit(&key);
    return thunk;
}

static void resolve_export(struct entry *entry) {
    engine_lock();
    engine_start();
    if (!entry->real) {
        entry->is_per_thread = strstr(entry->symbol, "_pt");
        entry->is_of_cuda_13 = strstr(entry->symbol, "_v2"); // as far as hooks ask
        describe(entry, entry->symbol, entry->unknown ?: driver_symbol(entry->symbol),
                 strstr(entry->symbol, "_v2"));
    }
    engine_unlock();
}

CUresult forward_call(struct entry *entry, const uint64_t *registers, const uint64_t *stack,
                      double first_float, double second_float) {
    // The driver may hold a lock here, for which a thread that has the engine's is waiting.
    if (UNLIKELY(!entry->real) && !is_inside_driver)
        resolve_export(entry);
    void *real = entry->real ?: entry->unknown ?: driver_symbol(entry->symbol);
    struct call_in_flight call = {entry->name,          real,
                                  entry->is_per_thread, .floats = {first_float, second_float},
                                  entry->is_of_cuda_13, entry->is_question};
    memcpy(call.arguments, registers, REGISTER_ARGUMENTS * sizeof *registers);
    memcpy(call.arguments + REGISTER_ARGUMENTS, stack,
           (MAX_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof *stack);
    if (is_inside_driver)
        return forward(&call);
    int program_errno = errno;
    is_inside_driver = true;
    if (entry->may_order_work)
        order_begin_call();
    if (entry->writes_unseen)
        writes_note_anywhere();
    if (UNLIKELY(entry->is_newer))
        note_newer_call(entry->name);
    void *hook = !engine.is_forked || engine_resume_after_fork() ? entry->hook : NULL;
    CUresult result =
        hook ? apply(hook, call.floats, (uint64_t)&call, call.arguments) : forward(&call);
    if (entry->orders_unseen)
        order_note_unseen_signal();
    faults_poll();
    if (UNLIKELY(result)) {
        report_call_failure(&call, result);
        text_deinit(&call.cause);
    }
    is_inside_driver = false;
    errno = program_errno;
    return result;
}

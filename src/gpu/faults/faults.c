#include "gpu/faults/faults.h"

#include "gpu/coverage.h"
#include "gpu/machine/machine.h"
#include "gpu/memory/own_memory.h"
#include "gpu/progress/blame.h"
#include "gpu/streams/order.h"

#include <signal.h>
#include <unistd.h>

enum { WATCH_MICROSECONDS = 100000, MAX_SIGNALS = 256 };

struct tally {
    struct occurrence occurrence;
    uint64_t reported;
};

static VEC(struct standin *) standins;
// One for each context that there has been. Read without the lock.
static struct signal_word {
    const struct gpu_context *context;
    volatile uint32_t *word;
    uint64_t device_address;
} signals[MAX_SIGNALS];
static _Atomic size_t signal_count;
static atomic_bool awaits_counting, has_fatal_fault, is_watching;

static void *watch(void *unused) {
    for (; !engine.is_exiting; usleep(WATCH_MICROSECONDS)) {
        blame_note_stalls();
        faults_poll();
    }
    return unused;
}

// gdb should stop for a finding in one of the program's own threads.
void faults_start_watching(void) {
    if (engine.is_debugged || atomic_exchange(&is_watching, true))
        return;
    sigset_t all, programs;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs);
    if (!pthread_create(&thread, NULL, watch, NULL))
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
}

static const struct signal_word *signal_for(struct gpu_context *context) {
    size_t spare = signal_count;
    for (size_t i = 0; i < signal_count; i++) {
        if (signals[i].context == context)
            return &signals[i];
        spare = signals[i].context->is_gone ? i : spare;
    }
    struct signal_word added = {context};
    added.word = own_host_memory(context, sizeof *added.word, &added.device_address);
    if (!added.word || spare == MAX_SIGNALS)
        return NULL;
    signals[spare] = added;
    signal_count += spare == signal_count;
    faults_start_watching();
    return &signals[spare];
}

uint64_t faults_watch(struct standin *standin) {
    const struct signal_word *found = signal_for(standin->kernel->context);
    if (found)
        vec_push(&standins, standin);
    return found ? found->device_address : 0;
}

static void collect_standin(struct standin *standin) {
    for (size_t site = 1; site < standin->code.sites.count; site++) {
        if (!__atomic_load_n(&standin->records[site].is_ready, __ATOMIC_ACQUIRE) ||
            (standin->tallies && standin->tallies[site].reported))
            continue;
        standin->tallies = standin->tallies ?: NEW_ARRAY(struct tally, standin->code.sites.count);
        standin->tallies[site] = (struct tally){report_record(standin, site), 1};
        awaits_counting = true;
        if (standin->code.sites.items[site].kind >= SITE_ASSERT)
            has_fatal_fault = true;
    }
}

void faults_collect(void) {
    engine_lock();
    for (size_t i = 0; i < signal_count; i++)
        *signals[i].word = 0;
    atomic_thread_fence(memory_order_seq_cst);
    EACH(standin, &standins)
        collect_standin(*standin);
    engine_unlock();
}

void faults_poll(void) {
    for (size_t i = 0; i < signal_count; i++)
        if (UNLIKELY(*signals[i].word))
            faults_collect();
}

bool faults_await_counting(void) {
    faults_poll();
    return awaits_counting;
}

// The record goes first, since no kernel writes it while the count is above zero.
static void reset_site(struct standin *standin, size_t site) {
    memset(&standin->records[site], 0, sizeof *standin->records);
    standin->tallies[site].reported = 0;
    driver.cuMemsetD32Async(standin->counts + site * sizeof(uint64_t), 0, 2,
                            standin->kernel->context->stream);
}

// After a wait, the sites that were reported start afresh, so that a different fault is recorded
// there too. The others are left alone, since another thread may have launched in the meantime.
static void count_standin(struct standin *standin, bool is_idle) {
    const struct gpu_context *context = standin->kernel->context;
    size_t sites = standin->code.sites.count;
    uint64_t *counts = NEW_ARRAY(uint64_t, sites);
    bool is_read = context_copy(context, (uint64_t)counts, standin->counts, sites * sizeof *counts);
    for (size_t site = 1; is_read && site < sites; site++) {
        struct tally *tally = &standin->tallies[site];
        if (tally->reported && counts[site] > tally->reported) {
            tally->occurrence.count = counts[site] - tally->reported;
            builder_count_again(tally->occurrence);
            tally->reported = counts[site];
        }
        if (tally->reported && is_idle)
            reset_site(standin, site);
    }
    if (is_read && is_idle) {
        driver.cuStreamSynchronize(context->stream);
        free(standin->tallies);
        standin->tallies = NULL;
    }
    free(counts);
}

void faults_count(const struct gpu_context *context, bool is_idle) {
    if (!faults_await_counting() || !context)
        return;
    engine_lock();
    CUstreamCaptureMode mode = capture_relax();
    bool remains = false;
    EACH(standin, &standins) {
        if ((*standin)->tallies && (*standin)->kernel->context == context)
            count_standin(*standin, is_idle);
        remains |= (*standin)->tallies && !(*standin)->kernel->context->is_gone;
    }
    awaits_counting = remains;
    capture_restore(mode);
    engine_unlock();
}

CUresult faults_settle(const struct gpu_context *context) {
    if (!context_enter(context))
        return CUDA_SUCCESS;
    CUresult result = driver.cuCtxSynchronize();
    order_host_waits_for_device(context->device);
    coverage_note_wait(context, NULL);
    faults_count(context, true);
    machine_collect(result);
    context_leave();
    return result;
}

bool faults_explain_loss(void) {
    return has_fatal_fault;
}

void faults_expect_loss(void) {
    has_fatal_fault = true;
}

void faults_note_fresh_context(void) {
    has_fatal_fault = false;
}

void faults_forget(void) {
    signal_count = standins.count = 0;
    is_watching = false;
}

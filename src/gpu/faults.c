#include "gpu/faults.h"

#include <signal.h>
#include <unistd.h>

enum { WATCH_MICROSECONDS = 100000, MAX_SIGNALS = 256 };

struct tally {
    struct occurrence occurrence;
    uint64_t reported;
};

static VEC(struct twin *) twins;
// One for each context that there has been. Read without the lock.
static struct signal_word {
    const struct context *context;
    volatile uint32_t *word;
    uint64_t device_address;
} signals[MAX_SIGNALS];
static _Atomic size_t signal_count;
static atomic_bool awaits_counting, has_fatal_fault;

static void *watch(void *unused) {
    for (; !engine.is_exiting; usleep(WATCH_MICROSECONDS))
        faults_poll();
    return unused;
}

static void start_watching(void) {
    sigset_t all, programs;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs);
    if (!pthread_create(&thread, NULL, watch, NULL))
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
}

static const struct signal_word *signal_for(struct context *context) {
    size_t spare = signal_count;
    for (size_t i = 0; i < signal_count; i++) {
        if (signals[i].context == context)
            return &signals[i];
        spare = signals[i].context->is_gone ? i : spare;
    }
    struct signal_word added = {context};
    added.word = context_host_memory(context, sizeof *added.word, &added.device_address);
    if (!added.word || spare == MAX_SIGNALS)
        return NULL;
    signals[spare] = added;
    if (spare == signal_count && !signal_count++)
        start_watching();
    return &signals[spare];
}

uint64_t faults_watch(struct twin *twin) {
    const struct signal_word *found = signal_for(twin->kernel->context);
    if (found)
        vec_push(&twins, twin);
    return found ? found->device_address : 0;
}

static void collect_twin(struct twin *twin) {
    for (size_t site = 1; site < twin->code.sites.count; site++) {
        if (!__atomic_load_n(&twin->records[site].is_ready, __ATOMIC_ACQUIRE) ||
            (twin->tallies && twin->tallies[site].reported))
            continue;
        twin->tallies = twin->tallies ?: NEW_ARRAY(struct tally, twin->code.sites.count);
        twin->tallies[site] = (struct tally){report_record(twin, &twin->records[site]), 1};
        awaits_counting = true;
        if (twin->code.sites.items[site].kind >= SITE_ASSERT)
            has_fatal_fault = true;
    }
}

void faults_collect(void) {
    engine_lock();
    for (size_t i = 0; i < signal_count; i++)
        *signals[i].word = 0;
    atomic_thread_fence(memory_order_seq_cst);
    EACH(twin, &twins)
        collect_twin(*twin);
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

// Once nothing is running, the sites start afresh, so that a different fault is recorded there too.
static void count_twin(struct twin *twin, bool is_idle) {
    const struct context *context = twin->kernel->context;
    size_t sites = twin->code.sites.count;
    uint64_t *counts = NEW_ARRAY(uint64_t, sites);
    bool is_read = context_copy(context, (uint64_t)counts, twin->counts, sites * sizeof *counts);
    for (size_t site = 1; is_read && site < sites; site++) {
        struct tally *tally = &twin->tallies[site];
        if (tally->reported && counts[site] > tally->reported) {
            tally->occurrence.count = counts[site] - tally->reported;
            draft_count_again(tally->occurrence);
            tally->reported = counts[site];
        }
    }
    memset(counts, 0, sites * sizeof *counts);
    if (is_read && is_idle &&
        context_copy(context, twin->counts, (uint64_t)counts, sites * sizeof *counts)) {
        memset(twin->records, 0, sites * sizeof *twin->records);
        free(twin->tallies);
        twin->tallies = NULL;
    }
    free(counts);
}

void faults_count(const struct context *context, bool is_idle) {
    if (!faults_await_counting() || !context)
        return;
    engine_lock();
    CUstreamCaptureMode mode = capture_relax();
    bool remains = false;
    EACH(twin, &twins) {
        if ((*twin)->tallies && (*twin)->kernel->context == context)
            count_twin(*twin, is_idle);
        remains |= (*twin)->tallies && !(*twin)->kernel->context->is_gone;
    }
    awaits_counting = remains;
    capture_restore(mode);
    engine_unlock();
}

bool faults_explain_loss(void) {
    return has_fatal_fault;
}

void faults_note_fresh_context(void) {
    has_fatal_fault = false;
}

void faults_forget(void) {
    signal_count = twins.count = 0;
}

#include "api/stream/progress.h"

#include "api/stream/host_function.h"
#include "api/stream/threads.h"
#include "base/monotonic.h"
#include "base/shortage.h"
#include "cpu/schedule/workers.h"

#include <sys/stat.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

// Between turns, so that other threads get the lock.
static const uint64_t SHORTEST_PAUSE = MILLISECOND / 20, LONGEST_PAUSE = 2 * MILLISECOND;
// How long stuck work is given for help from a thread that is not waiting for it, and for help from
// a signal handler or another process.
static const uint64_t THREAD_GRACE = 10 * SECOND, SIGNAL_GRACE = SECOND;
static const uint64_t ACTIVE_THREAD_GRACE = 120 * SECOND, ACTIVITY_REMEMBERED = 3 * SECOND;

static struct {
    unsigned waiters, askers;
    bool has_thread, has_finished;
    pthread_t thread;
    uint64_t seen_progress, still_since;
    uint64_t first_vain_query, last_vain_query;
    uint64_t activity, last_look; // of the other threads
} state;

// A clock that leaves out long gaps, as when the process was stopped in a debugger.
static uint64_t time_awake(void) {
    static uint64_t awake, last_read;
    uint64_t now = monotonic_nanoseconds();
    awake += MIN(now - last_read, SECOND / 10);
    last_read = now;
    return awake;
}

static uint64_t time_standing_still(void) {
    uint64_t now = time_awake();
    if (state.seen_progress != tasks_progress() || !state.still_since) {
        state.seen_progress = tasks_progress();
        state.still_since = now;
    }
    return now - state.still_since;
}

// Returns whether anything got further.
static bool take_turn(enum outcome *outcome) {
    *outcome = tasks_retry_parked();
    checks_return_to_host();
    if (*outcome <= OUTCOME_BUSY)
        api_wake();
    return *outcome <= OUTCOME_BUSY;
}

static void pause_between_turns(void) {
    uint64_t still = time_standing_still();
    api_wait(MIN(MAX(still / 2, SHORTEST_PAUSE), LONGEST_PAUSE));
}

static void *run_in_background(void *unused) {
    api_lock();
    while (!state.has_finished) {
        enum outcome outcome = OUTCOME_WAITING;
        if (tasks_parked() && !state.waiters)
            pause_between_turns();
        else
            api_wait(tasks_parked() ? LONGEST_PAUSE : 3600 * SECOND);
        if (tasks_parked() && !state.waiters && !state.has_finished && !take_turn(&outcome) &&
            outcome == OUTCOME_STUCK && time_standing_still() > THREAD_GRACE)
            notice(MESSAGE_NOTE, "a kernel or stream waited for over ten seconds for device memory "
                                 "to change; if the host is polling for its result, they are "
                                 "deadlocked, and a cudaDeviceSynchronize would show where");
    }
    api_unlock();
    return unused;
}

static void leave_to_background(void) {
    if (!tasks_parked())
        return;
    // Without it, a host that polls for a kernel's result would wait for ever.
    if (!state.has_thread && !state.has_finished &&
        !(state.has_thread = workers_start_thread(&state.thread, run_in_background, NULL)))
        alloc_give_up("cannot start a thread for work that waits", shortage_of_threads().text);
    api_wake();
}

void progress_make(void) {
    bool had_parked = tasks_parked();
    uint64_t before = tasks_progress();
    tasks_run_ready();
    // What has just run may be what they were waiting for.
    if (had_parked && tasks_progress() != before)
        while (tasks_retry_parked() <= OUTCOME_AGAIN)
            continue;
    if (state.waiters)
        api_wake();
    leave_to_background();
}

static bool has_free_thread(void) {
    struct stat threads;
    return stat("/proc/self/task", &threads) ||
           threads.st_nlink - 2 > workers_thread_count() + state.waiters;
}

// One look would mislead: a thread may be blocked for a moment on our own lock, and ours wake
// often. So time seen active is credited, up to a bound, and time seen idle uses the credit up.
static bool has_thread_been_active(void) {
    uint64_t now = time_awake(), since = MIN(now - state.last_look, SECOND / 10);
    state.last_look = now;
    if (!another_thread_is_active())
        return state.activity -= MIN(state.activity, since);
    state.activity = MIN(state.activity + since, ACTIVITY_REMEMBERED);
    return true;
}

// Call at each turn, so that it has watched the threads by the time that their grace ends.
static bool is_help_likely(uint64_t waited) {
    if (waited < THREAD_GRACE - ACTIVITY_REMEMBERED || waited >= ACTIVE_THREAD_GRACE ||
        !has_thread_been_active() || waited < THREAD_GRACE)
        return false;
    notice(MESSAGE_NOTE, "a kernel or stream waited for over ten seconds for memory to change; "
                         "while another host thread is active, it is given two minutes");
    return true;
}

bool progress_is_awaited(void) {
    return state.waiters || state.askers || state.has_finished;
}

// What is queued behind them must not come to follow the work that the host is about to wait for.
static void start_host_functions(void) {
    enum outcome outcome = OUTCOME_WAITING;
    state.askers++;
    while (host_function_is_held_back() && take_turn(&outcome))
        continue;
    state.askers--;
}

void progress_await(const struct task *task) {
    start_host_functions();
    if (task->is_done)
        return;
    uint64_t started = time_awake();
    state.waiters++;
    for (enum outcome outcome; !task->is_done;) {
        if (!take_turn(&outcome) && outcome >= OUTCOME_STUCK) {
            uint64_t still = time_standing_still(), waited = time_awake() - started;
            uint64_t grace = has_free_thread()                  ? THREAD_GRACE
                             : outcome == OUTCOME_STUCK_ON_HOST ? SIGNAL_GRACE
                                                                : 0;
            if (!is_help_likely(MIN(still, waited)) && MIN(still, waited) >= grace)
                tasks_give_up(OUTCOME_STUCK_ON_HOST);
        }
        if (!task->is_done)
            pause_between_turns();
    }
    state.waiters--;
    api_wake();
    leave_to_background();
}

status progress_not_ready(void) {
    enum outcome outcome = OUTCOME_WAITING;
    start_host_functions();
    take_turn(&outcome);
    uint64_t now = time_awake();
    if (outcome < OUTCOME_STUCK || now - state.last_vain_query > SECOND)
        state.first_vain_query = now;
    state.last_vain_query = now;
    uint64_t still = time_standing_still(), waited = MIN(still, now - state.first_vain_query);
    if (!is_help_likely(waited) && waited > THREAD_GRACE)
        tasks_give_up(OUTCOME_STUCK_ON_HOST);
    return call_fail_quietly(cudaErrorNotReady);
}

void progress_finish(void) {
    uint64_t deadline = monotonic_nanoseconds() + SECOND;
    enum outcome outcome = OUTCOME_WAITING;
    state.has_finished = true;
    while (tasks_outstanding() && outcome < OUTCOME_STUCK && monotonic_nanoseconds() < deadline)
        if (!take_turn(&outcome))
            pause_between_turns();
    if (outcome == OUTCOME_STUCK)
        tasks_give_up(OUTCOME_STUCK);
    if (tasks_outstanding())
        notice(MESSAGE_NOTE, "the program ended while a kernel or stream was still waiting; the "
                             "rest of that work did not run and was not checked");
    if (state.has_thread)
        api_join(state.thread);
    state.has_thread = false;
}

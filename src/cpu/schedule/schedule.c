#include "cpu/schedule/schedule.h"

#include "cpu/schedule/block.h"
#include "cpu/schedule/workers.h"

#include <sched.h>
#include <xmmintrin.h>

enum {
    DEFAULT_MXCSR = 0x1f80,    // round to nearest, keep subnormals, mask exceptions
    WORTH_SHARING = 1 << 13,   // threads; less is over before a helper has woken
    PASSES_PER_ADMISSION = 64, // for blocks that wait but keep writing
    PATIENT_PASSES = 256,
    LARGEST_BATCH = 64,
    RECLAIM_BYTES = 32 << 20,
    // Processor time for which blocks that also do other work may poll a word in vain.
    HOST_POLL_TIMER_MILLISECONDS = 250,
    DEVICE_POLL_TIMER_MILLISECONDS = 1000,
    RESUMED_POLL_TIMER_MILLISECONDS = 2,
};

struct turn {
    struct schedule *schedule;
    struct worker *worker;
    VEC(struct block *) blocks;
    uint64_t next_in_batch, batch_end, batch_size; // of the blocks that it has claimed
    struct stall_watch watch;
    struct poll_timer host_poll_timer, device_poll_timer;
    uint64_t passes_without_finish;
    unsigned patience; // passes for which to wait before starting more blocks
};

bool schedule_has_blocks_to_resume(const struct schedule *schedule) {
    const struct parking *parking = schedule->launch->parking;
    return parking && schedule->next_resumed < parking->blocks.count;
}

// Neighbouring blocks share cache lines, of data and of what the checkers keep, so a worker claims
// them in growing batches. Not if blocks wait for each other: the one awaited may be last in a
// batch.
static void claim_batch(struct turn *turn) {
    struct schedule *schedule = turn->schedule;
    const struct launch *launch = schedule->launch;
    uint64_t size = 1;
    if (launch->is_parallel && !schedule->has_pollers && !turn->blocks.count &&
        !launch->lockstep_blocks && !launch->parking) {
        uint64_t share =
            (launch->block_count - turn->batch_end) / launch->cluster_size / launch->jobs / 4;
        size = MAX(MIN(MIN(2 * turn->batch_size, LARGEST_BATCH), share), 1);
    }
    turn->batch_size = size;
    size *= launch->cluster_size;
    turn->next_in_batch = atomic_fetch_add(&schedule->next_block, size);
    turn->batch_end = MIN(turn->next_in_batch + size, launch->block_count);
}

static bool has_batch(const struct turn *turn) {
    return turn->next_in_batch < turn->batch_end;
}

static struct block *start_cluster(struct turn *turn) {
    struct launch *launch = turn->schedule->launch;
    turn->next_in_batch += launch->cluster_size;
    return cluster_create(turn->worker, launch, turn->next_in_batch - launch->cluster_size);
}

bool schedule_cancel_cluster(const struct block *asking, uint32_t index[3]) {
    struct turn *turn = asking->worker->turn;
    if (!has_batch(turn))
        claim_batch(turn);
    if (!has_batch(turn))
        return false;
    block_index_at(asking->launch, turn->next_in_batch, index);
    turn->next_in_batch += asking->launch->cluster_size;
    return true;
}

// Returns its first block.
static struct block *next_cluster(struct turn *turn) {
    struct schedule *schedule = turn->schedule;
    struct launch *launch = schedule->launch;
    size_t resumed =
        launch->parking ? atomic_fetch_add(&schedule->next_resumed, launch->cluster_size) : 0;
    if (launch->parking && resumed < launch->parking->blocks.count)
        return launch->parking->blocks.items[resumed];
    if (!has_batch(turn) && (!turn->blocks.count || schedule->extra_blocks + launch->cluster_size <
                                                        launch->resident_limit))
        claim_batch(turn);
    return has_batch(turn) ? start_cluster(turn) : NULL;
}

static void take_cluster(struct turn *turn, const struct block *first) {
    for (uint32_t rank = 0; rank < first->launch->cluster_size; rank++) {
        first->peers[rank]->worker = turn->worker;
        vec_push(&turn->blocks, first->peers[rank]);
    }
}

static bool admit(struct turn *turn) {
    struct block *first = turn->schedule->launch->result == LAUNCH_OK ? next_cluster(turn) : NULL;
    if (first && turn->blocks.count)
        turn->schedule->extra_blocks += first->launch->cluster_size;
    if (first)
        take_cluster(turn, first);
    return first;
}

static bool admit_wave(struct turn *turn) {
    if (turn->schedule->launch->lockstep_blocks) // so that a debugger can run any wave again
        turn->passes_without_finish = 0;
    while (admit(turn) && turn->blocks.count < turn->schedule->launch->lockstep_blocks)
        continue;
    return turn->blocks.count;
}

static void raise_flag(atomic_bool *flag, bool condition) {
    if (condition && !*flag)
        *flag = true;
}

static void note_progress(struct turn *turn) {
    if (turn->schedule->has_waiters)
        stall_note_progress(&turn->schedule->board);
    turn->watch.has_stalled = false;
}

static void report_deadlock(struct block *block) {
    struct launch *launch = block->launch;
    // Threads that wait for one that trapped are no fault of their own.
    if (block->live_warps && (launch->result == LAUNCH_OK || launch->result == LAUNCH_DEADLOCKED))
        NOTIFY(launch, on_deadlock, block);
    launch_fail(launch, LAUNCH_DEADLOCKED);
}

static void run_together(struct block *const *blocks, size_t count) {
    for (size_t i = 0; i < count; i++)
        block_begin_turn(blocks[i]);
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (size_t i = 0; i < count; i++)
            goes_on |= block_run_warps(blocks[i]);
    }
}

// Returns whether any of its blocks needs another. Those that have finished stay until all have.
static bool end_turns(struct block *const *cluster, size_t size, bool *wrote) {
    bool goes_on = false;
    for (struct block *const *block = cluster; block < cluster + size; block++) {
        enum block_state state = block_end_turn(*block);
        *wrote |= (*block)->wrote_global;
        if (state == BLOCK_STUCK)
            report_deadlock(*block);
        if (state == BLOCK_YIELDED)
            NOTIFY((*block)->launch, on_block_yield, *block);
        goes_on |= state == BLOCK_YIELDED;
    }
    // After a failure a GPU stops the kernel, so a block gets no further turn.
    return goes_on && (*cluster)->launch->result == LAUNCH_OK;
}

// Gives each block a turn. Returns whether any ended; *wrote says whether any changed global
// memory.
static bool run_pass(struct turn *turn, bool *wrote) {
    size_t before = turn->blocks.count, kept = 0, size = turn->schedule->launch->cluster_size;
    bool is_lockstep = turn->schedule->launch->lockstep_blocks;
    struct block **blocks = turn->blocks.items;
    if (is_lockstep)
        run_together(blocks, before);
    for (size_t first = 0; first < before; first += size) {
        if (!is_lockstep)
            run_together(blocks + first, size);
        bool goes_on = end_turns(blocks + first, size, wrote);
        for (size_t i = first; i < first + size; i++)
            if (goes_on)
                blocks[kept++] = blocks[i];
            else
                block_destroy(blocks[i]);
    }
    turn->blocks.count = kept;
    raise_flag(&turn->schedule->has_progressed, *wrote || kept < before);
    if (before > size)
        turn->schedule->extra_blocks -= before - MAX(kept, size);
    return kept < before;
}

// Returns the word that has been polled in vain for long, or 0.
static uint64_t long_awaited(struct turn *turn, struct polls polls) {
    bool is_resumed = turn->schedule->launch->parking;
    bool is_debugged = turn->schedule->launch->lockstep_blocks;
    if (poll_timer_outlasts(&turn->host_poll_timer, polls.host,
                            is_resumed ? RESUMED_POLL_TIMER_MILLISECONDS
                                       : HOST_POLL_TIMER_MILLISECONDS,
                            is_debugged))
        return polls.host;
    return poll_timer_outlasts(&turn->device_poll_timer, polls.device,
                               is_resumed ? RESUMED_POLL_TIMER_MILLISECONDS
                                          : DEVICE_POLL_TIMER_MILLISECONDS,
                               is_debugged)
               ? polls.device
               : 0;
}

static void handle_stall(struct turn *turn) {
    struct schedule *schedule = turn->schedule;
    const struct launch *launch = schedule->launch;
    bool is_beyond_help = (schedule->polls_shared && !schedule->polls_global) ||
                          (launch->gives_up && !schedule->has_progressed);
    if (launch->may_park && !is_beyond_help)
        schedule->is_parking = schedule->has_stalled = true;
    else
        EACH(block, &turn->blocks)
            report_deadlock(*block);
}

static void handle_waiting(struct turn *turn, bool wrote) {
    struct schedule *schedule = turn->schedule;
    struct polls polls = stall_polls(turn->blocks.items, turn->blocks.count);
    raise_flag(&schedule->has_waiters, true);
    raise_flag(&schedule->has_pollers, polls.host || polls.device);
    raise_flag(&schedule->polls_host, polls.host);
    raise_flag(&schedule->polls_global, polls.host || polls.device);
    raise_flag(&schedule->polls_shared, polls.any && !polls.host && !polls.device);
    bool admitted = false, is_resuming = schedule_has_blocks_to_resume(schedule);
    // Only this worker can start the rest of its batch, so it must not seem stalled before it has.
    bool is_patient = !has_batch(turn) && turn->patience && turn->patience--;
    // A long computation looks the same from here, unless it proves to be going nowhere.
    if ((!wrote || is_resuming || ++turn->passes_without_finish % PASSES_PER_ADMISSION == 0) &&
        ((polls.any && !is_patient) || turn->watch.has_stalled))
        for (size_t more = turn->blocks.count / 2 + 1; more && admit(turn); more--)
            admitted = true;
    uint64_t awaited = is_resuming ? 0 : long_awaited(turn, polls);
    if (awaited && schedule->launch->may_park)
        schedule->is_parking = true;
    else if (awaited)
        NOTIFY(schedule->launch, on_long_poll, schedule->launch, awaited);
    if (wrote || admitted) {
        note_progress(turn);
        return;
    }
    bool had_stalled = turn->watch.has_stalled;
    if (stall_check(&schedule->board, &turn->watch, turn->blocks.items, turn->blocks.count,
                    polls) &&
        had_stalled)
        handle_stall(turn);
    else if (schedule->launch->is_parallel)
        sched_yield();
}

static void work(struct worker *worker, void *context);

static void share_if_worthwhile(struct schedule *schedule, bool is_slow) {
    struct launch *launch = schedule->launch;
    uint64_t unclaimed = launch->block_count - MIN(schedule->next_block, launch->block_count);
    if (schedule_has_blocks_to_resume(schedule))
        unclaimed += launch->parking->blocks.count - schedule->next_resumed;
    unclaimed /= launch->cluster_size;
    if (!unclaimed)
        return;
    if (!is_slow && !workers_must_share() &&
        launch->block_count * launch->thread_count < WORTH_SHARING)
        return;
    launch->is_parallel = true;
    workers_offer((unsigned)MIN(launch->jobs - 1, unclaimed), work, schedule);
}

static bool took_long(uint64_t since) {
    enum { CYCLES_TO_WAKE_A_HELPER = 200000 };
    return __builtin_ia32_rdtsc() - since > CYCLES_TO_WAKE_A_HELPER;
}

static void reclaim_if_needed(struct schedule *schedule) {
    if (memory_reclaimable() < RECLAIM_BYTES)
        return;
    pthread_rwlock_unlock(&schedule->running);
    pthread_rwlock_wrlock(&schedule->running);
    memory_reclaim();
    pthread_rwlock_unlock(&schedule->running);
    pthread_rwlock_rdlock(&schedule->running);
}

static void work(struct worker *worker, void *context) {
    struct schedule *schedule = context;
    struct launch *launch = schedule->launch;
    struct turn turn = {schedule, worker};
    worker->turn = &turn;
    uint64_t started = __builtin_ia32_rdtsc();
    bool is_first = worker == workers_first();
    unsigned program_mxcsr = _mm_getcsr();
    _mm_setcsr(DEFAULT_MXCSR);
    stall_join(&schedule->board);
    pthread_rwlock_rdlock(&schedule->running);
    while (!schedule->is_parking && (turn.blocks.count || admit_wave(&turn))) {
        if (is_first) {
            if (!launch->is_parallel && launch->jobs > 1)
                share_if_worthwhile(schedule, took_long(started));
            NOTIFY(launch, on_progress, launch, MIN(schedule->next_block, launch->block_count));
        }
        bool wrote = false;
        if (run_pass(&turn, &wrote)) {
            note_progress(&turn);
            // Since blocks can end, they probably wait for earlier ones, on other workers.
            turn.patience =
                launch->is_parallel && !launch->parking && !turn.blocks.count ? PATIENT_PASSES : 0;
            turn.host_poll_timer = turn.device_poll_timer = (struct poll_timer){0};
        } else {
            handle_waiting(&turn, wrote);
        }
        reclaim_if_needed(schedule);
    }
    while (has_batch(&turn) && launch->result == LAUNCH_OK)
        take_cluster(&turn, start_cluster(&turn));
    pthread_rwlock_unlock(&schedule->running);
    stall_leave(&schedule->board);
    if (turn.blocks.count) {
        pthread_mutex_lock(&schedule->parked_lock);
        EACH(block, &turn.blocks)
            vec_push(&schedule->parked, *block);
        pthread_mutex_unlock(&schedule->parked_lock);
    }
    vec_deinit(&turn.blocks);
    worker->turn = NULL;
    _mm_setcsr(program_mxcsr);
}

void schedule_run(struct schedule *schedule) {
    work(workers_first(), schedule);
    if (schedule->launch->is_parallel)
        workers_finish();
}

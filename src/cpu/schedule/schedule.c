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
    HOST_VIGIL_MILLISECONDS = 250,
    DEVICE_VIGIL_MILLISECONDS = 1000,
    RESUMED_VIGIL_MILLISECONDS = 2,
};

struct shift {
    struct schedule *schedule;
    struct worker *worker;
    VEC(struct block *) blocks;
    uint64_t next_in_batch, batch_end, batch_size; // of the blocks that it has claimed
    struct stall_watch watch;
    struct vigil host_vigil, device_vigil;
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
static void claim_batch(struct shift *shift) {
    struct schedule *schedule = shift->schedule;
    const struct launch *launch = schedule->launch;
    uint64_t size = 1;
    if (launch->is_parallel && !schedule->has_pollers && !shift->blocks.count &&
        !launch->lockstep_blocks && !launch->parking) {
        uint64_t share = (launch->block_count - shift->batch_end) / launch->jobs / 4;
        size = MAX(MIN(MIN(2 * shift->batch_size, LARGEST_BATCH), share), 1);
    }
    shift->batch_size = size;
    shift->next_in_batch = atomic_fetch_add(&schedule->next_block, size);
    shift->batch_end = MIN(shift->next_in_batch + size, launch->block_count);
}

static bool has_batch(const struct shift *shift) {
    return shift->next_in_batch < shift->batch_end;
}

static struct block *next_block(struct shift *shift) {
    struct schedule *schedule = shift->schedule;
    struct launch *launch = schedule->launch;
    size_t resumed = launch->parking ? schedule->next_resumed++ : 0;
    if (launch->parking && resumed < launch->parking->blocks.count) {
        launch->parking->blocks.items[resumed]->worker = shift->worker;
        return launch->parking->blocks.items[resumed];
    }
    if (!has_batch(shift) &&
        (!shift->blocks.count || schedule->extra_blocks + 1 < launch->resident_limit))
        claim_batch(shift);
    return has_batch(shift) ? block_create(shift->worker, launch, shift->next_in_batch++) : NULL;
}

static bool admit(struct shift *shift) {
    struct block *block = shift->schedule->launch->result == LAUNCH_OK ? next_block(shift) : NULL;
    if (block && shift->blocks.count)
        shift->schedule->extra_blocks++;
    if (block)
        vec_push(&shift->blocks, block);
    return block;
}

static bool admit_wave(struct shift *shift) {
    while (admit(shift) && shift->blocks.count < shift->schedule->launch->lockstep_blocks)
        continue;
    return shift->blocks.count;
}

static void raise_flag(atomic_bool *flag, bool condition) {
    if (condition && !*flag)
        *flag = true;
}

static void note_progress(struct shift *shift) {
    if (shift->schedule->has_waiters)
        stall_note_progress(&shift->schedule->board);
    shift->watch.has_stalled = false;
}

static void report_deadlock(struct block *block) {
    struct launch *launch = block->launch;
    // Threads that wait for one that trapped are no fault of their own.
    if (launch->result == LAUNCH_OK || launch->result == LAUNCH_DEADLOCKED)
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

// Gives each block a turn. Returns whether any ended; *wrote says whether any changed global
// memory.
static bool run_pass(struct shift *shift, bool *wrote) {
    size_t before = shift->blocks.count, kept = 0;
    bool is_lockstep = shift->schedule->launch->lockstep_blocks;
    if (is_lockstep)
        run_together(shift->blocks.items, shift->blocks.count);
    EACH(each, &shift->blocks) {
        struct block *block = *each;
        if (!is_lockstep)
            run_together(each, 1);
        enum block_state state = block_end_turn(block);
        *wrote |= block->wrote_global;
        if (state == BLOCK_STUCK)
            report_deadlock(block);
        if (state == BLOCK_YIELDED)
            NOTIFY(block->launch, on_block_yield, block);
        // After a failure a GPU stops the kernel, so a block gets no further turn.
        if (state == BLOCK_YIELDED && block->launch->result == LAUNCH_OK)
            shift->blocks.items[kept++] = block;
        else
            block_destroy(block);
    }
    shift->blocks.count = kept;
    raise_flag(&shift->schedule->has_progressed, *wrote || kept < before);
    if (before > 1)
        shift->schedule->extra_blocks -= before - MAX(kept, 1);
    return kept < before;
}

static bool has_waited_long(struct shift *shift, struct polls polls) {
    bool is_resumed = shift->schedule->launch->parking;
    bool is_debugged = shift->schedule->launch->lockstep_blocks;
    return vigil_outlasts(&shift->host_vigil, polls.host,
                          is_resumed ? RESUMED_VIGIL_MILLISECONDS : HOST_VIGIL_MILLISECONDS,
                          is_debugged) ||
           vigil_outlasts(&shift->device_vigil, polls.device,
                          is_resumed ? RESUMED_VIGIL_MILLISECONDS : DEVICE_VIGIL_MILLISECONDS,
                          is_debugged);
}

static void handle_stall(struct shift *shift) {
    struct schedule *schedule = shift->schedule;
    const struct launch *launch = schedule->launch;
    bool is_beyond_help = (schedule->polls_shared && !schedule->polls_global) ||
                          (launch->gives_up && !schedule->has_progressed);
    if (launch->may_park && !is_beyond_help)
        schedule->is_parking = schedule->has_stalled = true;
    else
        EACH(block, &shift->blocks)
            report_deadlock(*block);
}

static void handle_waiting(struct shift *shift, bool wrote) {
    struct schedule *schedule = shift->schedule;
    struct polls polls = stall_polls(shift->blocks.items, shift->blocks.count);
    raise_flag(&schedule->has_waiters, true);
    raise_flag(&schedule->has_pollers, polls.host || polls.device);
    raise_flag(&schedule->polls_host, polls.host);
    raise_flag(&schedule->polls_global, polls.host || polls.device);
    raise_flag(&schedule->polls_shared, polls.any && !polls.host && !polls.device);
    bool admitted = false, is_resuming = schedule_has_blocks_to_resume(schedule);
    // Only this worker can start the rest of its batch, so it must not seem stalled before it has.
    bool is_patient = !has_batch(shift) && shift->patience && shift->patience--;
    // A long computation looks the same from here, unless it proves to be going nowhere.
    if ((!wrote || is_resuming || ++shift->passes_without_finish % PASSES_PER_ADMISSION == 0) &&
        ((polls.any && !is_patient) || shift->watch.has_stalled))
        for (size_t more = shift->blocks.count / 2 + 1; more && admit(shift); more--)
            admitted = true;
    if (schedule->launch->may_park && !is_resuming && has_waited_long(shift, polls))
        schedule->is_parking = true;
    if (wrote || admitted) {
        note_progress(shift);
        return;
    }
    bool had_stalled = shift->watch.has_stalled;
    if (stall_check(&schedule->board, &shift->watch, shift->blocks.items, shift->blocks.count,
                    polls) &&
        had_stalled)
        handle_stall(shift);
    else if (schedule->launch->is_parallel)
        sched_yield();
}

static void work(struct worker *worker, void *context);

static void share_if_worthwhile(struct schedule *schedule, bool is_slow) {
    struct launch *launch = schedule->launch;
    uint64_t unclaimed = launch->block_count - MIN(schedule->next_block, launch->block_count);
    if (schedule_has_blocks_to_resume(schedule))
        unclaimed += launch->parking->blocks.count - schedule->next_resumed;
    if (!unclaimed)
        return;
    if (!is_slow && launch->block_count * launch->thread_count < WORTH_SHARING)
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
    struct shift shift = {schedule, worker};
    uint64_t started = __builtin_ia32_rdtsc();
    bool is_first = worker == workers_first();
    unsigned program_mxcsr = _mm_getcsr();
    _mm_setcsr(DEFAULT_MXCSR);
    stall_join(&schedule->board);
    pthread_rwlock_rdlock(&schedule->running);
    while (!schedule->is_parking && (shift.blocks.count || admit_wave(&shift))) {
        if (is_first) {
            if (!launch->is_parallel && launch->jobs > 1)
                share_if_worthwhile(schedule, took_long(started));
            NOTIFY(launch, on_progress, launch, MIN(schedule->next_block, launch->block_count));
        }
        bool wrote = false;
        if (run_pass(&shift, &wrote)) {
            note_progress(&shift);
            // Since blocks can end, they probably wait for earlier ones, on other workers.
            shift.patience =
                launch->is_parallel && !launch->parking && !shift.blocks.count ? PATIENT_PASSES : 0;
            shift.host_vigil = shift.device_vigil = (struct vigil){0};
        } else {
            handle_waiting(&shift, wrote);
        }
        reclaim_if_needed(schedule);
    }
    while (has_batch(&shift) && launch->result == LAUNCH_OK)
        vec_push(&shift.blocks, block_create(worker, launch, shift.next_in_batch++));
    pthread_rwlock_unlock(&schedule->running);
    stall_leave(&schedule->board);
    if (shift.blocks.count) {
        pthread_mutex_lock(&schedule->parked_lock);
        EACH(block, &shift.blocks)
            vec_push(&schedule->parked, *block);
        pthread_mutex_unlock(&schedule->parked_lock);
    }
    vec_deinit(&shift.blocks);
    _mm_setcsr(program_mxcsr);
}

void schedule_run(struct schedule *schedule) {
    work(workers_first(), schedule);
    if (schedule->launch->is_parallel)
        workers_finish();
}

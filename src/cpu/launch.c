// Shares a launch's blocks among the workers.
//
// A worker runs one block to its end before taking the next. Only when its blocks are waiting does
// it take on more, up to what a GPU would hold at once, since they may be waiting for those.
#include "cpu/block.h"
#include "cpu/stall.h"
#include "cpu/workers.h"

#include <sched.h>
#include <xmmintrin.h>

enum {
    DEFAULT_MXCSR = 0x1f80,    // round to nearest, keep subnormals, mask exceptions
    WORTH_SHARING = 1 << 13,   // threads; less is over before a helper has woken
    PASSES_PER_ADMISSION = 64, // for blocks that wait but keep writing
    RECLAIM_BYTES = 32 << 20,
    WORKSPACE_BYTES = 64,
};

struct schedule {
    struct launch *launch;
    _Alignas(64) _Atomic uint64_t next_block;
    _Atomic uint64_t extra_blocks; // live beyond one per worker
    _Alignas(64) struct stall_board board;
    // Read-held while running blocks, so that freed heap memory goes only when nobody is using it.
    pthread_rwlock_t running;
};

struct shift {
    struct schedule *schedule;
    struct worker *worker;
    VEC(struct block *) blocks;
    struct stall_watch watch;
    uint64_t passes_without_finish;
};

void launch_fail(struct launch *launch, enum launch_result result) {
    enum launch_result none = LAUNCH_OK;
    if (result == LAUNCH_UNSUPPORTED)
        launch->result = result;
    else
        atomic_compare_exchange_strong(&launch->result, &none, result);
}

static bool admit(struct shift *shift) {
    struct schedule *schedule = shift->schedule;
    struct launch *launch = schedule->launch;
    if (launch->result != LAUNCH_OK ||
        (shift->blocks.count && schedule->extra_blocks + 1 >= launch->resident_limit))
        return false;
    uint64_t number = schedule->next_block++;
    if (number >= launch->block_count)
        return false;
    if (shift->blocks.count)
        schedule->extra_blocks++;
    vec_push(&shift->blocks, block_create(shift->worker, launch, number));
    return true;
}

static void report_deadlock(struct block *block) {
    struct launch *launch = block->launch;
    // Threads that wait for one that trapped are no fault of their own.
    if (launch->result == LAUNCH_OK || launch->result == LAUNCH_DEADLOCKED)
        NOTIFY(launch, on_deadlock, block);
    launch_fail(launch, LAUNCH_DEADLOCKED);
}

// Gives each block a turn. Returns whether any ended; *wrote says whether any changed global
// memory.
static bool run_pass(struct shift *shift, bool *wrote) {
    size_t before = shift->blocks.count, kept = 0;
    EACH(each, &shift->blocks) {
        struct block *block = *each;
        enum block_state state = block_run(block);
        *wrote |= block->wrote_global;
        if (state == BLOCK_STUCK)
            report_deadlock(block);
        // After a failure a GPU stops the kernel, so a block gets no further turn.
        if (state == BLOCK_YIELDED && block->launch->result == LAUNCH_OK)
            shift->blocks.items[kept++] = block;
        else
            block_destroy(block);
    }
    shift->blocks.count = kept;
    if (before > 1)
        shift->schedule->extra_blocks -= before - MAX(kept, 1);
    return kept < before;
}

static void handle_waiting(struct shift *shift, bool wrote) {
    struct stall_board *board = &shift->schedule->board;
    bool admitted = false;
    if (!wrote || ++shift->passes_without_finish % PASSES_PER_ADMISSION == 0) {
        bool polls = false;
        EACH(block, &shift->blocks)
            for (uint32_t i = 0; i < (*block)->launch->warp_count; i++)
                polls |= (*block)->warps[i].has_polled;
        // A long computation looks the same from here, unless it proves to be going nowhere.
        if (polls || shift->watch.has_stalled)
            for (size_t more = shift->blocks.count / 2 + 1; more && admit(shift); more--)
                admitted = true;
    }
    if (wrote || admitted) {
        stall_note_progress(board);
        shift->watch.has_stalled = false;
        return;
    }
    bool had_stalled = shift->watch.has_stalled;
    if (stall_check(board, &shift->watch, shift->blocks.items, shift->blocks.count) && had_stalled)
        EACH(block, &shift->blocks)
            report_deadlock(*block);
    else if (shift->schedule->launch->is_parallel)
        sched_yield();
}

static void work(struct worker *worker, void *context);

static void share_if_worthwhile(struct schedule *schedule, bool is_slow) {
    struct launch *launch = schedule->launch;
    if (launch->is_parallel || launch->jobs < 2 || schedule->next_block >= launch->block_count)
        return;
    if (!is_slow && launch->block_count * launch->thread_count < WORTH_SHARING)
        return;
    launch->is_parallel = true;
    workers_offer((unsigned)MIN(launch->jobs - 1, launch->block_count - schedule->next_block), work,
                  schedule);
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
    unsigned program_mxcsr = _mm_getcsr();
    _mm_setcsr(DEFAULT_MXCSR);
    stall_join(&schedule->board);
    pthread_rwlock_rdlock(&schedule->running);
    while (shift.blocks.count || admit(&shift)) {
        if (worker == workers_first()) {
            share_if_worthwhile(schedule, took_long(started));
            NOTIFY(launch, on_progress, launch, MIN(schedule->next_block, launch->block_count));
        }
        bool wrote = false;
        if (run_pass(&shift, &wrote))
            stall_note_progress(&schedule->board);
        else
            handle_waiting(&shift, wrote);
        reclaim_if_needed(schedule);
    }
    pthread_rwlock_unlock(&schedule->running);
    stall_leave(&schedule->board);
    vec_deinit(&shift.blocks);
    _mm_setcsr(program_mxcsr);
}

static void prepare(struct launch *launch, uint32_t thread_index[3][MAX_BLOCK_THREADS]) {
    struct kernel *kernel = launch->kernel;
    launch->block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    launch->thread_count = launch->shape[0] * launch->shape[1] * launch->shape[2];
    launch->warp_count = (launch->thread_count + WARP_SIZE - 1) / WARP_SIZE;
    launch->entry = module_program(&kernel->module->functions[kernel->function->index]);
    launch->dynamic_shared = *kernel->shared[SHARED_SLOT_DYNAMIC];
    launch->dynamic_shared.size = launch->dynamic_shared.accessible = launch->dynamic_shared_bytes;
    launch->shared_bytes =
        round_up(launch->dynamic_shared.offset + launch->dynamic_shared_bytes, ROW_BYTES);
    if (launch->is_cooperative)
        launch->workspace = memory_allocate(OBJECT_WORKSPACE, WORKSPACE_BYTES);
    for (const struct observer *const *observer = launch->observers; *observer; observer++)
        launch->watches_memory |= (*observer)->before_access || (*observer)->after_access;
    launch->thread_index = thread_index;
    for (uint32_t z = 0, thread = 0; z < launch->shape[2]; z++) {
        for (uint32_t y = 0; y < launch->shape[1]; y++) {
            for (uint32_t x = 0; x < launch->shape[0]; x++, thread++) {
                thread_index[0][thread] = x;
                thread_index[1][thread] = y;
                thread_index[2][thread] = z;
            }
        }
    }
}

enum launch_result launch_run(struct launch *launch) {
    static uint32_t thread_index[3][MAX_BLOCK_THREADS];
    struct schedule schedule = {launch, .board = {PTHREAD_MUTEX_INITIALIZER},
                                .running = PTHREAD_RWLOCK_INITIALIZER};
    prepare(launch, thread_index);
    NOTIFY(launch, on_launch_begin, launch);
    work(workers_first(), &schedule);
    if (launch->is_parallel)
        workers_finish();
    NOTIFY(launch, on_launch_end, launch);
    if (launch->workspace)
        memory_free(launch->workspace, (struct provenance){0});
    memory_reclaim();
    return launch->result;
}

// A launch from its start to its end, or to where it is parked.
#include "cpu/memory/shared_layout.h"
#include "cpu/schedule/block.h"
#include "cpu/schedule/schedule.h"

enum { WORKSPACE_BYTES = 64 };

void launch_attach(struct launch *launch, const struct observer *observer) {
    size_t count = 0;
    while (launch->observers[count])
        count++;
    assert(count < MAX_OBSERVERS);
    launch->observers[count] = observer;
}

void launch_fail(struct launch *launch, enum launch_result result) {
    enum launch_result none = LAUNCH_OK;
    if (result == LAUNCH_UNSUPPORTED)
        launch->result = result;
    else
        atomic_compare_exchange_strong(&launch->result, &none, result);
}

static void add_hook(access_hook **hooks, access_hook *hook) {
    for (access_hook *found = NULL; found != hook; hooks++) {
        found = NULL;
        if (__atomic_compare_exchange_n(hooks, &found, hook, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            return;
    }
}

void launch_add_access_hooks(struct launch *launch, access_hook *before, access_hook *after) {
    launch->takes_scattered_reads = false;
    add_hook(launch->before_access, before);
    add_hook(launch->after_access, after);
    launch->watches_memory = true;
}

static void list_access_hooks(struct launch *launch) {
    access_hook **before = launch->before_access, **after = launch->after_access;
    launch->takes_scattered_reads = true;
    for (const struct observer *const *observer = launch->observers; *observer; observer++) {
        if ((*observer)->before_access || (*observer)->after_access)
            launch->takes_scattered_reads &= (*observer)->on_scattered_read != NULL;
        if ((*observer)->before_access)
            *before++ = (*observer)->before_access;
        if ((*observer)->after_access)
            *after++ = (*observer)->after_access;
    }
    *before = *after = NULL;
    launch->watches_memory = launch->before_access[0] || launch->after_access[0];
}

static void expect_use_of_arguments(const struct launch *launch) {
    enum { FEW_THREADS = 1 << 14, BYTES_PER_THREAD = 16 };
    uint64_t threads = launch->block_count * launch->thread_count, word = 0;
    for (size_t at = 0;
         threads > FEW_THREADS && at + sizeof word <= launch->kernel->parameter_bytes;
         at += sizeof word) {
        memcpy(&word, launch->arguments + at, sizeof word);
        struct object *object =
            IN_WINDOW(word, ALLOCATION) ? memory_slots[SLOT_OF(word, ALLOCATION)] : NULL;
        if (object)
            memory_expect_use(object, threads * BYTES_PER_THREAD);
    }
}

static void prepare(struct launch *launch, uint32_t thread_index[3][MAX_BLOCK_THREADS]) {
    struct kernel *kernel = launch->kernel;
    launch->block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    launch->thread_count = launch->shape[0] * launch->shape[1] * launch->shape[2];
    launch->warp_count = (launch->thread_count + WARP_SIZE - 1) / WARP_SIZE;
    launch->entry = module_program(&kernel->module->functions[kernel->function->index]);
    uint32_t cluster_size = launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
    launch->cluster_size = kernel->module->has_flat_shared ? MAX(cluster_size, 1) : 1;
    launch->synchronises = launch->cluster_size > 1 ? GROUP_GRID : kernel->synchronises;
    shared_layout_begin(launch);
    expect_use_of_arguments(launch);
    if (launch->is_cooperative)
        launch->workspace = memory_allocate(OBJECT_WORKSPACE, WORKSPACE_BYTES);
    list_access_hooks(launch);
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

static void park(struct schedule *schedule) {
    struct launch *launch = schedule->launch;
    parking_keep(launch, schedule->parked.items, schedule->parked.count,
                 MIN(schedule->next_block, launch->block_count));
    launch->is_dozing = schedule->has_stalled && schedule->board.has_dozed;
    launch->is_stuck = schedule->has_stalled && !launch->is_dozing && !schedule->has_progressed;
    launch->polls_host = schedule->polls_host;
    launch->result = LAUNCH_PARKED;
}

static void wind_up(struct schedule *schedule) {
    struct launch *launch = schedule->launch;
    while (schedule_has_blocks_to_resume(schedule))
        vec_push(&schedule->parked, launch->parking->blocks.items[schedule->next_resumed++]);
    if (launch->result == LAUNCH_OK &&
        (schedule->parked.count || schedule->next_block < launch->block_count))
        park(schedule);
    else
        EACH(block, &schedule->parked)
            block_destroy(*block);
    vec_deinit(&schedule->parked);
}

enum launch_result launch_run(struct launch *launch) {
    static uint32_t thread_index[3][MAX_BLOCK_THREADS];
    struct schedule schedule = {
        launch, launch->parking ? launch->parking->next_block : launch->starts_at,
        .board = {PTHREAD_MUTEX_INITIALIZER, .may_doze = launch->may_park && !launch->gives_up},
        .running = PTHREAD_RWLOCK_INITIALIZER, .parked_lock = PTHREAD_MUTEX_INITIALIZER};
    if (!launch->parking)
        prepare(launch, thread_index);
    if (launch->result == LAUNCH_PARKED)
        launch->result = LAUNCH_OK;
    launch->is_parallel = false;
    NOTIFY(launch, on_launch_begin, launch);
    schedule_run(&schedule);
    wind_up(&schedule);
    NOTIFY(launch, on_launch_end, launch);
    if (launch->result != LAUNCH_PARKED && launch->workspace)
        memory_free(launch->workspace, (struct provenance){0});
    if (launch->result != LAUNCH_PARKED) {
        parking_drop(launch);
        shared_layout_end(launch);
    }
    memory_reclaim();
    return launch->result;
}

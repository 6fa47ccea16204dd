#include "api/kernel/progress.h"

#include "base/monotonic.h"
#include "check/sync.h"
#include "finding/link.h"

static void on_launch_begin(struct launch *launch) {
    *link_counter(COUNTER_BLOCKS) = launch->block_count;
    *link_counter(COUNTER_BLOCKS_STARTED) = 0;
    *link_counter(COUNTER_LAUNCH) = launch->serial;
}

static void on_progress(struct launch *launch, uint64_t blocks_started) {
    (void)launch;
    atomic_store_explicit(link_counter(COUNTER_BLOCKS_STARTED), blocks_started,
                          memory_order_relaxed);
}

// The process may be killed at any time, so the supervisor is kept told.
static void on_block_yield(struct block *block) {
    enum { INTERVAL_NANOSECONDS = 50000000 };
    static _Atomic uint64_t due;
    uint64_t now = monotonic_nanoseconds(), was_due = due;
    if (now < was_due || block->launch->lockstep_blocks ||
        !atomic_compare_exchange_strong(&due, &was_due, now + INTERVAL_NANOSECONDS))
        return;
    struct finding_builder builder = {
        {MESSAGE_WHEREABOUTS, (uint32_t)*link_counter(COUNTER_KERNEL), ""}};
    sync_add_whereabouts(&builder, block);
    builder_send(&builder);
}

static void on_launch_end(struct launch *launch) {
    (void)launch;
    *link_counter(COUNTER_LAUNCH) = 0;
}

const struct observer progress_observer = {
    .on_launch_begin = on_launch_begin,
    .on_launch_end = on_launch_end,
    .on_progress = on_progress,
    .on_block_yield = on_block_yield,
};

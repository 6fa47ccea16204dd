#include "api/kernel/meter.h"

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

static void on_launch_end(struct launch *launch) {
    (void)launch;
    *link_counter(COUNTER_LAUNCH) = 0;
}

const struct observer meter_observer = {
    .on_launch_begin = on_launch_begin,
    .on_launch_end = on_launch_end,
    .on_progress = on_progress,
};

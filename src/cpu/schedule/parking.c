#include "cpu/schedule/parking.h"

static int compare_blocks(const void *a, const void *b) {
    return COMPARE((*(struct block *const *)a)->number, (*(struct block *const *)b)->number);
}

void parking_keep(struct launch *launch, struct block *const *blocks, size_t count,
                  uint64_t next_block) {
    if (!launch->parking) {
        launch->parking = NEW(struct parking);
        launch->thread_index = memcpy(launch->parking->thread_index, launch->thread_index,
                                      sizeof launch->parking->thread_index);
    }
    struct parking *parking = launch->parking;
    parking->next_block = next_block;
    parking->blocks.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&parking->blocks, blocks[i]);
    vec_sort(&parking->blocks, compare_blocks);
    stall_remember_polls(blocks, count, &parking->polled);
}

void parking_drop(struct launch *launch) {
    if (!launch->parking)
        return;
    vec_deinit(&launch->parking->blocks);
    vec_deinit(&launch->parking->polled);
    free(launch->parking);
    launch->parking = NULL;
}

bool launch_may_wake(const struct launch *launch) {
    return stall_polls_have_changed(&launch->parking->polled);
}

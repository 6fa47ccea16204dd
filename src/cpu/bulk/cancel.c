// Lets a block take over the work of a cluster that has not started.
#include "cpu/bulk/bulk.h"

#include "cpu/exec/wide.h"
#include "cpu/schedule/schedule.h"

// A request may always fail. A few succeed, so that both a block's later rounds and the races
// between blocks are seen.
enum { MOST_TAKEN = 3 };

// The answer is the first block's index, and then whether there is one.
const struct op *exec_try_cancel(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask) {
        struct block *first = warp->block->first;
        uint32_t answer[4] = {0};
        answer[3] = first->clusters_taken < MOST_TAKEN && schedule_cancel_cluster(first, answer);
        first->clusters_taken += answer[3];
        struct bulk_copy copy;
        bulk_begin(&copy, warp, op, lane, generic_address(op + PART_TARGET, warp, lane));
        bulk_admit_targets(&copy, sizeof answer, sizeof answer);
        memcpy(bulk_row(warp), answer, sizeof answer);
        for (struct bulk_target *t = copy.targets; t < copy.targets + copy.target_count; t++)
            bulk_write(&copy, t, (struct row_part){t->address, sizeof answer}, false);
        bulk_end(&copy, sizeof answer);
    }
    return wide_end(op);
}

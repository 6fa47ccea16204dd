// filter.h: launches that the filter checks on the GPU. One is open until it has ended. Then it
// counts as checked, or else the blocks that were suspected are handed over.
#pragma once

#include "gpu/budget/deep.h"
#include "gpu/code/kept_launch.h"

struct open_launch;

// Call these three without the engine's lock. The first fills in `extra`, or returns NULL. The last
// may wait for the launch.
struct open_launch *filter_begin(struct kept_launch *launch, struct deep_choice choice,
                                 struct launch_extra *extra);
void filter_cancel(struct open_launch *open);
void filter_end(struct open_launch *open);

// These take the lock themselves. The first closes those that have ended.
void filter_close_ended(void);
// Those that read the range are waited for, as far as the budget has granted that.
void filter_before_write(struct range range);
void filter_before_free(struct range range); // likewise, for those that use it at all

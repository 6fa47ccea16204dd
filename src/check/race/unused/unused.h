// unused.h: a racy read is no fault if nothing uses its value.
//
// The race may show only at the later write, when the value has gone its way. So it is reported at
// once, and withdrawn if a replay of the launch that follows those values finds no use.
#pragma once

#include "check/race/race_report.h"

void unused_begin_launch(const struct launch *launch);

// Call for each race within the launch that has been counted. Workers may call it concurrently.
void unused_note_race(struct occurrence occurrence, const struct race_side *write,
                      const struct race_side *other, bool shows_at_write,
                      const struct object *object, uint64_t offset);

void unused_note_block_end(const struct block *block);
void unused_end_launch(const struct launch *launch);

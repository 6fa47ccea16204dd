// gaps.h: which parts of an object are unwritten, and what their size says of the cause.
#pragma once

#include "check/finding_builder.h"
#include "check/uninit/definedness.h"

// Remembers a launch's size, since a grid that is too small leaves a gap.
void gaps_note_launch(const struct launch *launch);
// The record has the object from byte `start` on. A huge object gets no layout.
void gaps_survey(const struct definedness *record, uint64_t start, struct layout *layout);
// Gives the finding a cause and advice, if its layout shows them.
void gaps_explain(struct finding_builder *builder);

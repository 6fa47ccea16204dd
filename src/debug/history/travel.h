// travel.h: takes a debugged launch into its past, and back to the present.
//
// The launch itself never goes back. It waits where it stopped, with its checkers, while a copy
// that has none is run on restored memory: once to find the moment that is wanted, and once more to
// stop there. The copy is then stepped like any launch, until it catches up. So nothing is reported
// or printed twice.
#pragma once

#include "debug/history/search.h"
#include "finding/finding.h"

void travel_begin_launch(const struct launch *launch);
void travel_end_launch(void);

enum passage {
    PASSAGE_SHOWN,  // gdb may see it
    PASSAGE_LANDED, // gdb has just seen the focused thread here
    PASSAGE_UNSEEN,
    PASSAGE_OVER, // the copy is no longer wanted
};
// For each instruction of the past. Takes from *lanes those that gdb need not see.
enum passage travel_before_instruction(struct warp *warp, uint32_t *lanes);
// Whether gdb may be shown what happens now.
bool travel_is_shown(void);
// Whether the engine is on its way out of the copy.
bool travel_is_leaving(void);
bool travel_is_searching(void);
// A block that is alone begins a wave.
void travel_begin_block(const struct block *block, bool is_alone);

// Call when gdb lets a thread go on. Sets out, if that has been asked for.
void travel_on_resume(void);
// `culprit` is where the launch stops for it.
void travel_note_race(const struct finding *finding, struct thread culprit);

// For the server. This returns why it cannot be done, or NULL.
const char *travel_ask(struct query query);
void travel_note_edit(uint64_t address, uint64_t size);

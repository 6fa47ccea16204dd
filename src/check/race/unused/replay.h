// replay.h: runs a launch again on a private copy of memory, to see whether some reads' values are
// used.
#pragma once

#include "check/race/race_report.h"

// Says whether a lane's read of the word at this offset of its object is to be followed.
typedef bool read_chooser(const struct access *read, unsigned lane, uint64_t offset);

// Call as the launch ends, with the undo record complete. Returns true only if its first blocks ran
// to their end in time, and no chosen value decided anything or reached global memory.
bool replay_finds_no_use(const struct launch *launch, uint64_t blocks, double seconds,
                         read_chooser *is_chosen);

// memory_shortage.h: how the command tells of running out of memory, itself or in the program.
#pragma once

#include "report/report.h"

// From now on, an allocation of ours or of the JSON library that fails ends in status 125.
void exit_when_out_of_memory(void);

// How many processes the kernel has killed for lack of memory since it started; 0 if unknown.
uint64_t count_memory_kills(void);
// Says why the program may have been killed, given that count from before it started.
void explain_kill(struct report *report, uint64_t earlier_kills);

// Fails if ulimit leaves no room to load the engine.
struct err *require_room_for_engine(void);
// As many of the workers as ulimit leaves ample room for.
unsigned workers_that_fit(unsigned wanted);

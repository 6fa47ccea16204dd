// registers.h: follows one thread, to find where a variable that is in a register got its value.
#pragma once

#include "debug/history/search.h"

// The address is that of the register in a view's record.
void registers_begin(uint64_t address);
void registers_follow(struct thread thread);
struct find registers_origin(void);

// condition.h: tries a breakpoint's condition inside the engine, so that gdb need look only at the
// threads for which it may hold.
//
// gdb compiles the condition to the bytecode of its agent expressions. Each instruction arrives as
// two words: the opcode, and an operand, which for jumps is an instruction's index. It has no
// floats, so conditions.py adds what is done with those.
#pragma once

#include "debug/live_threads.h"

struct condition {
    const uint64_t *code;
    size_t length; // in words; 0 if gdb could compile no part of it
};

// For a thread that is running. If the engine cannot tell, the answer is true.
bool condition_may_hold(struct condition condition, struct thread thread);

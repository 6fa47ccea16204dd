// layout.h: what a twin's code and DWARF expect of the process that runs it.
//
// A twin is a native stand-in for a PTX module, with a stub for each step that gdb can see. Stubs
// compute nothing and use no stack. The engine jumps into one to show gdb a thread, and the stub
// calls back when gdb lets it go on. r9 points at the record of the thread's innermost frame, and
// the twin's unwind rules follow the records out to the host code that launched.
#pragma once

#include "cpu/memory/address.h"

// Fixed addresses keep breakpoints valid from before the process starts, and from run to run.
#define VIEW_WINDOW WINDOWS_END
#define TWIN_WINDOW (VIEW_WINDOW + (UINT64_C(1) << VIEW_BITS))
enum { VIEW_BITS = 40, RECORD_BITS = 24, BANK_BITS = 37 };

// The view window holds the built-in variables, two banks of records, and each twin's table of its
// variables' addresses.
#define BUILTINS_ADDRESS VIEW_WINDOW
#define RECORD_ADDRESS(bank, depth) \
    (VIEW_WINDOW + (((uint64_t)(bank) + 1) << BANK_BITS) + ((uint64_t)(depth) << RECORD_BITS))
#define VARIABLE_TABLE(twin_address) ((twin_address) - (UINT64_C(1) << (VIEW_BITS - 1)))

struct builtins {
    uint32_t thread[3], block[3], shape[3], grid[3];
    int32_t warp_size;
};

// The registers that survive a call, as the launching function has them.
struct host_registers {
    uint64_t rip, rsp, rbx, rbp, r12, r13, r14, r15;
};

struct record {
    uint64_t identity; // gdb's frame address: lower for deeper calls, as on a stack
    uint64_t caller;   // its record
    uint64_t locals;   // the address of the frame's first slot in the local window
    struct host_registers returns_to;
    uint64_t registers[]; // by number
};

enum { RECORD_REGISTER = 9 }; // r9, in the numbering of both DWARF and gdb

// clang-format off
#define STUB_CODE { \
    0xeb, 0x02,       /* START:    jmp INSIDE; gdb puts breakpoints here */ \
    0x0f, 0x05,       /* UNBLOCK:  syscall, to take a pending Ctrl-C on this line */ \
    0x41, 0xff, 0xd0, /* INSIDE:   call *%r8, back to the engine */ \
    0x49, 0x89, 0xf1, /* RESUMED:  mov %rsi, %r9; gdb waits here when it steps */ \
    0x41, 0xff, 0xe2, /*           jmp *%r10, to the thread's next stub */ \
    0xf3, 0xa4,       /* TOUCH:    rep movsb, to set off a watchpoint on this line */ \
    0xeb, 0xf3,       /* RETURNED: jmp INSIDE; the return address of calls from here */ \
    0x55, 0x48, 0x89, 0xe5, /* never run: what gdb takes for the prologue of the next function */ \
}
// clang-format on

enum stub_entry {
    STUB_START = 0,
    STUB_UNBLOCK = 2,
    STUB_INSIDE = 4,
    STUB_RESUMED = 7,
    STUB_TOUCH = 13,
    STUB_RETURNED = 15,
};
enum { STUB_BYTES = 21, PROLOGUE_BYTES = 4 };

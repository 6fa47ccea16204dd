// bridge.h: the crossings between the engine and a twin, in bridge.S.
#pragma once

#include "cpu/machine.h"

// Where to enter a twin, and with which registers.
struct landing {
    uint64_t pc, record;
    uint64_t r10, rsi, rdi, rcx, rax, rdx, xmm0;
};

// The stub that called back, as its RESUMED entry, and the record that it had.
struct departure {
    uint64_t pc, record;
};

struct departure bridge_enter(const struct landing *landing);

// What gdb takes for the engine's caller. Pointing it at a twin's frame keeps that frame on the
// stack while the engine runs, or gdb would drop the watchpoints that depend on it.
struct splice {
    uint64_t record, return_address;
};

// Calls run(launch). That may change **splice, but must put it back before it returns.
enum launch_result bridge_call(struct launch *launch, enum launch_result (*run)(struct launch *),
                               struct splice **splice);

// What a twin's function jumps to when gdb calls it; see calls/calls.h.
void bridge_called(void);

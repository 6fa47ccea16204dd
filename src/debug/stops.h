// stops.h: decides, as a launch runs, which threads gdb must see.
#pragma once

#include "cpu/events.h"
#include "finding/wire.h"

extern const struct probes stop_probes;     // breakpoints, steps and Ctrl-C
extern const struct observer stop_observer; // watchpoints, NaNs and history

// `takes_interrupts` says that SIGINT has been blocked for the launch's sake.
void stops_begin_launch(bool stops_at_entry, bool takes_interrupts);

// For long work that stops nowhere. Returns whether there was a Ctrl-C.
bool stops_take_pending_interrupt(void);

// Whether it uses the heap or the streams of device code, which cannot be put back as they were.
bool calls_runtime(const struct ptx_insn *insn);

// findings.c
void stop_for_message(const struct message *message);

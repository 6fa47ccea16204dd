// link.h: the checked process's end of the wire. Any thread may call these.
#pragma once

#include "finding/wire.h"

#include <stdatomic.h>

// Connects, which tells the supervisor that this process uses CUDA.
void link_open(void);
// In a forked child, drops the parent's connection.
void link_forget(void);

void link_send(const struct message *message);
// If set, called after each message has been sent; a debugger stops there.
extern void (*link_on_send)(const struct message *message);
// Once they run out, that is reported as a refusal, and the rest share a spare run.
uint32_t link_new_counters(uint32_t count);
_Atomic uint64_t *link_counter(uint32_t index);

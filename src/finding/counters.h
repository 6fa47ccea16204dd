// counters.h: the table of counts that a checked process shares with the supervisor. It is offered
// at the start of each connection.
#pragma once

#include "finding/wire.h"

#include <stdatomic.h>

#define COUNTERS_NAME "warpcheck"
#define COUNTERS_MAPPING "/memfd:" COUNTERS_NAME " (deleted)" // as /proc/PID/maps shows it

enum { COUNTERS_BYTES = COUNTER_CAPACITY * sizeof(uint64_t) };

// Makes a table, which is private if it cannot be shared. Returns whether the offer was sent.
bool counters_offer_new(int socket, _Atomic uint64_t **table);
// For a process that has had to connect again.
bool counters_offer_none(int socket);
// Returns NULL if none was offered. Release it with munmap.
const _Atomic uint64_t *counters_accept(int socket);

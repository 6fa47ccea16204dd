// collector.h: the supervisor's end of the wire. It gathers every process's messages into a report.
#pragma once

#include "base/err.h"
#include "report/report.h"

#include <stdatomic.h>

struct tally {
    uint32_t counter;
    struct report_entry *entry; // or else
    struct coverage *kernel;
    uint64_t size;     // of each leak that the counter counts
    uint64_t reviewed; // its count when a test runner last asked
};

// A process that has used CUDA.
struct client {
    pid_t pid;
    int socket; // -1 once closed
    bool is_ignored;
    struct text unread;
    const _Atomic uint64_t *counters;
    VEC(struct tally) tallies;
    struct map tallied_counters; // to their places in `tallies`, from 1
    struct text whereabouts;     // the latest such message, still encoded
};

struct collector {
    struct report *report;
    char name[48];
    int listener;
    VEC(struct client *) clients;
    // If set, called for every message once it has joined the report. `entry` is NULL for a
    // message that makes none, and `is_new` says that no earlier message joined the same one.
    void (*on_message)(void *context, const struct message *message, struct report_entry *entry,
                       bool is_new);
    // If set, says whether a process's findings and launches count.
    bool (*admits)(void *context, pid_t process);
    void *context;
};

struct err *listen_as(const char *name, int *listener);
pid_t trusted_peer(int socket); // -1 for another user's process

struct err *collector_init(struct collector *collector, struct report *report);
// Takes whatever has arrived, without waiting.
void collector_receive(struct collector *collector);
// Brings the report's counts up to date.
void collector_count(struct collector *collector);
// Adds the final counts to the report. `has_failed`: the program did not end with status 0.
void collector_finish(struct collector *collector, bool has_failed);

// watch.h: catches host code that touches pinned, managed or registered memory while pending work
// uses it.
//
// No access or system call of a correct program may fail or crawl for that; protection.h says how.
// Callers hold the API lock, but for a launch's workers.
#pragma once

#include "check/race/streams/history.h"

// A debugger would stop at the watch's signals.
static inline bool can_be_watched(const struct object *object) {
    return object_is_host_visible(object) && is_device_address(object->base) &&
           !memory_shows_device;
}

// Call before any work runs.
void watch_before_work(void);
// Call before the bytes move.
void watch_access(const struct access *access);
void watch_transfer(struct span span, enum use_kind kind);
void watch_end_run(struct launch *launch);
// Does both for a launch that is not checked for races, whose work the host is not held to.
extern const struct observer watch_observer;

// The host is about to have waited for the moment.
void watch_before_wait(const struct moment *moment);
void watch_forget(struct object *object);
void watch_end(void);

// Around the time that host code runs. The last is for a thread that returns from a CUDA call.
void watch_catch_up(void);
void watch_update(void);
void watch_calling_thread(void);

// Returns false if the fault is none of the watch's doing.
bool watch_fault(uint64_t address, bool is_write);

// These two need no lock.
bool watch_is_active(void);
bool watch_denies_registered(uint64_t address);
// Opens a buffer to a system call. Returns the address of its first byte that is in use, or 0.
uint64_t watch_lend(uint64_t address, uint64_t size, bool is_write);
// The call has touched that byte.
void watch_system_call(uint64_t address, bool is_write);

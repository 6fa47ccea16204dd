// monotonic.h: the time on a clock that never goes back, from an arbitrary start.
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t monotonic_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline double monotonic_seconds(void) {
    return (double)monotonic_nanoseconds() * 1e-9;
}

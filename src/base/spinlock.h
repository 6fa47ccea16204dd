// spinlock.h: a lock for sections of a few hundred instructions. A zeroed one is open.
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct spinlock {
    atomic_bool held;
};

// One turn of a loop that waits for another thread, which may not be running.
static inline void spin_wait(unsigned spins) {
    enum { SPINS_BEFORE_YIELD = 256 };
    spins < SPINS_BEFORE_YIELD ? __builtin_ia32_pause() : (void)sched_yield();
}

static inline void spinlock_take(struct spinlock *lock) {
    while (atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        for (unsigned spins = 0; atomic_load_explicit(&lock->held, memory_order_relaxed); spins++)
            spin_wait(spins);
}

static inline void spinlock_release(struct spinlock *lock) {
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

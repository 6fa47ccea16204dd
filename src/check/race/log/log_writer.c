#include "check/race/log/log_writer.h"

#include "base/spinlock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct scribe *_Atomic scribes;

// A fence in every access would wait for the cache misses of the stores before it. So the rare
// change of mode has Linux put a fence in the other threads instead.
static pthread_once_t registered = PTHREAD_ONCE_INIT;
static bool has_remote_fences;

static void register_for_fences(void) {
    has_remote_fences = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

struct scribe *scribe_create(void) {
    pthread_once(&registered, register_for_fences);
    struct scribe *scribe = xaligned(sizeof *scribe);
    scribe->needs_fence = !has_remote_fences;
    scribe->next = scribes;
    while (!atomic_compare_exchange_weak(&scribes, &scribe->next, scribe))
        continue;
    return scribe;
}

void scribes_await(void) {
    if (has_remote_fences)
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    for (const struct scribe *scribe = scribes; scribe; scribe = scribe->next)
        for (unsigned spins = 0; scribe->is_busy; spins++)
            spin_wait(spins);
}

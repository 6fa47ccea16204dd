#include "check/race/log/log_writer.h"

#include "base/spinlock.h"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct log_writer *_Atomic log_writers;

// A fence in every access would wait for the cache misses of the stores before it. So the rare
// change of mode has Linux put a fence in the other threads instead.
static pthread_once_t registered = PTHREAD_ONCE_INIT;
static bool has_remote_fences;

static void register_for_fences(void) {
    has_remote_fences = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

struct log_writer *log_writer_create(void) {
    pthread_once(&registered, register_for_fences);
    struct log_writer *log_writer = xaligned(sizeof *log_writer);
    log_writer->needs_fence = !has_remote_fences;
    log_writer->next = log_writers;
    while (!atomic_compare_exchange_weak(&log_writers, &log_writer->next, log_writer))
        continue;
    return log_writer;
}

void log_writers_await(void) {
    if (has_remote_fences)
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    for (const struct log_writer *log_writer = log_writers; log_writer;
         log_writer = log_writer->next)
        for (unsigned spins = 0; log_writer->is_busy; spins++)
            spin_wait(spins);
}

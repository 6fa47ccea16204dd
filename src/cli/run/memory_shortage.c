#include "cli/run/memory_shortage.h"

#include "cli/commands.h"

#include <jansson.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SHELL_SIGNAL_BASE = 128,
    ENGINE_BYTES = 64 << 20,
    WORKER_BYTES = 72 << 20, // of addresses, for a stack and a malloc arena
    WORKERS_SHARE = 4,       // they may have one part in so many
};

static void complain_and_exit(const char *message) {
    fprintf(stderr, "warpcheck: %s\n", message);
    _exit(STATUS_CANNOT_CHECK);
}

void exit_when_out_of_memory(void) {
    alloc_on_exhaustion = complain_and_exit;
    json_set_alloc_funcs(xmalloc, free);
}

uint64_t count_memory_kills(void) {
    static const char FIELD[] = "\noom_kill ";
    struct text statistics = {0};
    text_read_file(&statistics, "/proc/vmstat");
    const char *found = strstr(text_string(&statistics), FIELD);
    uint64_t kills = found ? strtoull(found + strlen(FIELD), NULL, 10) : 0;
    text_deinit(&statistics);
    return kills;
}

static uint64_t limit_on(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

struct err *require_room_for_engine(void) {
    uint64_t addresses = limit_on(RLIMIT_AS), least = MIN(addresses, limit_on(RLIMIT_DATA));
    if (least >= ENGINE_BYTES)
        return NULL;
    return err_create(
        ERR_OS,
        "out of memory: ulimit -%c allows %s KiB, and warpcheck needs %s to start; raise it",
        least == addresses ? 'v' : 'd', GROUPED(least / 1024), GROUPED(ENGINE_BYTES / 1024));
}

unsigned workers_that_fit(unsigned wanted) {
    return (unsigned)MIN(wanted, 1 + limit_on(RLIMIT_AS) / WORKERS_SHARE / WORKER_BYTES);
}

// The kernel tells a victim's parent nothing but the signal.
void explain_kill(struct report *report, uint64_t earlier_kills) {
    if ((report->signal == SIGKILL || report->exit_status == SHELL_SIGNAL_BASE + SIGKILL) &&
        count_memory_kills() > earlier_kills)
        report_add_text(report, MESSAGE_REFUSAL,
                        "out of memory: the program was killed, and Linux's out-of-memory killer "
                        "struck during the run; allow more memory, or try a smaller input or "
                        "fewer --checks");
}

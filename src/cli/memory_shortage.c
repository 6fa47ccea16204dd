#include "cli/memory_shortage.h"

#include "cli/commands.h"

#include <jansson.h>
#include <signal.h>
#include <unistd.h>

enum { SHELL_SIGNAL_BASE = 128 };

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

// The kernel tells a victim's parent nothing but the signal.
void explain_kill(struct report *report, uint64_t earlier_kills) {
    if ((report->signal == SIGKILL || report->exit_status == SHELL_SIGNAL_BASE + SIGKILL) &&
        count_memory_kills() > earlier_kills)
        report_add_text(report, MESSAGE_REFUSAL,
                        "out of memory: the program was killed, and Linux's out-of-memory killer "
                        "struck during the run; allow more memory, or try a smaller input or "
                        "fewer --checks");
}

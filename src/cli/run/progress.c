#include "cli/run/progress.h"

#include "base/monotonic.h"
#include "report/printable.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { QUIET_SECONDS = 1, DEFAULT_COLUMNS = 80 };

void progress_clear(struct progress *progress) {
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    progress->is_shown = false;
}

static const char *running_kernel(const struct client *client) {
    EACH(tally, &client->tallies)
        if (tally->kernel && tally->counter == client->counters[COUNTER_KERNEL])
            return tally->kernel->kernel;
    return "a kernel";
}

static void draw(struct progress *progress, const struct report *report) {
    const _Atomic uint64_t *counters = progress->client->counters;
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    size_t errors = report_count(report, true);
    struct text line = {0};
    text_printf(&line, "warpcheck: %.0f s, block %s of %s", monotonic_seconds() - progress->since,
                GROUPED(counters[COUNTER_BLOCKS_STARTED]), GROUPED(counters[COUNTER_BLOCKS]));
    if (errors)
        text_printf(&line, ", %zu error%s so far", errors, PLURAL(errors));
    printable_printf(&line, ", in %s", running_kernel(progress->client));
    // The cursor is left at the start, so that the program's next output overwrites the line.
    fprintf(stderr, "\r%.*s\033[K\r", (window.ws_col ?: DEFAULT_COLUMNS) - 1, line.bytes);
    progress->is_shown = true;
    text_deinit(&line);
}

void progress_update(struct progress *progress, const struct collector *collector) {
    const struct client *busy = NULL;
    EACH(client, &collector->clients)
        if (!busy && (*client)->socket >= 0 && (*client)->counters &&
            (*client)->counters[COUNTER_LAUNCH])
            busy = *client;
    uint64_t launch = busy ? busy->counters[COUNTER_LAUNCH] : 0;
    if (busy != progress->client || launch != progress->launch) {
        progress_clear(progress);
        *progress = (struct progress){busy, launch, monotonic_seconds(), false};
    }
    if (busy && monotonic_seconds() - progress->since >= QUIET_SECONDS)
        draw(progress, collector->report);
}

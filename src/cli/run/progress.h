// progress.h: a line on the terminal while a launch takes seconds. A zeroed one is ready.
#pragma once

#include "cli/run/collector.h"

enum { PROGRESS_INTERVAL_MS = 200 };

struct progress {
    const struct client *client;
    uint64_t launch;
    double since;
    bool is_shown;
};

void progress_update(struct progress *progress, const struct collector *collector);
void progress_clear(struct progress *progress);

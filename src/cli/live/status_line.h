// status_line.h: how the run is going, on the terminal's last row. The rest of the screen scrolls
// without that row, so the program's output never meets it. A zeroed one is ready.
#pragma once

#include "cli/run/collector.h"

struct status_line {
    unsigned row; // that is reserved, or 0
    // The launch that was running at the last look, and how far it was when first seen.
    const struct client *client;
    uint64_t launch, first_blocks;
    double since;
};

// The report's counts must be up to date.
void status_line_draw(struct status_line *status, const struct collector *collector, double seconds,
                      size_t errors);
void status_line_clear(struct status_line *status);

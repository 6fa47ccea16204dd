// live.h: what a run shows while it lasts. A short one shows nothing, so that its report comes in
// one piece.
#pragma once

#include "cli/live/shared_output.h"
#include "cli/live/status_line.h"
#include "cli/run/run.h"

struct live_entry {
    struct report_entry *entry;
    double arrival;
};

// It must not move while it is open.
struct live {
    struct shared_output output;
    bool in_colour, has_status_line;
    bool prints_findings;
    bool is_draft; // the final report replaces what is printed
    struct status_line status;
    double start, next_look;
    VEC(struct live_entry) unshown;
    report_entries shown;
};

// Call it before the program starts.
void live_open(struct live *live, const struct run *run);
// For each new entry of the report. An urgent one is printed even in a short run.
void live_add(struct live *live, struct report_entry *entry, bool is_urgent);
// Says something of warpcheck's own at once.
void live_say(struct live *live, const char *format, ...) PRINTF_LIKE(2);
// How many milliseconds may pass before the next update, or -1.
int live_patience(const struct live *live);
void live_update(struct live *live, struct collector *collector);
void live_close(struct live *live);

// shared_output.h: adds whole lines to an output that the program may be writing to as well, and
// never inside a line of the program's.
#pragma once

#include "cli/live/relay.h"

// It must not move while it is open.
struct shared_output {
    int descriptor;
    int reader; // of a regular file, whose last byte tells; else -1
    bool is_shared, is_relayed;
    struct relay relay;
    struct text waiting;
};

void shared_output_open(struct shared_output *output, int descriptor);
// What the program must be given as this standard descriptor of its own.
int shared_output_for_program(const struct shared_output *output, int standard);
// Writes `waiting` if it can now.
void shared_output_flush(struct shared_output *output);
// Ends the program's last line, and writes the rest.
void shared_output_close(struct shared_output *output);

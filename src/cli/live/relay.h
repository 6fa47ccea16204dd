// relay.h: passes on what the program writes to a pipe, which is the only way to see where its
// lines end. A thread does it, so that neither a slow reader nor a busy supervisor holds up the
// other.
#pragma once

#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>

// It must not move while it is open.
struct relay {
    int entrance; // which the program writes to in place of `target`
    int source, target, alarm;
    pthread_t thread;
    struct text insertion; // the thread's while `has_insertion`
    atomic_bool has_insertion, is_closing;
    bool is_mid_line;
};

bool relay_open(struct relay *relay, int target);
// Takes the text, to be written when the program is next between lines, unless earlier text is
// still waiting.
void relay_offer(struct relay *relay, struct text *text);
// Passes on what has been written so far, ends its last line, and writes any text that it took.
void relay_close(struct relay *relay);

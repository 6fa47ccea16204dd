// spawn.h: starts the program with our libraries in it.
#pragma once

#include "cli/run/environment.h"

#include <signal.h>

// Makes the call that raises the signal fail instead, in this process but not in those it starts.
void survive_signal(int signal_number);

// What the program would have inherited had it been started directly.
struct inheritance {
    sigset_t blocked;
    struct sigaction on_child;
    int output, errors; // the descriptors that stand for stdout and stderr
};

struct err *spawn_program(const struct options *options, const char *socket_name,
                          const struct inheritance *inheritance, pid_t *child);

// descendants.h: the program's descendants that outlive it, daemons included.
#pragma once

#include "cli/run/collector.h"

struct straggler {
    pid_t pid, parent;
    char name[16];
    bool may_use_cuda; // it does, or it has device code and has yet to make a call
};

struct stragglers {
    VEC(struct straggler) found;
    VEC(pid_t) strangers; // children that we were started with, such as a shell's >(tee log)
};

// Makes orphans our children from now on. Call it before the program starts.
void stragglers_init(struct stragglers *stragglers);
// Renews `found`, in which a child stays until it is reaped.
void stragglers_find(struct stragglers *stragglers, const struct collector *collector);
void stragglers_deinit(struct stragglers *stragglers);

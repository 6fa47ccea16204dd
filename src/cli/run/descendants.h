// descendants.h: the program's descendants that outlive it, daemons included.
#pragma once

#include "cli/run/collector.h"

struct descendant {
    pid_t pid, parent;
    char name[16];
    bool may_use_cuda; // it does, or it has device code and has yet to make a call
};

struct descendants {
    VEC(struct descendant) found;
    VEC(pid_t) strangers; // children that we were started with, such as a shell's >(tee log)
};

// Makes orphans our children from now on. Call it before the program starts.
void descendants_init(struct descendants *descendants);
// Renews `found`, in which a child stays until it is reaped.
void descendants_find(struct descendants *descendants, const struct collector *collector);
void descendants_deinit(struct descendants *descendants);

pid_t parent_of(pid_t process); // 0 if it has gone

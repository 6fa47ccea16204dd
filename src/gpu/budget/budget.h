// budget.h: shares out the time that the costly checks may take. Callers hold the engine's lock.
//
// A run's first five seconds of checking are free. After those, launches of a new shape are
// checked, and the others take turns, each kind within a share of the run's time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct budget_request {
    uint64_t shape;
    unsigned *shapes_seen; // by its kernel, whose first few are checked whatever they cost
    bool is_slow;          // so repeats of one shape soon stop being free
    bool is_graph;         // whose kernels will ask for themselves
};

struct budget_grant {
    struct shape *shape; // NULL if the launch is not to be checked
    struct account *account;
    double seconds; // that it may take, if it can be cut short
};

// False if no request would be granted, which saves working out its shape.
bool budget_may_grant(unsigned shapes_seen);
struct budget_grant budget_ask(struct budget_request request);
void budget_spend(struct budget_grant grant, double seconds); // a zeroed grant is ignored
// For a wait that a check needed, behind the program's own work.
void budget_note_wait(struct budget_grant grant, double seconds);
double budget_spent(void);
bool budget_is_free(void);

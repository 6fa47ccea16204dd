// knowledge.h: the clocks that a thread has learnt of, and how threads that meet share them.
// Each structure owns a reference to its clocks, and belongs to one block.
#pragma once

#include "check/race/order/clock.h"
#include "check/race/shadow/access_kind.h"
#include "cpu/program.h"

// What has been published at an address. It only grows while its lineage stays the same.
struct publication {
    struct clock *clock;
    uint64_t lineage;
};

enum { UNSETTLED_KEPT = 4 };

struct knowledge {
    struct clock *known;
    // Known too, but not yet joined in. A join costs as much as the two clocks differ, which a
    // thread that spins on a lock, or uses a few busy counters, would otherwise pay each time.
    struct publication unsettled[UNSETTLED_KEPT];
    struct clock *observed[SCOPE_COUNT]; // read by relaxed operations; a fence makes it known
    struct clock *fenced[SCOPE_COUNT];   // as of the last fence; a relaxed write publishes it
};

// Joins in what is unsettled, and returns its argument.
struct knowledge *knowledge_settled(struct knowledge *k);
void knowledge_learn(struct knowledge *k, const struct publication *publication);
void knowledge_join(struct knowledge *into, struct knowledge *from);
// Gives each lane of the group what any of them knows.
void knowledge_pool(struct knowledge lanes[WARP_SIZE], uint32_t group);
// Lanes that knew the same before share one clock afterwards.
void knowledge_teach(struct knowledge lanes[WARP_SIZE], uint32_t group, struct clock *clock);
void knowledge_clear(struct knowledge *k);

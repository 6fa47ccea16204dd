#include "check/race/order/knowledge.h"

#include "check/exemptions.h"

struct knowledge *knowledge_settled(struct knowledge *k) {
    for (size_t i = 0; i < UNSETTLED_KEPT && k->unsettled[i].clock; i++) {
        clock_absorb(&k->known, k->unsettled[i].clock);
        k->unsettled[i].clock = NULL;
    }
    return k;
}

void knowledge_learn(struct knowledge *k, const struct publication *publication) {
    struct publication *place = k->unsettled;
    while (place < k->unsettled + UNSETTLED_KEPT && place->clock &&
           place->lineage != publication->lineage)
        place++;
    if (place == k->unsettled + UNSETTLED_KEPT)
        place = knowledge_settled(k)->unsettled;
    if (place->clock != publication->clock) {
        clock_clear(&place->clock);
        clock_join(&place->clock, publication->clock);
    }
    place->lineage = publication->lineage;
}

void knowledge_teach(struct knowledge lanes[WARP_SIZE], uint32_t group, struct clock *clock) {
    struct clock *before = NULL, *after = NULL;
    EACH_BIT(lane, clock ? group : 0) {
        struct clock **known = &lanes[lane].known;
        if (!after || *known != before) {
            clock_clear(&before);
            clock_join(&before, *known);
            clock_join(known, clock);
            after = *known;
        } else if (*known != after) {
            clock_clear(known);
            clock_join(known, after);
        }
    }
    clock_clear(&before);
}

void knowledge_clear(struct knowledge *k) {
    for (size_t i = 0; i < UNSETTLED_KEPT; i++)
        clock_clear(&k->unsettled[i].clock);
    clock_clear(&k->known);
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        clock_clear(&k->observed[scope]);
        clock_clear(&k->fenced[scope]);
    }
}

static void join_relaxed(struct knowledge *into, const struct knowledge *from) {
    for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
        clock_join(&into->observed[scope], from->observed[scope]);
        if (forgives_half_a_handover())
            clock_join(&into->fenced[scope], from->fenced[scope]);
    }
}

void knowledge_join(struct knowledge *into, struct knowledge *from) {
    clock_join(&into->known, knowledge_settled(from)->known);
    join_relaxed(into, from);
}

// Each lane's clock is mostly the same as the last pool's, so only what is new costs anything.
void knowledge_pool(struct knowledge lanes[WARP_SIZE], uint32_t group) {
    struct knowledge pool = {0};
    EACH_BIT(lane, group) {
        struct publication *unsettled = lanes[lane].unsettled;
        for (size_t i = 0; i < UNSETTLED_KEPT && unsettled[i].clock; i++) {
            clock_absorb(&pool.known, unsettled[i].clock);
            unsettled[i].clock = NULL;
        }
    }
    const struct clock *last_joined = NULL;
    EACH_BIT(lane, group) {
        struct knowledge *k = &lanes[lane];
        if (k->known != last_joined)
            clock_join(&pool.known, k->known);
        last_joined = k->known;
        join_relaxed(&pool, k);
    }
    EACH_BIT(lane, group) {
        struct knowledge *k = &lanes[lane];
        if (k->known != pool.known) {
            clock_clear(&k->known);
            clock_join(&k->known, pool.known);
        }
        join_relaxed(k, &pool);
    }
    knowledge_clear(&pool);
}

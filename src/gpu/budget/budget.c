#include "gpu/budget/budget.h"

#include "base/map.h"
#include "base/monotonic.h"

enum { FREE_SECONDS = 5, FIRST_SHAPES = 8, LAUNCHES_TO_A_TURN = 32 };
static const double FREE_REPEATS = 0.1, NEW_SHAPE_SECONDS = 0.25, MOST_SAVED = 0.1;
static const double LONGEST_COUNTED_WAIT = 0.01;

struct shape {
    double seconds;
};

struct account {
    double share, balance;
};

static struct map shapes;
static struct account for_new_shapes = {0.01}, for_turns = {0.005};
static double spent, last_payment;

static void pay_accounts(void) {
    double now = monotonic_seconds(), elapsed = last_payment ? now - last_payment : 0;
    last_payment = now;
    for_new_shapes.balance =
        MIN(for_new_shapes.balance + for_new_shapes.share * elapsed, MOST_SAVED);
    for_turns.balance = MIN(for_turns.balance + for_turns.share * elapsed, MOST_SAVED);
}

bool budget_may_grant(unsigned shapes_seen) {
    pay_accounts();
    return spent < FREE_SECONDS || shapes_seen < FIRST_SHAPES || for_new_shapes.balance > 0 ||
           for_turns.balance > 0;
}

// By chance, so that no place in a loop or a graph is favoured.
static bool is_its_turn(bool is_graph) {
    static uint64_t draws;
    draws++;
    return is_graph ? for_turns.balance >= MOST_SAVED
                    : for_turns.balance > 0 &&
                          !(hash_bytes(0, &draws, sizeof draws) % LAUNCHES_TO_A_TURN);
}

struct budget_grant budget_ask(struct budget_request request) {
    struct shape *known = map_get(&shapes, &request.shape, sizeof request.shape);
    bool is_free =
        spent < FREE_SECONDS && !(known && request.is_slow && known->seconds > FREE_REPEATS);
    pay_accounts();
    if (known && is_free)
        return (struct budget_grant){known, NULL, FREE_SECONDS - spent};
    if (known)
        return is_its_turn(request.is_graph) ? (struct budget_grant){known, &for_turns, MOST_SAVED}
                                             : (struct budget_grant){0};
    bool is_owed = is_free || *request.shapes_seen < FIRST_SHAPES;
    if (!is_owed && for_new_shapes.balance <= 0)
        return (struct budget_grant){0};
    *request.shapes_seen += !is_free;
    known = *map_place(&shapes, &request.shape, sizeof request.shape) =
        ARENA_NEW(&shapes.keys, struct shape);
    return (struct budget_grant){
        known, is_owed ? NULL : &for_new_shapes,
        MAX(FREE_SECONDS - spent, is_owed ? NEW_SHAPE_SECONDS : MOST_SAVED)};
}

void budget_spend(struct budget_grant grant, double seconds) {
    if (!grant.shape)
        return;
    spent += seconds;
    grant.shape->seconds += seconds;
    if (grant.account)
        grant.account->balance -= seconds;
}

// The program would mostly have had to wait anyway. But on a GPU that other processes use too, each
// wait takes their turns as well.
void budget_note_wait(struct budget_grant grant, double seconds) {
    spent += grant.shape ? MIN(seconds, LONGEST_COUNTED_WAIT) : 0;
}

double budget_spent(void) {
    return spent;
}

bool budget_is_free(void) {
    return spent < FREE_SECONDS;
}

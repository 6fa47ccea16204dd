#include "debug/stop_requests.h"

struct wishes wishes;

// By breakpoint number, which would have to pass this many in one launch to collide.
static uint32_t spent_in[MAX_BREAKPOINTS], current_launch = 1;

void wishes_set_breakpoints(const uint64_t *words, size_t count) {
    enum { NUMBER, ADDRESS, HAS_CONDITION, CODE_LENGTH, CODE };
    static uint64_t kept[MAX_WISH_WORDS];
    memcpy(kept, words, count * sizeof *words);
    size_t added = 0;
    for (const uint64_t *at = kept; at < kept + count && added < MAX_BREAKPOINTS;
         at += CODE + at[CODE_LENGTH])
        wishes.breakpoints.items[added++] = (struct breakpoint){
            at[NUMBER], at[ADDRESS], at[HAS_CONDITION], {at + CODE, at[CODE_LENGTH]}};
    wishes.breakpoints.count = added;
}

const struct breakpoint *wishes_breakpoints_from(uint64_t address) {
    size_t low = 0, high = wishes.breakpoints.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (wishes.breakpoints.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return &wishes.breakpoints.items[low];
}

bool wishes_break_within(uint64_t address, uint64_t size) {
    const struct breakpoint *first = wishes_breakpoints_from(address);
    return first < wishes.breakpoints.items + wishes.breakpoints.count &&
           first->address - address < size;
}

void wishes_spend(uint64_t number) {
    spent_in[number % MAX_BREAKPOINTS] = current_launch;
}

bool wishes_is_spent(uint64_t number) {
    return spent_in[number % MAX_BREAKPOINTS] == current_launch;
}

void wishes_renew(void) {
    current_launch++;
}

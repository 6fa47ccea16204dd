#include "debug/stop_requests.h"

struct stop_requests stop_requests;

// By breakpoint number, which would have to pass this many in one launch to collide.
static uint32_t spent_in[MAX_BREAKPOINTS], current_launch = 1;

void stop_requests_set_breakpoints(const uint64_t *words, size_t count) {
    enum { NUMBER, ADDRESS, HAS_CONDITION, CODE_LENGTH, CODE };
    static uint64_t kept[MAX_STOP_REQUEST_WORDS];
    memcpy(kept, words, count * sizeof *words);
    size_t added = 0;
    for (const uint64_t *at = kept; at < kept + count && added < MAX_BREAKPOINTS;
         at += CODE + at[CODE_LENGTH])
        stop_requests.breakpoints.items[added++] = (struct breakpoint){
            at[NUMBER], at[ADDRESS], at[HAS_CONDITION], {at + CODE, at[CODE_LENGTH]}};
    stop_requests.breakpoints.count = added;
}

const struct breakpoint *stop_requests_breakpoints_from(uint64_t address) {
    size_t low = 0, high = stop_requests.breakpoints.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (stop_requests.breakpoints.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return &stop_requests.breakpoints.items[low];
}

bool stop_requests_break_within(uint64_t address, uint64_t size) {
    const struct breakpoint *first = stop_requests_breakpoints_from(address);
    return first < stop_requests.breakpoints.items + stop_requests.breakpoints.count &&
           first->address - address < size;
}

void stop_requests_spend(uint64_t number) {
    spent_in[number % MAX_BREAKPOINTS] = current_launch;
}

bool stop_requests_is_spent(uint64_t number) {
    return spent_in[number % MAX_BREAKPOINTS] == current_launch;
}

void stop_requests_renew(void) {
    current_launch++;
}

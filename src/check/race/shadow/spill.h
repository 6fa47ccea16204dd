// spill.h: the records that a cell has no slot for, as a list, newest first.
//
// Lists are immutable and have counted references, so words with the same past share one. NULL is
// the empty list. A function that returns a list takes over the reference to the one that it gets.
#pragma once

#include "check/race/shadow/record.h"

// Neighbouring lanes mostly use neighbouring words. So lanes are kept turned by the word's number,
// shifted right by `grain`, which makes them the same for all those words.
enum { NOT_TURNED = 63 };

// Some lanes' accesses, at one time and site.
struct spill {
    record first; // for lane 0
    uint32_t turned_lanes;
    uint16_t site;
    uint8_t grain;
    struct spill *older;
    // About the list from here on.
    const struct spill *first_write;
    record latest;
    kind_set kinds;
    uint32_t room; // for more, before it is worth pruning
    _Atomic uint32_t references;
};

static inline uint32_t turn_lanes(uint32_t lanes, uint64_t by) {
    return lanes << by % WARP_SIZE | lanes >> -by % WARP_SIZE;
}

static inline uint32_t spill_lanes(const struct spill *spill, uint64_t word) {
    return turn_lanes(spill->turned_lanes, word >> spill->grain);
}

struct spill *spill_retain(struct spill *list);
void spill_release(struct spill *list);

// `added` has the fields before `older`.
struct spill *spill_add(struct spill *list, struct spill added);
struct spill *spill_without_newest(struct spill *list);
struct spill *spill_without_kinds(struct spill *list, kind_set kinds);
// Drops what the test picks, which must not depend on the word, and each thread's older accesses of
// a kind. The same list is assumed to give the same result while `pruner` stays the same.
struct spill *spill_prune(struct spill *list, record pruner,
                          bool (*is_obsolete)(const struct spill *spill, const void *context),
                          const void *context);

// Whether, since the last call, some access was left out because the lists had reached this size.
enum { MAX_SPILLS = 8000000 };
bool spills_overflowed(void);

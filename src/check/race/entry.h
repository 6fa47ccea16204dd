// entry.h: a warp's access, written down so that it can go into the cells later, or never.
#pragma once

#include "check/race/visit.h"

enum entry_form { ENTRY_CONTIGUOUS, ENTRY_UNIFORM, ENTRY_SCATTERED };

enum { START_BITS = 64 - TIME_BITS - 1 };

// Which records a full cell gives up depends on which of them precede the access. An entry must
// tell that too, or a read that races could make way for one that a barrier has since settled.
struct entry {
    record own; // for lane 0
    uint64_t start : START_BITS, barrier_time : TIME_BITS, has_just_met : 1;
    uint32_t lanes;
    uint16_t site;
    uint8_t size, form;
    uint32_t offsets[]; // of the lanes that take part, if they are scattered
};

enum { LARGEST_ENTRY = sizeof(struct entry) + WARP_SIZE * sizeof(uint32_t) };

// Not if fences, named barriers or meetings of part of a warp have a say in what precedes it.
bool entry_can_hold(const struct visit *visit);
// Both return the entry's size in bytes.
size_t entry_write(struct entry *entry, const struct visit *visit);
size_t entry_read(const struct entry *entry, struct access *access);
// The same for any order of the entries, and any threads.
uint64_t entries_hash(const uint8_t *bytes, size_t size);

// Adds a run of entries to the cells, without checking them. `like` has the cells, and says which
// records are forgotten or ordered.
void entries_replay(const uint8_t *bytes, size_t size, struct visit like);

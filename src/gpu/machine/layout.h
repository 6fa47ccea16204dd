// layout.h: the data that patches share with the host.
#pragma once

#include <stdint.h>

enum { PATCH_OBJECTS = 16, PATCH_RECORDS = 256 };

// The first suspect access of an instruction to a page.
struct patch_record {
    uint64_t address;
    uint32_t size, alignment, flags;
    uint32_t thread[3], block[3];
    uint32_t slot; // of its count
    uint32_t is_ready;
};

enum { PATCH_READS = 1, PATCH_WRITES = 2, PATCH_PREFETCHES = 8 };

// A sample of an object's words, which stands for its footprint: its first, its last, and one in
// each part. Which word that is depends on the address alone, and it is one of those that smaller
// parts would have, so that objects of different sizes have probes in common.
enum { PROBED_PARTS = 256, PROBES = PROBED_PARTS + 3, PROBED_KINDS = 3 };

// A word is a probe if this has zeros for all its bits within the part.
#define SCRAMBLED(word) ((uint32_t)((word) ^ (word) >> 5 ^ (word) >> 11 ^ (word) >> 18))

// The logarithm of the words in a part.
static inline uint32_t probe_shift(uint64_t size) {
    uint32_t shift = 0;
    while (size / 4 >> shift >= PROBED_PARTS)
        shift++;
    return shift;
}

// 0 if the object has no such probe. They are in order.
static inline uint64_t probe_address(uint64_t base, uint64_t size, uint32_t probe) {
    if (!probe || probe == PROBES - 1)
        return probe ? base + size - 1 : base;
    uint32_t shift = probe_shift(size);
    uint64_t word = ((base / 4 >> shift) + probe - 1) << shift;
    while (shift--)
        word |= (uint64_t)(SCRAMBLED(word) >> shift & 1) << shift;
    return 4 * word - base < size ? 4 * word : 0;
}

// A read and a write of one byte of shared memory, by two warps with no barrier between.
struct shared_race {
    uint32_t is_found;
    uint32_t has_other_order; // the kernel has atomics or barriers that are not followed
    uint32_t offset, is_write;
    uint32_t thread[3], block[3];
};

// Each of the first blocks has a word for each thread, which counts its barriers, and then one for
// each byte of its shared memory.
struct shared_cells {
    uint64_t address;
    uint32_t blocks, threads, bytes;
    uint32_t is_reported, is_given_up; // so that the host's memory is written once
};

// In host memory, which outlives a context that dies.
struct patch_report {
    uint32_t has_run, has_records, is_full;
    struct patch_record records[PATCH_RECORDS]; // in the order in which they were made
    struct shared_race race;
    uint8_t is_hit[PATCH_OBJECTS][PROBED_KINDS][PROBES];
};

struct patch_settings {
    uint64_t table, report;
    uint32_t object_count;
    uint32_t read_granule; // a read is harmless if it starts within such a granule of an object
    uint32_t takes_probes;
    struct shared_cells shared;
    struct patch_object {
        uint64_t base, size, room;
        uint32_t probe_shift;
        uint32_t hits[PROBED_KINDS][PROBES / 32 + 1]; // so that the host's memory is written once
    } objects[PATCH_OBJECTS]; // that the arguments point into, which are tried before the table
};

struct patch_data {
    struct patch_settings settings;
    // These start as zero.
    unsigned long long keys[PATCH_RECORDS], counts[PATCH_RECORDS];
    uint32_t record_count;
};

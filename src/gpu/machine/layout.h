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

// In host memory, which outlives a context that dies.
struct patch_report {
    uint32_t has_run, has_records, is_full;
    struct patch_record records[PATCH_RECORDS]; // in the order in which they were made
};

struct patch_settings {
    uint64_t table, report;
    uint32_t object_count;
    uint32_t read_granule; // a read is harmless if it starts within such a granule of an object
    struct patch_object {
        uint64_t base, size, room;
    } objects[PATCH_OBJECTS]; // that the arguments point into, which are tried before the table
};

struct patch_data {
    struct patch_settings settings;
    // These start as zero.
    unsigned long long keys[PATCH_RECORDS], counts[PATCH_RECORDS];
    uint32_t record_count;
};

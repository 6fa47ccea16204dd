// layout.h: the data that instrumented code shares with the host. The .ptx files use
// these offsets too.
#pragma once

#include <stdint.h>

// What a pointer may reach. All zero if it points at nothing known.
struct bounds {
    uint64_t base, end;
    // The pointer certainly came from this object. If not, any live object will do: a pointer
    // into the middle of one may be another's, shifted so that indices need not start at zero.
    uint64_t is_strict;
};

enum { MAX_EXTRA_WORDS = 384 };

// A checked kernel's extra parameter.
struct launch_extra {
    uint64_t table; // the address of a bounds_table, or of a word that holds that address
    uint64_t tag;
    uint64_t suspects;               // the address of a `struct suspects`, or 0
    uint64_t cells;                  // of a `struct cell_map`, for a stand-in that keeps cells
    uint64_t words[MAX_EXTRA_WORDS]; // as many as its roots and limits need
};

// A tag holds the launch's number, the path of calls to the current function, and a site in it.
enum {
    TAG_SITE_BITS = 20,
    TAG_LAUNCH_SHIFT = 2 * TAG_SITE_BITS,
};
enum { MAX_SITES = 1 << TAG_SITE_BITS, MAX_PATHS = MAX_SITES };

enum { TABLE_HINTS = 8192, HINT_SHIFT = 9, HINT_PAGE_SHIFT = 21, HINT_PAGE_FACTOR = 37 };

struct table_entry {
    uint64_t base;
    uint64_t end; // with the flags below
};

// The live objects, as they were when some launch was made. Never changed once uploaded.
struct bounds_table {
    uint32_t count;
    uint32_t new_allocations; // the count that `struct new_allocations` had
    uint64_t older;           // a table that answers for the addresses outside these entries, or 0
    uint16_t hints[TABLE_HINTS];  // by table_hint of an address: an entry that may hold it
    struct table_entry entries[]; // by address, after one that is all zero
};
// Each makes the end negative, which sends a look-up from the hints to __wc_find.
#define ENTRY_FLAGS (UINT64_C(7) << 61)
#define ENTRY_HAS_NEIGHBOUR (UINT64_C(4) << 61) // another object ends at `base`
#define ENTRY_IS_OPEN (UINT64_C(6) << 61)       // a pointer to its start is not strict
#define ENTRY_IS_GAP (UINT64_C(5) << 61)        // it only hides what older tables have there

enum { MAX_NEW_ALLOCATIONS = 1024 };

// The latest allocations, in host memory. A kernel that is running may be handed one of them.
struct new_allocations {
    uint64_t count, unused;
    struct table_entry entries[MAX_NEW_ALLOCATIONS]; // a ring
};

static inline uint32_t table_hint(uint64_t address) {
    uint32_t step = (uint32_t)(address >> HINT_SHIFT);
    return (step + (step >> (HINT_PAGE_SHIFT - HINT_SHIFT)) * HINT_PAGE_FACTOR) % TABLE_HINTS;
}

// In a cluster, the bits above these say which block a shared address belongs to.
enum { SHARED_OFFSET_MASK = 0xffffff };

enum record_flag {
    RECORD_STRICT = 1 << 0,
    RECORD_SHARED = 1 << 1, // the bounds are in this space
    RECORD_LOCAL = 1 << 2,
    RECORD_HEAP = 1 << 3, // a block of the device heap
};

// The first fault at a site. It is in host memory, which outlives a context that dies.
struct fault_record {
    uint64_t address, base, end, tag;
    uint32_t flags, size;
    uint16_t thread[3], unused;
    uint32_t block[3];
    uint32_t is_ready;
};

// The words of a checked module's constant array. The addresses of its symbols follow.
enum setting {
    SETTING_COUNTS,  // a word for each site
    SETTING_RECORDS, // a fault_record for each site
    SETTING_SIGNAL,  // a word that is set after any record is written
    SETTING_HEAP,
    SETTING_SHARED_SLACK, // shared memory that %total_smem_size leaves out
    SETTING_NEW_ALLOCATIONS,
    SETTING_COUNT,
};

enum { HEAP_QUARANTINE = 256 };

struct heap_state {
    uint64_t low_inverted, high; // around every block so far; the first is kept inverted
    uint64_t frees;
    int64_t room; // what is left of the heap that the program asked for
    uint64_t quarantine[HEAP_QUARANTINE];
};

enum { SUSPECT_SLOTS = 252 };

// The blocks of a launch in which the filter has seen something, each as its number plus one.
struct suspects {
    uint64_t flag;         // the address of a word in host memory, which is set with the first
    uint32_t involve_more; // they may not be enough to show it
    uint32_t unused;
    uint32_t blocks[SUSPECT_SLOTS];
};

// A cell of eight bytes says who has used one granule of memory; see filter/cells.ptx.
enum { CELL_BYTES = 8, MAX_CELL_OBJECTS = 16, MAX_FILTERED_BLOCKS = (1 << 23) - 1 };
enum { BARRIER_BYTES = 16 }; // before each block's cells

struct cell_map {
    uint64_t shared_cells; // of the first slot, which blocks take in turn
    uint32_t slot_count, slot_bytes;
    uint32_t shared_blocks; // so many of the first blocks have cells for their shared memory
    // A shared address has a part, above bit 19, and an offset. Hardware has only one part.
    uint32_t offset_mask, part_bytes, object_count;
    uint64_t sources; // whose pointers may lead into the objects
    uint64_t unused;
    struct cell_object {
        uint64_t base, size;
        uint64_t origin; // where the cell of address 0 would be
        uint64_t unused;
    } objects[MAX_CELL_OBJECTS];
};

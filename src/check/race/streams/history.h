// history.h: who has used a global object, as far as later work could race with them.
#pragma once

#include "base/spinlock.h"
#include "check/checks.h"
#include "check/race/log/global_log.h"

// A launch whose accesses are in the cells.
struct past_launch {
    struct work work;
    struct launch_summary summary;
    uint32_t first_block;
    bool is_live; // running or parked
    uint8_t device;
    uint8_t cluster[3];
};

// Numbers the launch's blocks. Returns NULL if there are too many.
const struct past_launch *launches_add(const struct launch *launch, const struct work *work);
// Valid until the next launch is added.
struct past_launch *launch_of_block(uint32_t block);
uint32_t blocks_numbered_below(void);
// The narrowest scope that has two different blocks.
enum scope scope_of_blocks(uint32_t a, uint32_t b);
// The launch that is this work, if it is pending.
const struct past_launch *launch_of_work(uint64_t serial);
// The host has waited for every block numbered below the first; the current work comes after every
// one below the second.
uint32_t blocks_retired_below(void);
uint32_t blocks_ordered_below(void);
// Grows when the numbers run out and start again.
uint64_t blocks_generation(void);

// A signal is a write that others are meant to watch for.
enum use_kind { USE_READ, USE_WRITE, USE_ALLOCATION, USE_FREE, USE_SIGNAL };

// `count` runs of `size` bytes, `stride` apart, that work other than a launch has used.
struct use {
    struct work work;
    enum use_kind kind;
    uint64_t offset, size, stride, count;
};

// A copy or fill this small is how the host sets or reads a flag that a kernel polls.
static inline bool use_is_flag_sized(const struct use *use) {
    return use->kind == USE_SIGNAL || (use->kind <= USE_WRITE && use->size * use->count <= 16);
}

struct history {
    struct spinlock lock;
    struct cells cells; // made when first needed
    struct global_log global_log;
    VEC(struct use) uses; // oldest first

    // About the latest launch to touch the object.
    _Atomic uint64_t run;             // counts starts and resumptions
    uint32_t last_block, last_writer; // the first blocks of the latest to touch it, and to write it
    bool has_concurrent_uses;
    uint32_t devices; // a bit for it, and for each whose launches it may not follow

    uint8_t stripe_shift;
    atomic_bool has_publications; // which are kept by stripe, so the stripes must stay as they are

    struct watch *_Atomic watch;
    struct object *whole_pages; // of a registered range
    _Atomic uint32_t *_Atomic undo_table;
    _Atomic uint64_t last_reader; // a launch, as undo.c counts them
};

struct history *history_require(struct object *object);
void history_drop(struct object *object);
void history_add_use(struct history *history, struct use use);
// The first byte of the range that the use covers, or UINT64_MAX.
uint64_t use_overlap(const struct use *use, uint64_t offset, uint64_t size);

// An access by a kernel, as found in the cells.
struct past_access {
    record record;
    uint16_t site;
    uint64_t offset;
};

// Finds a kernel's access to the span that conflicts with a plain read or write, and whose launch
// passes the filter.
bool history_find_access(struct span span, bool is_write, bool (*is_unordered)(const struct work *),
                         struct past_access *found);

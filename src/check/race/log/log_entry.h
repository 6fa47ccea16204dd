// log_entry.h: a warp's access, written down so that it can go into the cells later, or never.
#pragma once

#include "check/race/order/order.h"
#include "check/race/shadow/visit.h"

enum entry_form {
    ENTRY_CONTIGUOUS,
    ENTRY_UNIFORM, // or by one lane
    ENTRY_IN_ROWS,
    ENTRY_BY_LANE,
    ENTRY_PACKED,
    ENTRY_SHIFTED, // like the last whole entry, but further on, as in a loop or a stencil
};

struct entry {
    union {
        uint32_t lanes;
        int32_t shift;
    };
    uint16_t site;
    uint8_t size, form; // a shifted entry ends here
    record own;         // for lane 0
    uint64_t place;     // the start, and the time of the last barrier
    // Of every lane; or packed, of those that take part; or of each row's first, and then the step.
    uint32_t offsets[];
};

enum { START_SHIFT = TIME_BITS, MOST_LANES_PACKED = 20 };
enum { SHIFTED_ENTRY_SIZE = offsetof(struct entry, own) };
enum { LARGEST_ENTRY = sizeof(struct entry) + WARP_SIZE * sizeof(uint32_t) };

// Rows of evenly spaced lanes cover strides, and blocks that are 8 or 16 threads wide.
enum { ROW_LANES = 8, ROWS = WARP_SIZE / ROW_LANES };
enum { ENTRY_IN_ROWS_SIZE = sizeof(struct entry) + (ROWS + 2) * sizeof(uint32_t) };

// Who makes an access, and when.
struct stamp {
    record own;    // for lane 0; 0 if no entry can hold the access
    uint32_t past; // the low bits of an entry's `place`
    uint16_t site;
};

// Entries hold plain accesses but for writes under a lock, volatile shared ones and tallies.
INLINE struct stamp stamp_for(const struct access *access, enum access_kind kind,
                              const struct site *site) {
    const struct warp *warp = access->warp;
    struct block_order *order = warp->block->order;
    bool fits = (kind == KIND_WRITE && !order->holding_warps) || kind <= KIND_ASYNC_READ ||
                access_is_tally(access, kind) ||
                (kind == KIND_VOLATILE_WRITE && object_is_shared(access->object) &&
                 !order_has_publications(access));
    return (struct stamp){
        fits && !(access->object->size >> (64 - START_SHIFT)) ? order_record(access, kind) : 0,
        order->barrier_time, (uint16_t)MIN(site->id, UNKNOWN_SITE)};
}

static inline size_t packed_entry_size(uint32_t lanes) {
    return sizeof(struct entry) + (count_lanes(lanes) + 1) / 2 * sizeof(uint64_t);
}

static inline bool are_in_rows(const uint32_t offsets[WARP_SIZE]) {
    uint32_t step = offsets[1] - offsets[0], strays = 0;
    if (offsets[ROW_LANES - 1] != offsets[0] + (ROW_LANES - 1) * step)
        return false;
    for (const uint32_t *row = offsets; row < offsets + WARP_SIZE; row += ROW_LANES)
        for (uint32_t i = 0; i < ROW_LANES; i++)
            strays |= row[i] - row[0] - i * step;
    return !strays;
}

// Writes down some lanes of an access, or all if it is contiguous or uniform. Returns the entry's
// size in bytes.
INLINE size_t entry_write(struct entry *entry, const struct access *access, uint32_t lanes,
                          struct stamp stamp) {
    const uint32_t *offsets = access->offsets;
    bool is_brief = access->is_contiguous | access->is_uniform | !(lanes & (lanes - 1));
    entry->own = stamp.own;
    entry->place =
        (access->start + (is_brief ? offsets[first_lane(lanes)] : 0)) << START_SHIFT | stamp.past;
    entry->lanes = lanes;
    entry->site = stamp.site;
    entry->size = access->size;
    if (is_brief) {
        entry->form = access->is_contiguous ? ENTRY_CONTIGUOUS : ENTRY_UNIFORM;
        return sizeof *entry;
    }
    if (access->is_in_halves || (access->lanes == ALL_LANES && are_in_rows(offsets))) {
        entry->form = ENTRY_IN_ROWS;
        for (unsigned row = 0; row < ROWS; row++)
            entry->offsets[row] = offsets[row * ROW_LANES];
        entry->offsets[ROWS] = offsets[1] - offsets[0];
        return ENTRY_IN_ROWS_SIZE;
    }
    if (lanes == ALL_LANES || count_lanes(lanes) > MOST_LANES_PACKED) {
        entry->form = ENTRY_BY_LANE;
        memcpy(entry->offsets, offsets, sizeof access->offsets);
        return LARGEST_ENTRY;
    }
    entry->form = ENTRY_PACKED;
    uint32_t *next = entry->offsets;
    EACH_BIT(lane, lanes)
        *next++ = offsets[lane];
    return packed_entry_size(lanes);
}

static inline bool are_shifted(const uint32_t *offsets, const uint32_t *model, unsigned count) {
    uint32_t shift = offsets[0] - model[0], strays = 0;
    if (offsets[count - 1] - model[count - 1] != shift)
        return false;
    for (unsigned i = 0; i < count; i++)
        strays |= offsets[i] - model[i] - shift;
    return !strays;
}

// Makes a whole entry a shifted one, if that says as much after `model`.
INLINE bool entry_shorten(struct entry *entry, const struct entry *model) {
    if (entry->own != model->own || entry->lanes != model->lanes || entry->size != model->size ||
        entry->form != model->form || (entry->place ^ model->place) << (64 - START_SHIFT))
        return false;
    int64_t shift = (int64_t)((entry->place >> START_SHIFT) - (model->place >> START_SHIFT));
    if (entry->form != ENTRY_CONTIGUOUS && entry->form != ENTRY_UNIFORM) {
        const uint32_t *new = entry->offsets, *old = model->offsets;
        if (shift || !(entry->form == ENTRY_IN_ROWS
                           ? new[ROWS] == old[ROWS] && are_shifted(new, old, ROWS)
                           : are_shifted(new, old,
                                         entry->form == ENTRY_PACKED ? count_lanes(entry->lanes)
                                                                     : WARP_SIZE)))
            return false;
        shift = (int32_t)(new[0] - old[0]);
    }
    if (shift != (int32_t)shift)
        return false;
    entry->shift = (int32_t)shift;
    entry->form = ENTRY_SHIFTED;
    return true;
}

// Gives the reads among a run of entries their claims, which writes must not have taken yet.
// Threads are counted from `first_block`, with `block_threads` to each.
void entries_claim_reads(const uint8_t *bytes, size_t size, struct ownership *ownership,
                         uint32_t first_block, uint32_t block_threads);

// Adds a run of entries to the cells, without checking them. `like` has the cells, and says which
// records are forgotten or ordered.
void entries_replay(const uint8_t *bytes, size_t size, struct visit like);

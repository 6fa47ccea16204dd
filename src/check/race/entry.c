#include "check/race/entry.h"

#include "check/race/order.h"

static size_t scattered_size(uint32_t lanes) {
    return sizeof(struct entry) + (count_lanes(lanes) + 1) / 2 * sizeof(uint64_t);
}

static const struct warp_order *warp_order_of(const struct visit *visit) {
    const struct warp *warp = visit->access->warp;
    return &warp->block->order->warps[warp->index];
}

static uint32_t last_meeting(const struct visit *visit) {
    return warp_order_of(visit)
        ->all_met[kind_writes(record_kind(visit->own)) ? ORDERS_ALL : ORDERS_READS];
}

bool entry_can_hold(const struct visit *visit) {
    const struct access *access = visit->access;
    const struct warp_order *w = warp_order_of(visit);
    if (access->object->size >> START_BITS)
        return false;
    // A plain write is only noted if it replaces every record.
    if (record_kind(visit->own) == KIND_WRITE)
        return true;
    // What a whole block knows of its shared memory is older than its last barrier.
    bool has_clocks =
        w->has_knowledge || w->has_published ||
        (access->warp->block->order->common.known && object_is_global(access->object));
    uint32_t met = last_meeting(visit);
    return !has_clocks && !w->has_pairs &&
           (met == w->time || met <= record_time(visit->last_barrier));
}

size_t entry_write(struct entry *entry, const struct visit *visit) {
    const struct access *access = visit->access;
    const uint32_t *offsets = access->offsets;
    *entry = (struct entry){
        .own = visit->own,
        .start = access->start,
        .barrier_time = record_time(visit->last_barrier),
        .has_just_met = last_meeting(visit) == record_time(visit->own),
        .lanes = access->lanes,
        .site = visit->site,
        .size = access->size,
        .form = ENTRY_SCATTERED,
    };
    if (access->lanes != ALL_LANES) {
        uint32_t *next = entry->offsets;
        EACH_BIT(lane, access->lanes)
            *next++ = offsets[lane];
        return sizeof *entry + round_up((size_t)(next - entry->offsets), 2) * sizeof *next;
    }
    if (access->is_contiguous || access_is_uniform(access)) {
        entry->form = access->is_contiguous ? ENTRY_CONTIGUOUS : ENTRY_UNIFORM;
        entry->start += offsets[0];
        return sizeof *entry;
    }
    memcpy(entry->offsets, offsets, sizeof access->offsets);
    return LARGEST_ENTRY;
}

size_t entry_read(const struct entry *entry, struct access *access) {
    access->start = entry->start;
    access->lanes = entry->lanes;
    access->size = entry->size;
    access->is_contiguous = entry->form == ENTRY_CONTIGUOUS;
    if (entry->form != ENTRY_SCATTERED) {
        EACH_LANE(lane)
            access->offsets[lane] = lane * (access->is_contiguous ? entry->size : 0U);
        return sizeof *entry;
    }
    const uint32_t *next = entry->offsets;
    EACH_BIT(lane, entry->lanes)
        access->offsets[lane] = *next++;
    return scattered_size(entry->lanes);
}

uint64_t entries_hash(const uint8_t *bytes, size_t size) {
    uint64_t sum = 0;
    for (size_t at = 0, length; at < size; at += length) {
        const struct entry *entry = (const struct entry *)(bytes + at);
        bool is_scattered = entry->form == ENTRY_SCATTERED;
        uint64_t facts[] = {entry->start, (uint64_t)entry->lanes << 32 | entry->size << 16 |
                                              entry->form << 8 | record_kind(entry->own)};
        length = is_scattered ? scattered_size(entry->lanes) : sizeof *entry;
        sum += hash_bytes(hash_bytes(0, facts, sizeof facts), entry->offsets,
                          is_scattered ? count_lanes(entry->lanes) * sizeof *entry->offsets : 0);
    }
    return sum;
}

void entries_replay(const uint8_t *bytes, size_t size, struct visit like) {
    struct access access = {0};
    like.access = &access;
    like.others_unknown = true;
    like.has_published = false;
    for (size_t at = 0; at < size;) {
        const struct entry *entry = (const struct entry *)(bytes + at);
        at += entry_read(entry, &access);
        like.own = entry->own;
        like.site = entry->site;
        like.block_start = record_create(record_block(entry->own), 0, 0, 0);
        like.last_barrier = record_create(record_block(entry->own), entry->barrier_time, 0, 0);
        like.has_just_met = entry->has_just_met;
        visit_unchecked(&like);
    }
}

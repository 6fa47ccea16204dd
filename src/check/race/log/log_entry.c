#include "check/race/log/log_entry.h"

// Fills in where the access was. Returns the entry's size in bytes.
static size_t read_whole(const struct entry *entry, struct access *access) {
    access->start = entry->place >> START_SHIFT;
    access->lanes = entry->lanes;
    access->size = entry->size;
    access->is_contiguous = entry->form == ENTRY_CONTIGUOUS;
    access->is_uniform = entry->form == ENTRY_UNIFORM && entry->lanes == ALL_LANES;
    access->is_in_halves = false;
    if (entry->form == ENTRY_BY_LANE) {
        memcpy(access->offsets, entry->offsets, sizeof access->offsets);
        return LARGEST_ENTRY;
    }
    if (entry->form == ENTRY_IN_ROWS) {
        EACH_LANE(lane)
            access->offsets[lane] =
                entry->offsets[lane / ROW_LANES] + lane % ROW_LANES * entry->offsets[ROWS];
        access->is_in_halves =
            access->offsets[ROW_LANES] - access->offsets[0] == ROW_LANES * entry->offsets[ROWS] &&
            access->offsets[HALF_WARP + ROW_LANES] - access->offsets[HALF_WARP] ==
                ROW_LANES * entry->offsets[ROWS];
        return ENTRY_IN_ROWS_SIZE;
    }
    if (entry->form == ENTRY_PACKED) {
        const uint32_t *next = entry->offsets;
        EACH_BIT(lane, entry->lanes)
            access->offsets[lane] = *next++;
        return packed_entry_size(entry->lanes);
    }
    uint32_t step = access->is_contiguous ? entry->size : 0;
    EACH_LANE(lane)
        access->offsets[lane] = lane * step;
    return sizeof *entry;
}

// Likewise for any entry. Leaves *model at the whole entry that says the rest.
static size_t read_next(const struct entry *entry, const struct entry **model,
                        struct access *access) {
    if (entry->form != ENTRY_SHIFTED)
        return read_whole(*model = entry, access);
    assert(*model);
    read_whole(*model, access);
    if ((*model)->form == ENTRY_CONTIGUOUS || (*model)->form == ENTRY_UNIFORM)
        access->start += entry->shift;
    else
        EACH_LANE(lane)
            access->offsets[lane] += entry->shift;
    return SHIFTED_ENTRY_SIZE;
}

void entries_claim_reads(const uint8_t *bytes, size_t size, struct ownership *ownership,
                         uint32_t first_block, uint32_t block_threads) {
    struct access access = {0};
    const struct entry *model = NULL;
    for (size_t at = 0; at < size;) {
        at += read_next((const struct entry *)(bytes + at), &model, &access);
        record own = model->own;
        if (!kind_writes(record_kind(own)))
            ownership_take(ownership, &access,
                           (record_block(own) - first_block) * block_threads + record_thread(own),
                           record_is_async(own) ? CLAIM_COMMON_READ : CLAIM_READ, false);
    }
}

void entries_replay(const uint8_t *bytes, size_t size, struct visit like) {
    struct access access = {0};
    const struct entry *model = NULL;
    like.access = &access;
    like.others_unknown = true;
    like.is_guarded = false;
    like.met[0] = like.met[1] = 0;
    for (size_t at = 0; at < size;) {
        const struct entry *entry = (const struct entry *)(bytes + at);
        at += read_next(entry, &model, &access);
        like.own = model->own;
        like.site = entry->site;
        like.block_start = record_create(record_block(model->own), 0, 0, 0);
        like.last_barrier = record_create(record_block(model->own), model->place & LAST_TIME, 0, 0);
        visit_unchecked(&like);
    }
}

#include "check/race/log/read_filter.h"

// Any other mark is a hash of the one block that has been noted.
enum { NONE = 0, ENOUGH = UINT8_MAX };

struct read_filter *read_filter_create(uint64_t bytes, uint8_t size) {
    size = (uint8_t)(size & -size);
    struct read_filter *read_filter = dense_alloc(sizeof *read_filter + bytes / size);
    read_filter->count = bytes / size;
    read_filter->size = size;
    return read_filter;
}

void read_filter_destroy(struct read_filter *read_filter) {
    if (read_filter)
        sparse_free(read_filter, sizeof *read_filter + read_filter->count);
}

__attribute__((no_sanitize("thread"))) uint32_t
read_filter_wanted(struct read_filter *read_filter, const struct access *access, uint32_t block) {
    if (access->size != read_filter->size || access->start % access->size ||
        (access->effects & EFFECT_CONSUMED))
        return access->lanes;
    unsigned shift = (unsigned)__builtin_ctz(access->size);
    const uint32_t *offsets = access->offsets;
    uint8_t *marks = read_filter->marks + (access->start >> shift), all = ENOUGH;
    if (access->is_uniform)
        all = marks[offsets[0] >> shift];
    else if (access->is_contiguous)
        EACH_LANE(lane)
            all &= (marks + (offsets[0] >> shift))[lane];
    else if (access->lanes == ALL_LANES)
#pragma GCC unroll 32
        EACH_LANE(lane)
            all &= marks[offsets[lane] >> shift];
    else
        EACH_BIT(lane, access->lanes)
            all &= marks[offsets[lane] >> shift];
    if (all == ENOUGH)
        return 0;
    uint8_t own = (uint8_t)(1 + block % (ENOUGH - 1));
    uint32_t wanted = 0;
    EACH_BIT(lane, access->is_uniform ? 1 : access->lanes) {
        uint8_t *mark = &marks[offsets[lane] >> shift];
        wanted |= (uint32_t)(*mark != ENOUGH) << lane;
        if (*mark != ENOUGH && *mark != own)
            *mark = *mark == NONE ? own : ENOUGH;
    }
    return access->is_uniform || access->is_contiguous ? ALL_LANES : wanted;
}

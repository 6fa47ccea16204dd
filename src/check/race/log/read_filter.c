#include "check/race/log/read_filter.h"

// Any other mark is a hash of the one block that has been noted.
enum { NONE = 0, ENOUGH = UINT8_MAX };

struct witnesses *witnesses_create(uint64_t bytes, uint8_t size) {
    size = (uint8_t)(size & -size);
    struct witnesses *witnesses = dense_alloc(sizeof *witnesses + bytes / size);
    witnesses->count = bytes / size;
    witnesses->size = size;
    return witnesses;
}

void witnesses_destroy(struct witnesses *witnesses) {
    if (witnesses)
        sparse_free(witnesses, sizeof *witnesses + witnesses->count);
}

__attribute__((no_sanitize("thread"))) uint32_t
witnesses_wanted(struct witnesses *witnesses, const struct access *access, uint32_t block) {
    if (access->size != witnesses->size || access->start % access->size ||
        (access->effects & EFFECT_CONSUMED))
        return access->lanes;
    unsigned shift = (unsigned)__builtin_ctz(access->size);
    const uint32_t *offsets = access->offsets;
    uint8_t *marks = witnesses->marks + (access->start >> shift), all = ENOUGH;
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

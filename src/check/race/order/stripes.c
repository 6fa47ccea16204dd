#include "check/race/order/stripes.h"

// A large object's stripes are wider, so that a worker mostly takes the lock that it had last. But
// workers all want the same few flags at once.
enum { NARROWEST = 512, WIDEST = 16 << 10, OF_FLAGS = 32 };

static struct { _Alignas(64) struct spinlock lock; } stripes[STRIPE_COUNT];

void stripes_lay_out(struct object *object, bool is_access_strong) {
    uint64_t width =
        is_access_strong ? OF_FLAGS : MIN(object->size / STRIPE_COUNT, WIDEST) | NARROWEST;
    if (!object->history->has_publications)
        object->history->stripe_shift = (uint8_t)(63 - __builtin_clzll(width));
}

// In ascending order, so that workers cannot deadlock.
INLINE void for_stripes(const struct access *access, void (*action)(struct spinlock *)) {
    uint32_t set[STRIPE_COUNT / 32] = {0};
    unsigned shift = access->object->history->stripe_shift;
    uint64_t size = access->size * (access->is_contiguous ? WARP_SIZE : 1UL);
    EACH_BIT(lane, access->is_contiguous ? 1 : access->lanes) {
        uint64_t start = access->start + access->offsets[lane];
        for (uint64_t at = start >> shift; at <= (start + size - 1) >> shift; at++) {
            unsigned stripe = stripe_of(access->object, at << shift);
            set[stripe / 32] |= UINT32_C(1) << stripe % 32;
        }
    }
    for (size_t i = 0; i < COUNT_OF(set); i++)
        EACH_BIT(bit, set[i])
            action(&stripes[32 * i + bit].lock);
}

void stripes_take(const struct access *access) {
    for_stripes(access, spinlock_take);
}

void stripes_release(const struct access *access) {
    for_stripes(access, spinlock_release);
}

// stripes.h: global memory is locked in stripes, so that an access and its records change together.
#pragma once

#include "check/race/streams/history.h"

enum { STRIPE_COUNT = 256 };

// Call before a run's first access to the object.
void stripes_lay_out(struct object *object, bool is_access_strong);

static inline unsigned stripe_of(const struct object *object, uint64_t offset) {
    uint64_t stripe = offset >> object->history->stripe_shift;
    return (unsigned)((object->base * 0x9e3779b97f4a7c15 >> 56) + stripe) % STRIPE_COUNT;
}

void stripes_take(const struct access *access);
void stripes_release(const struct access *access);

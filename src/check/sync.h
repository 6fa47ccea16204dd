// sync.h: barriers that do not match, masks that omit their caller, and deadlock.
#pragma once

#include "check/finding_builder.h"
#include "cpu/events.h"

extern const struct observer sync_observer;
// A deadlock ends its launch, so it is reported even when the sync check is off.
extern const struct observer deadlock_observer;

// Adds a site for each place where a resting block has threads, and one for its launch.
void sync_add_whereabouts(struct finding_builder *builder, const struct block *block);

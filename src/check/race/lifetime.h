// lifetime.h: a block's shared memory lasts from its start to its exit. So its peers' accesses must
// be ordered after the one and before the other, and it must wait for its own bulk copies.
#pragma once

#include "cpu/events.h"

// For an access to shared memory in the flat layout.
void lifetime_note_access(const struct access *access, const struct site *site);
// Call before the block's clocks are cleared.
void lifetime_end_block(struct block *block);

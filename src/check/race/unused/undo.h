// undo.h: what global memory held before the current launch, so that it can be run again.
//
// A page is saved as it is first written, but only once the launch has read its object. Any later
// read of an earlier write follows it or races with it, so the old value decides nothing.
// Workers may save concurrently.
#pragma once

#include "cpu/events.h"

// Forgets the previous launch. Nothing is kept unless it is wanted.
void undo_begin(bool is_wanted);
void undo_give_up(void);

// Of a global object. Reads after its first may be left out.
void undo_before_access(const struct access *access);

bool undo_is_complete(void);

// The page that starts at this offset, as it was.
const uint8_t *undo_page(const struct object *object, uint64_t offset);

void undo_drop(struct object *object);

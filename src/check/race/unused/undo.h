// undo.h: what global memory held when the current launch began, so that it can be run again.
// Pages are saved as they are first written, up to a limit. Workers may save concurrently.
#pragma once

#include "cpu/events.h"

// Forgets the previous launch. Nothing is kept unless it is wanted.
void undo_begin(bool is_wanted);
void undo_give_up(void);

// The object must have a history.
void undo_before_write(const struct access *access);

bool undo_is_complete(void);

// The page that starts at this offset, as it was.
const uint8_t *undo_page(const struct object *object, uint64_t offset);

void undo_drop(struct object *object);

// writes.h: what the program's work may have written. Tell it before the work is submitted. Callers
// hold the engine's lock, except where noted.
#pragma once

#include "gpu/memory/allocations.h"

extern _Atomic uint64_t writes_clock; // grows with each write and allocation

void writes_note(struct range range);
void writes_note_anywhere(void); // needs no lock
// Whether work that we could not follow has been submitted since that time.
bool writes_were_unseen_since(uint64_t time);
// False if the range's allocation may have been written since, by the host or anything else.
bool writes_spared(struct range range, uint64_t time);

// What is certain to be unwritten. pattern.h shows more.
void writes_note_unwritten(struct range range);
bool allocation_has_unwritten(const struct gpu_allocation *allocation);
void writes_forget_unwritten(void);

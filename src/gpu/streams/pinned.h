// pinned.h: catches host code that touches pinned memory while a copy that it has not waited for
// uses that. Only pages that the copy covers wholly are protected, so no correct access can fault.
// Callers hold the engine's lock.
#pragma once

#include "cuda/timeline.h"
#include "gpu/memory/copies.h"

void pinned_protect(const struct work *copy, struct transfer transfer);
// Opens the pages of the copies that the host has waited for, or of all.
void pinned_release(void);
void pinned_release_all(void);
// Returns whether the fault was due to this, and then opens the pages. The driver's own are no
// race.
bool pinned_fault(uint64_t address, bool is_write, bool is_in_driver);

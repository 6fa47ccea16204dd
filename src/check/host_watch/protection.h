// protection.h: gives each page the strongest watch that no correct program can notice. Private to
// this folder.
//
// A page is protected only against what is forbidden on every byte of it. If that leaves some of
// its bytes unprotected, it is a mixed page: a copy shows the host's writes afterwards, and a
// protection key shows the accesses of the threads that are being watched.
#pragma once

#include "check/host_watch/pending.h"

// Call before the page's uses change, or work writes it. Returns the offset of a byte that the host
// has written though it was in use, or else PAGE_BYTES.
size_t protection_outdate(struct host_page *page);

void protection_update(void);
// Opens a page until the next update.
void protection_lift(struct host_page *page);

// What the threads that are watched may spend on mixed pages; NULL if no page needs them.
int32_t *protection_allowance(void);

// Closes or opens the pages that have a key, on a machine without keys.
void protection_imitate_keys(bool are_closed);

// A signal may free the host at any moment, even for a system call. So no page is protected for
// work that one would release, and no copy from before one was seen is trusted. Takes over the
// moment.
void protection_expect_signals(struct moment released);
void protection_note_signal_seen(void);

// Whether the host has touched the page since the last call of the second. In doubt, it has.
bool page_was_touched(const struct host_page *page);
void page_forget_touch(const struct host_page *page);

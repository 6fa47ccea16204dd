// mirror.h: the device's memory as the CPU engine sees it during a hand-over, under the same
// addresses. The thread that hands over holds the engine's lock from begin to end.
#pragma once

#include "cpu/events.h"
#include "gpu/memory/allocations.h"

void mirror_install(void);

// A private copy, fetched piece by piece as it is touched. For a debugger, it is fetched at once
// and shown at its own addresses, and host-visible memory is used in place.
void mirror_begin(struct gpu_context *context, bool is_for_debugger);
void mirror_fetch(const struct access *access); // call before each; workers may do so at once
void mirror_fetch_part(struct object *object, uint64_t offset, uint64_t size);

// Where the device keeps what a range held earlier.
struct mirror_copy {
    struct range range;
    uint64_t address;
};
// Until the end, these are fetched in place of the ranges themselves. They are borrowed.
void mirror_prefer(const struct mirror_copy *copies, size_t count);

// Why the copy cannot be trusted, or NULL.
const char *mirror_problem(void);
// Copies what has changed to the device. Returns false on failure.
bool mirror_write_back(void);
void mirror_end(void);
// Until this is called, the race checker remembers what the launches on the mirror did.
void mirror_forget_accesses(void);

// resolver.h: says what a frame from a log is, or once for each module why that cannot be known.
#pragma once

#include "report/logs/frames.h"
#include "report/logs/modules.h"

// Set `modules` and `trusts_binaries`, and zero the rest.
struct resolver {
    struct log_modules modules;
    bool trusts_binaries;

    struct map readable_names;
    symbol_frames frames;
    bool may_follow_signal; // the frame before was in a system library
    struct text last_name;
    uint64_t last_address;
};

// Appends nothing if there is nothing to add. `program` is the one that gdb named, or NULL.
void resolver_describe(struct resolver *resolver, const struct log_frame *frame,
                       const char *program, struct text *out);
void resolver_deinit(struct resolver *resolver);

// What the files below share.
struct readable_name {
    const char *whole, *shortest;
};
const struct readable_name *readable_name(struct resolver *resolver, const char *name);

// placement.c: where in its binary a frame is.
enum placement {
    PLACE_FOUND,
    PLACE_UNKNOWN,     // the log does not say where the module was loaded
    PLACE_BEYOND_NAME, // nor can the name tell, since no place in that function fits
    PLACE_NOT_CODE,    // these three show that the binary is a different one
    PLACE_NO_CALL,
    PLACE_OTHER_NAME,
};
// Finds an address inside the instruction that was running.
enum placement place_frame(struct resolver *resolver, struct log_module *module,
                           const struct log_frame *frame, uint64_t *address);
// Whether the frame's name is that of a function that holds the address.
bool name_holds(struct resolver *resolver, struct log_module *module, const char *name,
                uint64_t address);

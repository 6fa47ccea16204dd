// fields.h: the order of a saved launch's fields, stated once for writing and for reading.
#pragma once

#include "launch_file/launch_file.h"

// A writer leaves each field as it is, and a reader fills it in.
struct field_coder {
    void (*number)(struct field_coder *coder, uint64_t *number);
    void (*bytes)(struct field_coder *coder, struct saved_bytes *bytes);
    // Returns the items.
    void *(*list)(struct field_coder *coder, void *items, size_t *count, size_t item_size);
};

void code_launch(struct field_coder *coder, struct saved_launch *launch);

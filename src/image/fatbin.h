// fatbin.h: the container in which nvcc puts one source file's code for several architectures.
#pragma once

#include "base/err.h"
#include "base/text.h"
#include "base/vec.h"

// The image's size cannot be known when only its address is given; its own headers then bound it.
#define IMAGE_SIZE_UNKNOWN (SIZE_MAX / 2)

enum fatbin_kind { FATBIN_PTX = 1, FATBIN_CUBIN = 2, FATBIN_LTO = 8 };

// Points into the fatbin.
struct fatbin_entry {
    enum fatbin_kind kind;
    unsigned architecture; // 80 for sm_80
    char variant;          // the 'a' of sm_90a or the 'f' of sm_100f; otherwise 0
    bool is_debug;         // built with -G
    // Not NUL-terminated, and often empty. The linker's output names every source, with a space
    // after each.
    const char *source;
    size_t source_length;
    uint64_t flags, compressed_size, full_size, payload_size;
    const uint8_t *payload;
};
typedef VEC(struct fatbin_entry) fatbin_entries;

// How host code refers to a fatbin.
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *parts; // if linked: the fatbins that went into it, then NULL
};
enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_PLAIN = 1, WRAPPER_LINKED = 2 };

bool is_fatbin(const void *image, size_t size);
const struct fatbin_wrapper *as_fatbin_wrapper(const void *image, size_t size); // or NULL

// With its header; 0 if it is cut short.
size_t fatbin_size(const void *fatbin, size_t limit);
struct err *fatbin_read(const void *fatbin, size_t size, fatbin_entries *entries);
// Decompresses into an empty text.
struct err *fatbin_unpack(const struct fatbin_entry *entry, struct text *content);

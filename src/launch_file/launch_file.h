// launch_file.h: a saved launch, and the file that holds it.
//
// A file is two lines of text, which give the version and say what it holds, and then one zstd
// frame with a checksum. In the frame, fields follow in the order of these structures. A number is
// a ULEB128, bytes follow their length and end in a NUL, and a list follows its count.
// Files come from other machines, so the reader trusts nothing, and what it accepts is sound as
// described here.
#pragma once

#include "base/arena.h"
#include "base/err.h"
#include "base/text.h"
#include "base/vec.h"

#define LAUNCH_FILE_TITLE "warpcheck saved launch, version "
#define LAUNCH_FILE_WARNING "This file holds a program's code and data.\n"
enum { LAUNCH_FILE_VERSION = 1 };

// Of an object's contents, in all. The marks of what is unwritten may take as much again.
#define MAX_SAVED_BYTES (UINT64_C(2) << 30)

#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }

struct saved_bytes {
    const char *bytes;
    size_t size;
};

// Strings are never NULL, but may be empty.
struct saved_frame {
    const char *module, *function, *file;
    uint64_t module_stamp; // tells that file from another of its name
    uint64_t address, line;
};
typedef LIST(struct saved_frame) saved_stack;

// Part of an object, as it was when the launch began.
struct saved_piece {
    uint64_t offset;
    struct saved_bytes data;
    struct saved_bytes unwritten; // empty, or a mask for each bit of the data
};

enum saved_kind { SAVED_BUFFER, SAVED_HEAP, SAVED_VARIABLE, SAVED_CONSTANT, SAVED_TENSOR };

struct saved_object {
    uint64_t base, size, kind, is_freed, is_read_only;
    const char *name;
    saved_stack allocated, freed;
    LIST(struct saved_piece) pieces; // in order, apart, and within the object
};
typedef LIST(struct saved_object) saved_objects;

struct saved_pool {
    uint64_t start, end, is_librarys;
};

struct saved_source {
    const char *path;
    struct saved_bytes text;
};

struct saved_function {
    uint64_t address, frame_bytes, stack_bytes;
};

struct saved_finding {
    const char *kind;
};

struct saved_launch {
    const char *kernel;
    uint64_t grid[3], shape[3], cluster[3]; // the last is all zero if there are no clusters
    uint64_t dynamic_shared_bytes, is_cooperative, serial;
    uint64_t multiprocessors, resident_limit, heap_limit, stack_limit;
    uint64_t registers; // that the kernel's machine code takes, or 0
    struct saved_bytes arguments;
    saved_stack stack;
    const char *caveat; // how it may differ from the launch that was made
    LIST(struct saved_finding) findings;

    LIST(struct saved_bytes) units; // PTX, to be linked
    LIST(struct saved_source) sources;
    // Addresses, in the module's order. Variables count only if they are global or constant.
    LIST(uint64_t) variables;
    LIST(struct saved_function) functions;

    saved_objects objects;         // in order and apart
    LIST(struct saved_pool) pools; // likewise; see cuda/regions.h
    saved_objects regions;         // each within a pool; freed ones first
};

// Writes FOLDER/STEM-XXXXXX.launch, whole or not at all, for its owner alone.
struct err *launch_file_write(const struct saved_launch *launch, const char *folder,
                              const char *stem, struct text *path);

// What a launch that has been read points into.
struct launch_file {
    struct saved_launch launch;
    struct text fields;
    struct arena arena;
};

// Whether it starts as a saved launch does, or is named as one.
bool is_launch_file(const char *path);
// Call launch_file_close even if these fail.
struct err *launch_file_read(const char *path, struct launch_file *file);
// The two stages of that. They return what is wrong, or NULL.
const char *launch_file_unpack(const void *frame, size_t size, struct launch_file *file);
const char *launch_file_parse(struct launch_file *file);
void launch_file_close(struct launch_file *file);

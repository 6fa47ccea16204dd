// output_file.h: a file that is written whole or not at all, so that a full disk never leaves half
// a report, nor destroys the one that was there.
#pragma once

#include "base/err.h"

#include <stdio.h>

struct output_file {
    const char *path; // NULL if it was not asked for
    int descriptor;   // of the file that `path` first led to
    int replacement;  // of the one that it leads to now, or -1
    bool is_stream;   // a pipe, a terminal or one of our own outputs, which can only be added to
    bool is_unused;   // we created it, and have written nothing
};

// Creates the file if need be, but changes no content. `path` must outlive `file`.
struct err *output_file_open(struct output_file *file, const char *path);
bool output_file_is(const struct output_file *file, const char *path);
// Replaces the content in one step, or adds to a stream. The last content also goes to the file
// that was first opened, which the caller may hold open.
struct err *output_file_save(struct output_file *file, const char *bytes, size_t length,
                             bool is_last);
struct err *output_file_append(struct output_file *file, const char *bytes, size_t length);
void output_file_close(struct output_file *file);

// Waits even if another process has made the descriptor non-blocking. Sets errno on failure.
bool write_whole(int descriptor, const char *bytes, size_t length);

// frames.h: finds the stack frames in a line of some other tool's log.
#pragma once

#include "base/text.h"
#include "base/vec.h"

enum frame_form {
    FORM_SANITIZER, // `address` is from the start of the module
    FORM_GLIBC,     // `address` is in the process; `offset` is from `name`, or else the module
    FORM_GDB,       // `address` is in the process, and only a library is named
    FORM_DEVICE,    // only `name` is of use
};

// The strings are empty if the log does not say, and last until the next line is read.
struct log_frame {
    enum frame_form form;
    const char *module; // other text may cling to it: before it with glibc, and otherwise after
    const char *name;
    uint64_t address, offset;
    bool has_offset;
    bool is_exact;    // where the thread was stopped, and not a return address
    bool is_doubtful; // the pieces may not belong together, or be no frame at all
};

// The first line of a frame that names its module on a second.
struct half_frame {
    char *speaker, *name;
    uint64_t address;
    bool is_doubtful;
};

// A zeroed one is ready.
struct frame_reader {
    VEC(struct log_frame) frames; // of the line just read
    char *program;                // that gdb said it was debugging
    VEC(struct half_frame) halves;
    bool uses_two_lines, follows_signal;
    struct text finished_name, library;
};

// The lines have no colour codes or line ends. `line` is cut up in place.
void frames_read(struct frame_reader *reader, char *line, const char *next_line);
void frame_reader_deinit(struct frame_reader *reader);

// gdb_frames.c. Returns false if the line is not gdb's.
bool frames_read_gdb(struct frame_reader *reader, char *line, const char *next_line);
char *trimmed(char *text);
// Reads "0x" and the digits after it. Returns their end, or NULL.
char *read_hex(char *text, uint64_t *value);

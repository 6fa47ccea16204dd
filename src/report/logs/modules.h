// modules.h: from a module's name in a log to a file on this machine.
#pragma once

#include "symbols/symbolizer.h"

struct log_module {
    const char *name;      // as the log has it
    struct binary *binary; // NULL if it was not found
    bool is_different;     // from the one that wrote the log
    unsigned complaints;   // a bit for each that has been made
    bool has_bias;
    uint64_t bias; // at which it was last seen loaded
    struct map functions_by_name;
};

// Set the first three and zero the rest.
struct log_modules {
    VEC(const char *) programs; // the user's choices, which come first
    VEC(const char *) folders;
    const char *log_folder;

    struct symbolizer symbolizer;
    struct map by_name;
};

struct log_module *modules_find(struct log_modules *modules, const char *name);
// For a name that has other text before it, or after it, and that may hold blanks.
struct log_module *modules_find_ending(struct log_modules *modules, const char *text);
struct log_module *modules_find_starting(struct log_modules *modules, const char *text);
void modules_deinit(struct log_modules *modules);

// settings.h: the user's options, as the command passes them to a checked process in its
// environment. They are read before main, since the program may clear that, and never change.
#pragma once

#include "base/alloc.h"

#define ENV_CHECKS "WARPCHECK_CHECKS"
#define ENV_JOBS "WARPCHECK_JOBS"
#define ENV_STRICT "WARPCHECK_STRICT"
#define ENV_KEEP_TORCH_CACHE "WARPCHECK_KEEP_TORCH_CACHE"
#define ENV_SAVE_LAUNCH "WARPCHECK_SAVE_LAUNCH"
// For the CPU engine. These are set only if the user gave the option.
#define ENV_DEVICES "WARPCHECK_DEVICES"
#define ENV_ARCH "WARPCHECK_ARCH"
#define ENV_DEVICE_MEMORY "WARPCHECK_DEVICE_MEMORY"
// For the GPU engine. The user may set the first too.
#define ENV_DRIVER "WARPCHECK_DRIVER"
#define ENV_DEEP "WARPCHECK_DEEP"
// The names of the variables that children get back, with colons. A child in which it is empty is
// left alone.
#define ENV_KEEP "WARPCHECK_KEEP"
// In front of the name of a list such as LD_AUDIT: the entry that is ours.
#define ENV_ADDS "WARPCHECK_ADDS_"

// Set only under warpcheck debug.
#define ENV_DEBUG_FOLDER "WARPCHECK_DEBUG_FOLDER"

enum { MAX_DEVICES = 16, DEFAULT_ARCHITECTURE = 80 };

struct settings {
    unsigned checks, jobs;
    bool is_strict, keeps_torch_cache;
    const char *launch_folder; // NULL unless launches are to be saved

    unsigned devices;
    unsigned architecture;  // 80 for sm_80; 0 if the program decides
    uint64_t device_memory; // in bytes

    const char *driver; // the real one's path; NULL if it is not set
    const char *deep;   // each --deep, ended by a tab

    const char *debug_folder; // where twins are kept; NULL unless gdb started the program
};

const struct settings *settings_get(void);

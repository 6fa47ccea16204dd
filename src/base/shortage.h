// shortage.h: why the system refused memory or a thread, and what to do about it.
// Nothing here allocates, and any thread may call it.
#pragma once

#include <stddef.h>

// Each gives the cause and then the remedy, in the same words for as long as the cause lasts.
struct shortage {
    char text[256];
};
struct shortage shortage_of_memory(size_t wanted);
struct shortage shortage_of_threads(void);

// threads.h: what the process's other threads are doing.
#pragma once

#include <stdbool.h>

// Whether some other thread is computing, or sleeping for a set time, and so will act by itself.
// False if Linux does not say.
bool another_thread_is_active(void);

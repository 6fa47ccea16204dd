// pattern.h: the word that new memory is filled with, where writes to it cannot all be seen.
#pragma once

#include <stdint.h>

// Its bytes are rare in text and in small numbers, and as a float it is absurd.
#define UNWRITTEN_PATTERN UINT32_C(0xddb7e5c3)

enum { LARGEST_FILLED_ON_HOST = 64 << 20 }; // since filling takes the memory

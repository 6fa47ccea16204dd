// markup.h: writes HTML in which the user's text stays text.
#pragma once

#include "base/arena.h"
#include "base/text.h"

struct page {
    struct text out;
    struct arena arena;
};

// As printf, but each %s is escaped. The only other conversions are %u and %f.
void markup(struct page *page, const char *format, ...) PRINTF_LIKE(2);

// cubin.h: recovers PTX from machine code built with -lineinfo or -G, which carries a copy of it.
//
// The copy lacks .loc, .file and DWARF. The first two are put back from the cubin's line tables,
// which know lines and inlined calls but no columns.
#pragma once

#include "base/text.h"
#include "base/vec.h"

typedef VEC(struct text) text_list;

bool is_cubin(const void *image, size_t size);
// By its own headers; 0 if it is cut short.
size_t cubin_size(const void *cubin, size_t limit);
// Appends one text for each source file, or none if the cubin has no copy.
void cubin_recover_ptx(const void *cubin, size_t size, text_list *units);

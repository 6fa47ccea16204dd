// newer.h: the CUDA functions that an object needs and no library defines, because they are newer
// than our headers. Each is led to a refusal that names it, where the linker would end the program.
#pragma once

#include "loader/symbols.h"

// Call for each object as it is mapped, and as it is closed.
void newer_note_object(const struct link_map *object);
void newer_forget_object(const struct link_map *object);

// The function that takes such a name. It may come after the objects that need it.
void newer_refuse_with(const void *refuse);

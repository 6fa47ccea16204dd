// loader.h: what both engines' audit modules do to each object that the dynamic linker maps.
//
// An audit module runs in a namespace of its own, with its own C library.
#pragma once

#include "loader/symbols.h"

#define AUDIT_ENTRY __attribute__((visibility("default")))
#define ENGINE_LIBRARY_CPU "libwarpcheck.so"
#define ENGINE_LIBRARY_GPU "libcuda.so.1"
// Call from la_objopen for the objects of the program's namespace, and from la_activity.
void loader_note_object(struct link_map *object);
void loader_note_activity(unsigned flag);

// A file in the audit module's own folder. The caller owns the result, which may be NULL.
char *loader_own_file(const char *name);

// Whether the name is of the form that the driver's or the runtime's functions have.
bool is_cuda_name(const char *name);

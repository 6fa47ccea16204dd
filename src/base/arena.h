// arena.h: memory that is freed all at once. A zeroed arena is empty. Not thread-safe.
#pragma once

#include "base/alloc.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t room;
};

void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull)); // zeroed
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text); // NULL stays NULL
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_deinit(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, (count) * sizeof(type)))

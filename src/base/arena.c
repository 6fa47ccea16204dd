#include "base/arena.h"

#include "base/text.h"

enum { ALIGNMENT = 16, FIRST_CHUNK = 1 << 10, LARGEST_CHUNK = 1 << 20 };

struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
    _Alignas(ALIGNMENT) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size) {
    size = round_up(MAX(size, 1), ALIGNMENT);
    if (size > arena->room) {
        size_t usual = arena->chunks ? MIN(2 * arena->chunks->size, LARGEST_CHUNK) : FIRST_CHUNK;
        arena->room = MAX(size, usual);
        struct arena_chunk *chunk = xcalloc(1, sizeof *chunk + arena->room);
        chunk->previous = arena->chunks;
        chunk->size = arena->room;
        arena->chunks = chunk;
        arena->next = chunk->bytes;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text) {
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = arena_strdup(arena, text_string(&text));
    text_deinit(&text);
    return copy;
}

void arena_deinit(struct arena *arena) {
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    *arena = (struct arena){0};
}

// alloc.h: allocation that never returns NULL, and the small macros that every file wants.
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))

enum { PAGE_BYTES = 4096 };

// Reports that the process cannot go on for lack of something, and aborts it.
_Noreturn void alloc_give_up(const char *trouble, const char *explanation);
_Noreturn void alloc_fail(size_t wanted); // for lack of memory
// For libraries that go on without saying so: fails if errno, cleared before the call, is ENOMEM.
void alloc_check_errno(void);
// Makes that report in place of stderr, if it is set. It must not allocate.
extern void (*alloc_on_exhaustion)(const char *message);

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t size) __attribute__((returns_nonnull));
void *xaligned(size_t size) __attribute__((returns_nonnull)); // zeroed, on a cache line
char *xstrdup(const char *text) __attribute__((returns_nonnull));
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)xcalloc(count, sizeof(type)))

// Zeroed memory that, when large, costs nothing until it is touched. The first may return NULL.
void *sparse_try_alloc(size_t size);
void *sparse_alloc(size_t size) __attribute__((returns_nonnull));
// Likewise, but in huge pages, for memory that is likely to be touched all over.
void *dense_alloc(size_t size) __attribute__((returns_nonnull));
void sparse_free(void *memory, size_t size);

static inline uint64_t round_up(uint64_t value, uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline const char *path_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#include "base/alloc.h"

#include "base/shortage.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, SPARSE_THRESHOLD = 128 << 10 };

void (*alloc_on_exhaustion)(const char *message);

void alloc_give_up(const char *trouble, const char *explanation) {
    char message[2 * sizeof(struct shortage)];
    snprintf(message, sizeof message, "%s: %s", trouble, explanation);
    if (alloc_on_exhaustion)
        alloc_on_exhaustion(message);
    else
        fprintf(stderr, "warpcheck: %s\n", message);
    abort();
}

void alloc_fail(size_t wanted) {
    alloc_give_up("out of memory", shortage_of_memory(wanted).text);
}

void alloc_check_errno(void) {
    if (errno == ENOMEM)
        alloc_fail(SIZE_MAX);
}

static void *checked(void *memory, size_t size) {
    if (!memory)
        alloc_fail(size);
    return memory;
}

void *xmalloc(size_t size) {
    return xrealloc(NULL, size);
}

void *xcalloc(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1), count * size);
}

void *xrealloc(void *memory, size_t size) {
    return checked(realloc(memory, size ? size : 1), size);
}

void *xaligned(size_t size) {
    size = round_up(size + 1, CACHE_LINE);
    return memset(checked(aligned_alloc(CACHE_LINE, size), size), 0, size);
}

char *xstrdup(const char *text) {
    return checked(strdup(text), strlen(text));
}

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *sparse_try_alloc(size_t size) {
    if (size < SPARSE_THRESHOLD)
        return size < CACHE_LINE / 2 ? xcalloc(1, round_up(size + 1, sizeof(uint64_t)))
                                     : xaligned(size);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory != MAP_FAILED && size >= HUGE_PAGE_BYTES) // some systems give them unasked
        madvise(memory, size, MADV_NOHUGEPAGE);
    return memory == MAP_FAILED ? NULL : memory;
}

void *sparse_alloc(size_t size) {
    return checked(sparse_try_alloc(size), size);
}

void *dense_alloc(size_t size) {
    void *memory = sparse_alloc(size);
    if (size >= 2 * HUGE_PAGE_BYTES)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void sparse_free(void *memory, size_t size) {
    if (size < SPARSE_THRESHOLD)
        free(memory);
    else if (memory)
        munmap(memory, size);
}

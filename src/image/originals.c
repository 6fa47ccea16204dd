#include "image/originals.h"

#include "base/map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool begins(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) >= strlen(word) && !memcmp(at, word, strlen(word));
}

// Of what a cubin's copy has in common with the original.
static uint64_t fingerprint(const char *at, const char *end) {
    uint64_t hash = 0;
    while (at < end && !begins(at, end, ".section")) {
        if (begins(at, end, "//") || begins(at, end, ".loc ") || begins(at, end, ".loc\t") ||
            begins(at, end, ".file") || begins(at, end, ".target"))
            at = memchr(at, '\n', (size_t)(end - at)) ?: end;
        else if (*at++ > ' ')
            hash = hash_bytes(hash, at - 1, 1);
    }
    return hash;
}

static bool find_path(const char *ptx, size_t size, char path[PATH_MAX]) {
    const char *folder = getenv(ENV_ORIGINALS);
    return folder && snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".ptx", folder,
                              fingerprint(ptx, ptx + size)) < PATH_MAX;
}

void originals_keep(const char *input, size_t size) {
    static const char DWARF[] = ".debug_info";
    char path[PATH_MAX];
    size = input ? strnlen(input, size) : 0;
    if (!size || !memmem(input, size, DWARF, strlen(DWARF)) || !find_path(input, size, path))
        return;
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    // The terminator shows that it is whole.
    if (write(file, input, size) != (ssize_t)size || write(file, "", 1) != 1)
        unlink(path);
    close(file);
}

void originals_restore(struct text *recovered) {
    char path[PATH_MAX];
    struct text original = {0};
    if (find_path(text_string(recovered), recovered->length, path) &&
        text_read_file(&original, path) && original.length &&
        !original.bytes[original.length - 1]) {
        text_clear(recovered);
        text_add(recovered, original.bytes);
    }
    text_deinit(&original);
}

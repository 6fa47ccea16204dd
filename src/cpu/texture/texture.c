#include "cpu/texture/texture.h"

// Some programs keep a handle in 32 bits, as hardware allows. Small numbers stay invalid.
enum { FIRST_HANDLE = 0x7e000000, CHUNK_SIZE = 1 << 12, CHUNK_COUNT = 1 << 13 };

static struct texture **chunks[CHUNK_COUNT];
static _Atomic uint64_t count;

uint64_t texture_add(struct texture *texture) {
    uint64_t index = count;
    if (index / CHUNK_SIZE == CHUNK_COUNT)
        return 0;
    if (index % CHUNK_SIZE == 0)
        chunks[index / CHUNK_SIZE] = NEW_ARRAY(struct texture *, CHUNK_SIZE);
    chunks[index / CHUNK_SIZE][index % CHUNK_SIZE] = texture;
    count = index + 1;
    return FIRST_HANDLE + index;
}

struct texture *texture_find(uint64_t handle) {
    uint64_t index = handle - FIRST_HANDLE;
    return index < count ? chunks[index / CHUNK_SIZE][index % CHUNK_SIZE] : NULL;
}

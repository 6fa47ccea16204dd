#include "cpu/texture/texture.h"

#include "base/vec.h"

// Some programs keep a handle in 32 bits, as hardware allows. Small numbers stay invalid.
enum { FIRST_HANDLE = 0x7e000000, CHUNK_SIZE = 1 << 12, CHUNK_COUNT = 1 << 13 };
enum { QUARANTINED = 1 << 15 };

static struct texture **chunks[CHUNK_COUNT];
static _Atomic uint64_t count;
static uint32_t destroyed[QUARANTINED]; // a ring of indices
static uint64_t destroyed_count;
static VEC(uint32_t) vacancies;

static struct texture **place_at(uint64_t index) {
    return &chunks[index / CHUNK_SIZE][index % CHUNK_SIZE];
}

uint64_t texture_add(struct texture *texture) {
    uint64_t index = vacancies.count ? vec_pop(&vacancies) : count;
    if (index / CHUNK_SIZE == CHUNK_COUNT)
        return 0;
    if (!chunks[index / CHUNK_SIZE])
        chunks[index / CHUNK_SIZE] = NEW_ARRAY(struct texture *, CHUNK_SIZE);
    *place_at(index) = texture;
    count = MAX(count, index + 1);
    return FIRST_HANDLE + index;
}

void texture_retire(uint64_t handle) {
    uint32_t *oldest = &destroyed[destroyed_count % QUARANTINED];
    if (destroyed_count++ >= QUARANTINED) {
        free(*place_at(*oldest));
        *place_at(*oldest) = NULL;
        vec_push(&vacancies, *oldest);
    }
    *oldest = (uint32_t)(handle - FIRST_HANDLE);
    (*place_at(*oldest))->is_destroyed = true;
}

struct texture *texture_find(uint64_t handle) {
    uint64_t index = handle - FIRST_HANDLE;
    return index < count ? *place_at(index) : NULL;
}

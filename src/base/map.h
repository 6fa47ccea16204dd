// map.h: a hash table from byte strings to pointers. It copies its keys and owns no values.
// A zeroed map is empty, and a NULL value is the same as no entry. Not thread-safe.
#pragma once

#include "base/arena.h"

struct map_entry {
    uint64_t hash;
    const void *key;
    size_t key_size;
    void *value;
};

struct map {
    struct map_entry *entries; // `capacity` of them, for walking; unused ones have no value
    size_t count, capacity;
    struct arena keys;
};

void *map_get(const struct map *map, const void *key, size_t key_size);
// The place of the key's value, added as NULL if new. Valid until the next call that adds a key.
void **map_place(struct map *map, const void *key, size_t key_size);
void map_deinit(struct map *map);

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

static inline uint64_t hash_word(uint64_t state, uint64_t word) {
    unsigned __int128 product = (unsigned __int128)(state ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void *map_get_string(const struct map *map, const char *key) {
    return map_get(map, key, strlen(key));
}

static inline void **map_place_string(struct map *map, const char *key) {
    return map_place(map, key, strlen(key));
}

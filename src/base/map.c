#include "base/map.h"

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t state = hash_word(seed, size + 1), word = 0;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = hash_word(state, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | bytes[size - 1];
    return hash_word(state, word);
}

static struct map_entry *probe(const struct map *map, uint64_t hash, const void *key, size_t size) {
    for (uint64_t at = hash;; at++) {
        struct map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->key_size == size && !memcmp(entry->key, key, size)))
            return entry;
    }
}

static void grow(struct map *map) {
    struct map_entry *old = map->entries;
    size_t old_capacity = map->capacity;
    map->capacity = old_capacity ? 2 * old_capacity : 16;
    map->entries = NEW_ARRAY(struct map_entry, map->capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *probe(map, old[i].hash, old[i].key, old[i].key_size) = old[i];
    free(old);
}

void *map_get(const struct map *map, const void *key, size_t key_size) {
    return map->count ? probe(map, hash_bytes(0, key, key_size), key, key_size)->value : NULL;
}

void **map_place(struct map *map, const void *key, size_t key_size) {
    if (2 * map->count >= map->capacity)
        grow(map);
    uint64_t hash = hash_bytes(0, key, key_size);
    struct map_entry *entry = probe(map, hash, key, key_size);
    if (!entry->key) {
        *entry = (struct map_entry){hash, arena_copy(&map->keys, key, key_size), key_size, NULL};
        map->count++;
    }
    return &entry->value;
}

void map_deinit(struct map *map) {
    free(map->entries);
    arena_deinit(&map->keys);
    *map = (struct map){0};
}

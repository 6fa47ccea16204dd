// A list of short sorted arrays. These searches run between a framework's own work, with a cold
// cache, where the scattered nodes of tsearch cost about a twentieth of a training step.
#include "base/ordered.h"

#include <assert.h>

enum { CHUNK_RECORDS = 32 };

struct ordered_chunk {
    size_t count; // not 0
    uint64_t keys[CHUNK_RECORDS];
    void *records[CHUNK_RECORDS];
};

// The last part that starts at or below the address, or else the first. There must be one.
static struct ordered_part *part_for(const struct ordered *set, uint64_t address) {
    struct ordered_part *part = set->parts.items;
    for (size_t count = set->parts.count; count > 1; count -= count / 2)
        part += part[count / 2].first_key <= address ? count / 2 : 0;
    return part;
}

static size_t keys_up_to(const struct ordered_chunk *chunk, uint64_t address) {
    size_t count = 0;
    for (size_t i = 0; i < chunk->count; i++)
        count += chunk->keys[i] <= address;
    return count;
}

struct neighbours ordered_around(const struct ordered *set, uint64_t address) {
    if (ordered_is_empty(set))
        return (struct neighbours){0};
    const struct ordered_part *part = part_for(set, address);
    const struct ordered_chunk *chunk = part->chunk;
    size_t at = keys_up_to(chunk, address);
    return (struct neighbours){at ? chunk->records[at - 1] : NULL,
                               at < chunk->count              ? chunk->records[at]
                               : part < vec_last(&set->parts) ? part[1].chunk->records[0]
                                                              : NULL};
}

static void move_records(struct ordered_chunk *to, size_t at, const struct ordered_chunk *from,
                         size_t start) {
    size_t count = from->count - start;
    memmove(to->keys + at, from->keys + start, count * sizeof *to->keys);
    memmove(to->records + at, from->records + start, count * sizeof *to->records);
    to->count = at + count;
}

static void split(struct ordered *set, size_t index) {
    struct ordered_chunk *full = set->parts.items[index].chunk, *upper = NEW(struct ordered_chunk);
    move_records(upper, 0, full, CHUNK_RECORDS / 2);
    full->count = CHUNK_RECORDS / 2;
    vec_push(&set->parts, (struct ordered_part){0});
    struct ordered_part *next = set->parts.items + index + 1;
    memmove(next + 1, next, (size_t)(vec_last(&set->parts) - next) * sizeof *next);
    *next = (struct ordered_part){upper->keys[0], upper};
}

void ordered_add(struct ordered *set, void *record) {
    uint64_t key = *(const uint64_t *)record;
    if (ordered_is_empty(set))
        vec_push(&set->parts, (struct ordered_part){key, NEW(struct ordered_chunk)});
    struct ordered_part *part = part_for(set, key);
    struct ordered_chunk *chunk = part->chunk;
    size_t at = keys_up_to(chunk, key);
    move_records(chunk, at + 1, chunk, at);
    chunk->keys[at] = key;
    chunk->records[at] = record;
    part->first_key = chunk->keys[0];
    if (chunk->count == CHUNK_RECORDS)
        split(set, (size_t)(part - set->parts.items));
}

void ordered_remove(struct ordered *set, const void *record) {
    uint64_t key = *(const uint64_t *)record;
    struct ordered_part *part = part_for(set, key);
    struct ordered_chunk *chunk = part->chunk;
    size_t after = keys_up_to(chunk, key);
    assert(after && chunk->records[after - 1] == record);
    move_records(chunk, after - 1, chunk, after);
    part->first_key = chunk->keys[0];
    if (chunk->count)
        return;
    free(chunk);
    memmove(part, part + 1, (size_t)(vec_last(&set->parts) - part) * sizeof *part);
    set->parts.count--;
}

#include "debug/history/history.h"

// Beyond this, the oldest waves are forgotten.
static const uint64_t MAX_KEPT_PAGES = (UINT64_C(2) << 30) / PAGE_BYTES;

struct page {
    uint8_t *place;
    size_t size;
    uint8_t bytes[];
};

struct history history;

static struct map present; // the pages that going back has changed
static const uint8_t *last_kept;
static uint64_t kept_pages;

static bool keep(struct map *pages, uint8_t *place, size_t size) {
    struct page **page = (struct page **)map_place(pages, &place, sizeof place);
    if (*page)
        return false;
    *page = arena_alloc(&pages->keys, sizeof **page + size);
    **page = (struct page){place, size};
    memcpy((*page)->bytes, place, size);
    return true;
}

static void restore(const struct map *pages) {
    for (size_t i = 0; i < pages->capacity; i++) {
        const struct page *page = pages->entries[i].value;
        if (page && pages != &present)
            keep(&present, page->place, page->size);
        if (page)
            memcpy(page->place, page->bytes, page->size);
    }
}

static void drop_oldest(size_t count, const char *why) {
    for (size_t i = 0; i < count; i++) {
        kept_pages -= history.waves.items[i].pages.count;
        map_deinit(&history.waves.items[i].pages);
    }
    history.waves.count -= count;
    if (history.waves.count)
        memmove(history.waves.items, history.waves.items + count,
                history.waves.count * sizeof(struct wave));
    history.wave = history.waves.count - 1;
    history.limit = why;
}

void history_cut(const char *why) {
    drop_oldest(history.waves.count, why);
}

void history_begin_wave(uint64_t blocks_before) {
    if (!history.is_past) {
        if (history.waves.count)
            vec_last(&history.waves)->course = history.course;
        vec_push(&history.waves, (struct wave){blocks_before, history.time});
    }
    history.wave = history.is_past ? history.wave + 1 : history.waves.count - 1;
    history.course = 0;
    last_kept = NULL;
}

static void keep_page_at(const struct object *object, uint64_t offset) {
    offset -= offset % PAGE_BYTES;
    uint8_t *place = object->data + offset;
    size_t size = MIN(PAGE_BYTES, object->size - offset);
    if (place == last_kept)
        return;
    last_kept = place;
    if (history.is_past)
        keep(&present, place, size);
    if (history.wave < history.waves.count)
        kept_pages += keep(&history.waves.items[history.wave].pages, place, size);
}

// Each run of a launch has a workspace of its own.
void history_before_write(const struct access *access) {
    if (!object_is_global(access->object) || access->object->kind == OBJECT_WORKSPACE)
        return;
    EACH_BIT(lane, access->is_contiguous || access->is_uniform ? 0x80000001 : access->lanes) {
        keep_page_at(access->object, access->start + access->offsets[lane]);
        keep_page_at(access->object, access->start + access->offsets[lane] + access->size - 1);
    }
    while (kept_pages > MAX_KEPT_PAGES && !history.is_past && history.waves.count)
        drop_oldest(1, "it has written more than the 2 GiB that are kept for going back");
}

void history_rewind(size_t wave) {
    if (history.is_past && wave > history.wave)
        history_return();
    for (size_t each = MIN(history.wave + 1, history.waves.count); each-- > wave;)
        restore(&history.waves.items[each].pages);
    history.is_past = true;
    history.wave = wave - 1; // until its first block begins
    history.time = history.waves.items[wave].start;
}

void history_return(void) {
    restore(&present);
    map_deinit(&present);
    present = (struct map){0};
    history.is_past = false;
    history.wave = history.waves.count - 1;
    last_kept = NULL;
}

void history_carry_forward(const struct object *object, uint64_t offset, uint64_t size) {
    for (uint64_t at = offset; at < MIN(offset + size, object->size); at++) {
        const uint8_t *place = object->data + (at - at % PAGE_BYTES);
        struct page *page = map_get(&present, &place, sizeof place);
        if (page)
            page->bytes[at % PAGE_BYTES] = object->data[at];
    }
}

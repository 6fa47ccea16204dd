#include "cuda/moment.h"

#include <string.h>

enum { PAGE_STREAMS = 32 };

struct moment_page {
    size_t references;
    uint64_t serials[PAGE_STREAMS];
};

static struct moment_page zeros = {1};

static struct moment_page *page_at(const struct moment *moment, size_t index) {
    return index < moment->pages.count ? moment->pages.items[index] : &zeros;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow reference counts.
static void replace(struct moment_page **place, struct moment_page *page) {
    struct moment_page *old = *place;
    page->references++;
    __atomic_store_n(place, page, __ATOMIC_RELEASE);
    if (!--old->references)
        free(old);
}

static uint64_t *own_serials(struct moment_page **place) {
    if ((*place)->references > 1) {
        struct moment_page *copy = memcpy(xmalloc(sizeof *copy), *place, sizeof *copy);
        copy->references = 0;
        replace(place, copy);
    }
    return (*place)->serials;
}

void moment_clear(struct moment *moment) {
    EACH(page, &moment->pages)
        if (!--(*page)->references)
            free(*page);
    vec_deinit(&moment->pages);
    *moment = (struct moment){0};
}
// NOLINTEND(clang-analyzer-unix.Malloc)

uint64_t moment_serial(const struct moment *moment, size_t stream) {
    return page_at(moment, stream / PAGE_STREAMS)->serials[stream % PAGE_STREAMS];
}

void moment_reserve(struct moment *moment, size_t stream) {
    for (; moment->pages.count <= stream / PAGE_STREAMS; zeros.references++)
        vec_push(&moment->pages, &zeros);
}

void moment_set(struct moment *moment, size_t stream, uint64_t serial) {
    moment_reserve(moment, stream);
    own_serials(&moment->pages.items[stream / PAGE_STREAMS])[stream % PAGE_STREAMS] = serial;
    moment->last_serial = 0;
}

void moment_copy(struct moment *moment, const struct moment *other) {
    if (other->pages.count)
        moment_reserve(moment, other->pages.count * PAGE_STREAMS - 1);
    for (size_t i = 0; i < moment->pages.count; i++)
        if (moment->pages.items[i] != page_at(other, i))
            replace(&moment->pages.items[i], page_at(other, i));
    moment->last_serial = other->last_serial;
    moment->last_stream = other->last_stream;
}

// Returns whether that changes it.
static bool join_page(struct moment_page **place, struct moment_page *other) {
    bool is_ahead = false, is_behind = false;
    for (size_t i = 0; *place != other && other != &zeros && i < PAGE_STREAMS; i++) {
        is_ahead |= (*place)->serials[i] > other->serials[i];
        is_behind |= (*place)->serials[i] < other->serials[i];
    }
    if (is_behind && !is_ahead)
        replace(place, other);
    uint64_t *serials = is_behind && is_ahead ? own_serials(place) : NULL;
    for (size_t i = 0; serials && i < PAGE_STREAMS; i++)
        serials[i] = MAX(serials[i], other->serials[i]);
    return is_behind;
}

static bool plainly_includes(const struct moment *moment, const struct moment *other) {
    return moment_is_empty(other) ||
           (other->last_serial && other->last_serial <= moment_serial(moment, other->last_stream));
}

void moment_join(struct moment *moment, const struct moment *other) {
    if (plainly_includes(moment, other))
        return;
    if (plainly_includes(other, moment)) {
        moment_copy(moment, other);
        return;
    }
    moment_reserve(moment, other->pages.count * PAGE_STREAMS - 1);
    for (size_t i = 0; i < other->pages.count; i++)
        if (join_page(&moment->pages.items[i], other->pages.items[i]))
            moment->last_serial = 0;
}

bool moment_equals(const struct moment *moment, const struct moment *other) {
    for (size_t i = 0; i < MAX(moment->pages.count, other->pages.count); i++)
        if (page_at(moment, i) != page_at(other, i) &&
            memcmp(page_at(moment, i)->serials, page_at(other, i)->serials, sizeof zeros.serials) !=
                0)
            return false;
    return true;
}

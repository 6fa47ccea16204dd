#include "check/race/unused/undo.h"

#include "check/race/streams/history.h"

// This bounds both the memory and the time that a launch spends on it.
enum { MAX_PAGES = 4096 };

// An object's table has a number for each page. It is valid if the owner of that number agrees.
static struct {
    struct spinlock lock;
    atomic_bool is_complete;
    _Atomic uint32_t count;
    const uint8_t *_Atomic owners[MAX_PAGES];
    uint8_t (*pages)[PAGE_BYTES];
} saved;

static size_t table_bytes(const struct object *object) {
    return (object->size / PAGE_BYTES + 1) * sizeof(uint16_t);
}

void undo_begin(bool is_wanted) {
    saved.count = 0;
    saved.is_complete = is_wanted;
}

static inline const uint8_t *find(const struct object *object, uint64_t page) {
    const _Atomic uint16_t *table = object->history ? object->history->undo_table : NULL;
    uint16_t number = table ? table[page] : MAX_PAGES;
    return number < saved.count && saved.owners[number] == object->data + page * PAGE_BYTES
               ? saved.pages[number]
               : NULL;
}

static __attribute__((noinline)) void save(const struct object *object, uint64_t page) {
    const uint8_t *data = object->data + page * PAGE_BYTES;
    spinlock_take(&saved.lock);
    if (saved.count == MAX_PAGES) {
        saved.is_complete = false;
    } else if (!find(object, page)) {
        saved.pages = saved.pages ?: sparse_alloc((size_t)MAX_PAGES * PAGE_BYTES);
        if (!object->history->undo_table)
            object->history->undo_table = xcalloc(1, table_bytes(object));
        memcpy(saved.pages[saved.count], data, MIN(PAGE_BYTES, object->size - page * PAGE_BYTES));
        saved.owners[saved.count] = data;
        object->history->undo_table[page] = (uint16_t)saved.count;
        saved.count++;
    }
    spinlock_release(&saved.lock);
}

void undo_before_write(const struct access *access) {
    uint64_t previous = UINT64_MAX;
    uint32_t lanes = access->is_contiguous || access->is_uniform ? 0x80000001 : access->lanes;
    EACH_BIT(lane, saved.is_complete ? lanes : 0) {
        uint64_t page = (access->start + access->offsets[lane]) / PAGE_BYTES;
        if (page != previous && !find(access->object, page))
            save(access->object, page);
        previous = page;
    }
}

bool undo_is_complete(void) {
    return saved.is_complete;
}

const uint8_t *undo_page(const struct object *object, uint64_t offset) {
    return find(object, offset / PAGE_BYTES) ?: object->data + offset;
}

void undo_drop(struct object *object) {
    free((void *)object->history->undo_table);
}

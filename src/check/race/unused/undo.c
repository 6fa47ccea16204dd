#include "check/race/unused/undo.h"

#include "check/race/streams/history.h"

// This bounds both the memory and the time that a launch spends on it.
enum { MAX_PAGES = 4096, PAGE_LOCKS = 64 };

// An object's table has a number for each page. It is valid if the owner of that number agrees.
static struct {
    struct {
        _Alignas(64) struct spinlock lock;
    } locks[PAGE_LOCKS];
    _Alignas(64) _Atomic uint32_t count;
    _Alignas(64) atomic_bool is_complete;
    const uint8_t *_Atomic owners[MAX_PAGES];
    uint8_t (*pages)[PAGE_BYTES];
} saved;

static size_t table_bytes(const struct object *object) {
    return (object->size / PAGE_BYTES + 1) * sizeof(uint16_t);
}

void undo_give_up(void) {
    saved.is_complete = false;
}

void undo_begin(bool is_wanted) {
    for (uint32_t i = 0, count = MIN(saved.count, MAX_PAGES); i < count; i++)
        atomic_store_explicit(&saved.owners[i], NULL, memory_order_relaxed);
    saved.count = 0;
    if (is_wanted && !saved.pages)
        saved.pages = sparse_alloc((size_t)MAX_PAGES * PAGE_BYTES);
    saved.is_complete = is_wanted;
}

static inline const uint8_t *find(const struct object *object, uint64_t page) {
    const _Atomic uint16_t *table = object->history ? object->history->undo_table : NULL;
    uint16_t number = table ? table[page] : MAX_PAGES;
    return number < MAX_PAGES && saved.owners[number] == object->data + page * PAGE_BYTES
               ? saved.pages[number]
               : NULL;
}

static __attribute__((noinline)) void save(const struct object *object, uint64_t page) {
    const uint8_t *data = object->data + page * PAGE_BYTES;
    struct spinlock *lock =
        &saved.locks[(uintptr_t)data / PAGE_BYTES * 0x9e3779b97f4a7c15 >> 32 & (PAGE_LOCKS - 1)]
             .lock;
    if (!object->history->undo_table) {
        _Atomic uint16_t *created = xcalloc(1, table_bytes(object)), *none = NULL;
        if (!atomic_compare_exchange_strong(&object->history->undo_table, &none, created))
            free((void *)created);
    }
    spinlock_take(lock);
    if (!find(object, page)) {
        uint32_t number = saved.count++;
        assert(saved.pages);
        if (number < MAX_PAGES) {
            memcpy(saved.pages[number], data, MIN(PAGE_BYTES, object->size - page * PAGE_BYTES));
            object->history->undo_table[page] = (uint16_t)number;
            saved.owners[number] = data;
        } else {
            saved.is_complete = false;
        }
    }
    spinlock_release(lock);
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

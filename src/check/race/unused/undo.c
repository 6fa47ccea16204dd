#include "check/race/unused/undo.h"

#include "check/race/streams/history.h"

enum { BATCH_PAGES = 4096, MAX_BATCHES = 1 << 14, PAGE_LOCKS = 64 };

struct batch {
    const uint8_t *_Atomic owners[BATCH_PAGES];
    uint8_t pages[BATCH_PAGES][PAGE_BYTES];
};

// An object's table has a number for each page. It is valid if the owner of that number agrees.
static struct {
    struct {
        _Alignas(64) struct spinlock lock;
    } locks[PAGE_LOCKS];
    _Alignas(64) _Atomic uint32_t count;
    _Alignas(64) atomic_bool is_complete;
    uint64_t launch;
    struct batch *_Atomic batches[MAX_BATCHES];
} saved;

static size_t table_bytes(const struct object *object) {
    return (object->size / PAGE_BYTES + 1) * sizeof(uint32_t);
}

void undo_give_up(void) {
    saved.is_complete = false;
}

// The next launch is likely to need as many batches as the last.
void undo_begin(bool is_wanted) {
    for (uint32_t i = 0; i < MAX_BATCHES && saved.batches[i]; i++) {
        uint32_t used = saved.count - MIN(saved.count, i * BATCH_PAGES);
        for (uint32_t k = 0; k < MIN(used, BATCH_PAGES); k++)
            atomic_store_explicit(&saved.batches[i]->owners[k], NULL, memory_order_relaxed);
        if (i && !used)
            sparse_free(atomic_exchange(&saved.batches[i], NULL), sizeof(struct batch));
    }
    saved.count = 0;
    saved.launch++;
    saved.is_complete = is_wanted;
}

static inline const uint8_t *find(const struct object *object, uint64_t page) {
    const _Atomic uint32_t *table = object->history ? object->history->undo_table : NULL;
    uint32_t number = table ? table[page] : 0;
    const struct batch *batch = saved.batches[number / BATCH_PAGES];
    return batch && batch->owners[number % BATCH_PAGES] == object->data + page * PAGE_BYTES
               ? batch->pages[number % BATCH_PAGES]
               : NULL;
}

// NULL if there is no room.
static struct batch *batch_for(uint32_t number) {
    if (number >= MAX_BATCHES * BATCH_PAGES)
        return NULL;
    struct batch *_Atomic *place = &saved.batches[number / BATCH_PAGES];
    if (!*place) {
        struct batch *created = sparse_try_alloc(sizeof *created), *none = NULL;
        if (!atomic_compare_exchange_strong(place, &none, created))
            sparse_free(created, sizeof *created);
    }
    return *place;
}

static __attribute__((noinline)) void save(const struct object *object, uint64_t page) {
    const uint8_t *data = object->data + page * PAGE_BYTES;
    struct spinlock *lock =
        &saved.locks[(uintptr_t)data / PAGE_BYTES * 0x9e3779b97f4a7c15 >> 32 & (PAGE_LOCKS - 1)]
             .lock;
    if (!object->history->undo_table) {
        _Atomic uint32_t *created = xcalloc(1, table_bytes(object)), *none = NULL;
        if (!atomic_compare_exchange_strong(&object->history->undo_table, &none, created))
            free((void *)created);
    }
    spinlock_take(lock);
    if (!find(object, page)) {
        uint32_t number = saved.count++;
        struct batch *batch = batch_for(number);
        if (batch) {
            memcpy(batch->pages[number % BATCH_PAGES], data,
                   MIN(PAGE_BYTES, object->size - page * PAGE_BYTES));
            object->history->undo_table[page] = number;
            batch->owners[number % BATCH_PAGES] = data;
        } else {
            saved.is_complete = false;
        }
    }
    spinlock_release(lock);
}

void undo_before_access(const struct access *access) {
    struct history *history = history_require(access->object);
    if (history->last_reader != saved.launch) {
        if (!(access->effects & EFFECT_READ))
            return;
        history->last_reader = saved.launch;
    }
    if (!(access->effects & EFFECT_WRITE))
        return;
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

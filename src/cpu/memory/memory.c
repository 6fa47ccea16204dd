#include "cpu/memory/memory.h"

#include "base/arena.h"
#include "cpu/memory/host_ranges.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { OVERHEAD_BYTES = 2048 }; // roughly what we and the checkers keep for a small object
enum { QUARANTINED_RECORDS = 1 << 18, HUGE_PAGE_BYTES = 2 << 20, DENSE_SHARE = 4 };
enum { MAX_SHOWN = 20000 }; // each takes two of the 65,530 mappings that Linux allows by default

struct region {
    uint64_t window, slot_count, cursor, high_water;
    unsigned slot_bits;
    struct object **slots;
};

struct queue {
    struct object *first, *last;
    size_t count;
};

extern void thread_sanitizer_init(void) __asm__("__tsan_init")
    __attribute__((weak, visibility("default")));

struct object *memory_slots[SLOT_COUNT(ALLOCATION)];
bool memory_shows_device;
void (*memory_on_reclaim)(struct object *object);
struct object *(*memory_find_mirrored)(uint64_t address);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region allocations = {
    ALLOCATION_WINDOW, SLOT_COUNT(ALLOCATION), 0, 0, ALLOCATION_SLOT_BITS, memory_slots};
static struct region heap = {HEAP_WINDOW, SLOT_COUNT(HEAP), 0, 0, HEAP_SLOT_BITS, NULL};

static size_t shown_count;
static bool is_open_to_host;
static struct queue just_freed, quarantine, unused;
// Records outlive their memory, and scattered through the heap they would slow every malloc.
static struct arena records;
static _Atomic uint64_t reclaimable, in_use[OBJECT_SHARED];

void memory_use_mirror(struct object *(*find)(uint64_t address)) {
    memory_find_mirrored = find;
    // The other device may be a second copy of this engine, which starts at the bottom.
    allocations.cursor = allocations.slot_count / 2;
}

struct object *memory_find_registered(uint64_t address, uint64_t size) {
    return host_ranges_find(address, size);
}

struct object *memory_find_elsewhere(uint64_t address) {
    if (IN_WINDOW(address, HEAP))
        return heap.slots ? heap.slots[SLOT_OF(address, HEAP)] : NULL;
    struct object *object = host_ranges_find(address, 1);
    if (object)
        host_ranges_verify(object);
    return object;
}

static struct region *region_for(enum object_kind kind) {
    return kind == OBJECT_HEAP ? &heap : &allocations;
}

// An overrun of up to the object's own size still lands in its slots.
static uint64_t slots_needed(const struct region *region, uint64_t size) {
    return ((2 * size + (UINT64_C(1) << (region->slot_bits - 1))) >> region->slot_bits) + 1;
}

static void fill_slots(const struct object *object, struct object *value) {
    struct region *region = region_for(object->kind);
    uint64_t first = (object->base - region->window) >> region->slot_bits;
    uint64_t end = first + slots_needed(region, object->size);
    for (uint64_t slot = first; slot < end; slot++)
        region->slots[slot] = value;
    region->high_water = MAX(region->high_water, end);
}

// Goes round the window, so that an address is reused as late as possible.
static uint64_t find_room(struct region *region, uint64_t size) {
    uint64_t needed = slots_needed(region, size), run = 0;
    for (uint64_t tried = 0; tried < region->slot_count + needed; tried++) {
        if (region->cursor == region->slot_count)
            region->cursor = run = 0;
        run = region->slots[region->cursor++] ? 0 : run + 1;
        if (run == needed)
            return region->window +
                   ((4 * (region->cursor - needed) + 1) << (region->slot_bits - 2));
    }
    return 0;
}

void memory_skip_to(uint64_t address) {
    if (IN_WINDOW(address, HEAP))
        heap.cursor = SLOT_OF(address, HEAP);
    else if (IN_WINDOW(address, ALLOCATION))
        allocations.cursor = SLOT_OF(address, ALLOCATION);
}

uint8_t *memory_map_twice(uint64_t base, uint64_t size) {
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    void *host = mmap((void *)base, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (host == MAP_FAILED)
        return NULL;
    void *alias = host == (void *)base ? mremap(host, 0, size, MREMAP_MAYMOVE) : MAP_FAILED;
    if (alias != MAP_FAILED)
        return alias;
    munmap(host, size);
    return NULL;
}

static void protect_if_shown(struct object *object, void *context) {
    (void)context;
    if (object->is_shown)
        mprotect((void *)object->base, MAX(object->size, 1),
                 is_open_to_host ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void memory_open_to_host(bool is_open) {
    is_open_to_host = is_open;
    memory_visit_live(protect_if_shown, NULL);
}

static uint8_t *create_storage(struct object *object) {
    if (object_is_host_visible(object))
        return memory_map_twice(object->base, MAX(object->size, 1));
    uint8_t *data = memory_shows_device && shown_count < MAX_SHOWN
                        ? memory_map_twice(object->base, MAX(object->size, 1))
                        : NULL;
    if (data) {
        object->is_shown = true;
        shown_count++;
        protect_if_shown(object, NULL);
        return data;
    }
    return sparse_try_alloc(object->size);
}

void memory_expect_use(struct object *object, uint64_t bytes) {
    if (object->size < HUGE_PAGE_BYTES || object->is_dense || bytes < object->size / DENSE_SHARE ||
        object->is_freed || object_is_host_visible(object) || memory_find_mirrored)
        return;
    object->is_dense = true;
    madvise(object->data, object->size, MADV_HUGEPAGE);
}

static void destroy_storage(struct object *object) {
    shown_count -= object->is_shown;
    if (!object_is_host_visible(object) && !object->is_shown) {
        sparse_free(object->data, object->size);
    } else if (object->kind != OBJECT_REGISTERED) {
        munmap(object->data, MAX(object->size, 1) + !is_device_address(object->base));
        if (is_device_address(object->base))
            munmap((void *)object->base, MAX(object->size, 1));
    }
    object->data = NULL;
}

static void enqueue(struct queue *queue, struct object *object) {
    object->next_freed = NULL;
    *(queue->count++ ? &queue->last->next_freed : &queue->first) = object;
    queue->last = object;
}

static struct object *dequeue(struct queue *queue) {
    struct object *object = queue->first;
    queue->first = object->next_freed;
    queue->count--;
    return object;
}

static struct object *take_record(void) {
    return unused.count ? dequeue(&unused) : ARENA_NEW(&records, struct object);
}

// ThreadSanitizer keeps the windows for itself. The spare byte keeps objects from touching.
static bool place_among_host_memory(struct object *object) {
    void *data = mmap(NULL, MAX(object->size, 1) + 1, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        return false;
    object->base = (uint64_t)(object->data = data);
    host_ranges_add(object);
    return true;
}

struct object *memory_allocate(enum object_kind kind, uint64_t size) {
    if (size >> (HEAP_BITS - 2))
        return NULL;
    pthread_mutex_lock(&lock);
    struct object *object = take_record();
    *object = (struct object){.kind = kind, .size = size, .accessible = size};
    if (kind == OBJECT_HEAP && !heap.slots)
        heap.slots = sparse_alloc(heap.slot_count * sizeof(void *));
    object->base = find_room(region_for(kind), size);
    if (object_is_host_visible(object) && thread_sanitizer_init &&
        place_among_host_memory(object)) {
        in_use[kind] += size;
    } else if (object->base && (object->data = create_storage(object))) {
        fill_slots(object, object);
        in_use[kind] += size;
    } else {
        enqueue(&unused, object);
        object = NULL;
    }
    pthread_mutex_unlock(&lock);
    return object;
}

struct object *memory_register(void *host, uint64_t size) {
    pthread_mutex_lock(&lock);
    struct object *object = take_record();
    *object = (struct object){(uint64_t)host, size, host, .size = size, .kind = OBJECT_REGISTERED};
    host_ranges_add(object);
    in_use[OBJECT_REGISTERED] += size;
    pthread_mutex_unlock(&lock);
    return object;
}

bool memory_free(struct object *object, struct provenance where) {
    pthread_mutex_lock(&lock);
    bool was_live = !object->is_freed || object->was_unmapped;
    if (was_live) {
        object->freed = where;
        object->is_freed = true;
        object->was_unmapped = false;
        object->accessible = 0;
        in_use[object->kind] -= object->size;
        reclaimable += object->size + OVERHEAD_BYTES;
        enqueue(&just_freed, object);
        if (!is_device_address(object->base))
            host_ranges_remove(object);
    }
    pthread_mutex_unlock(&lock);
    return was_live;
}

void memory_set_dormant(struct object *object, bool is_dormant, struct provenance where) {
    if (object->is_freed != is_dormant)
        in_use[object->kind] += is_dormant ? -object->size : object->size;
    object->freed = where;
    object->is_freed = is_dormant;
    object->accessible = is_dormant ? 0 : object->size;
}

void memory_reclaim(void) {
    if (!reclaimable)
        return;
    pthread_mutex_lock(&lock);
    while (just_freed.count) {
        struct object *object = dequeue(&just_freed);
        if (memory_on_reclaim)
            memory_on_reclaim(object);
        destroy_storage(object);
        enqueue(&quarantine, object);
    }
    // Large allocations would use up the window long before the quarantine is full.
    for (bool crowded = true; quarantine.count && crowded;) {
        const struct object *oldest = quarantine.first;
        const struct region *region = region_for(oldest->kind);
        uint64_t behind =
            (region->cursor - ((oldest->base - region->window) >> region->slot_bits)) %
            region->slot_count;
        crowded = quarantine.count > QUARANTINED_RECORDS || behind > region->slot_count / 2;
        if (crowded && is_device_address(oldest->base))
            fill_slots(oldest, NULL);
        if (crowded)
            enqueue(&unused, dequeue(&quarantine));
    }
    reclaimable = 0;
    pthread_mutex_unlock(&lock);
}

uint64_t memory_reclaimable(void) {
    return atomic_load_explicit(&reclaimable, memory_order_relaxed);
}

uint64_t memory_in_use(enum object_kind kind) {
    return in_use[kind];
}

void memory_visit_live(void (*visit)(struct object *object, void *context), void *context) {
    const struct region *regions[] = {&allocations, &heap};
    for (size_t i = 0; i < COUNT_OF(regions); i++) {
        for (uint64_t slot = 0; slot < regions[i]->high_water;) {
            struct object *object = regions[i]->slots[slot];
            slot += object ? slots_needed(regions[i], object->size) : 1;
            if (object && !object->is_freed)
                visit(object, context);
        }
    }
    object_list registered = {0};
    host_ranges_list(&registered);
    EACH(object, &registered)
        visit(*object, context);
    vec_deinit(&registered);
}

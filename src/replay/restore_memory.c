// A saved launch's objects. Whatever their addresses, the engine reaches them through storage of
// their own, so a file cannot make it touch the host's memory.
#include "check/uninit/definedness.h"
#include "cuda/regions.h"
#include "replay/restore.h"

#include <inttypes.h>
#include <sys/mman.h>

// An address this near an object is taken to have strayed from it, as on the CPU engine.
enum { LEAST_REACH = 1 << (ALLOCATION_SLOT_BITS - 2) };

static const struct saved_launch *launch;
static struct object **objects; // as in the launch's list

// The index of the first object that starts above the address.
static size_t index_above(uint64_t address) {
    size_t low = 0, high = launch->objects.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (launch->objects.items[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t distance(const struct object *object, uint64_t address) {
    return address < object->base ? object->base - address
                                  : address - MIN(address, object->base + object->size);
}

// What the engine has allocated in this process, such as the heap, it finds for itself.
static struct object *find(uint64_t address) {
    size_t above = index_above(address);
    struct object *nearest = above ? objects[above - 1] : NULL;
    if (nearest && address - nearest->base < nearest->size)
        return nearest;
    if (above < launch->objects.count &&
        (!nearest || distance(objects[above], address) < distance(nearest, address)))
        nearest = objects[above];
    bool is_ours = IN_WINDOW(address, HEAP) ||
                   (IN_WINDOW(address, ALLOCATION) && memory_slots[SLOT_OF(address, ALLOCATION)]);
    return nearest && !is_ours && distance(nearest, address) <= MAX(nearest->size, LEAST_REACH)
               ? nearest
               : NULL;
}

static struct object object_of(const struct saved_object *saved) {
    static const enum object_kind KINDS[] = {
        [SAVED_BUFFER] = OBJECT_DEVICE,     [SAVED_HEAP] = OBJECT_HEAP,
        [SAVED_VARIABLE] = OBJECT_VARIABLE, [SAVED_CONSTANT] = OBJECT_CONSTANT,
        [SAVED_TENSOR] = OBJECT_TENSOR,
    };
    return (struct object){saved->base,
                           saved->is_freed ? 0 : saved->size,
                           .size = saved->size,
                           .kind = KINDS[saved->kind],
                           .is_freed = saved->is_freed,
                           .is_read_only = saved->is_read_only,
                           .name = *saved->name ? saved->name : NULL,
                           .allocated = {restore_stack(saved->allocated)},
                           .freed = {restore_stack(saved->freed)}};
}

static uint64_t page_of(uint64_t address) {
    return address / PAGE_BYTES * PAGE_BYTES;
}

static void hide(uint64_t start, uint64_t end) {
    if (start < end)
        munmap((void *)start, end - start);
}

// Maps a run of objects that share pages, for gdb, which can then read only what was saved.
// Returns the index after them.
static size_t show_objects(size_t first) {
    const struct saved_object *saved = launch->objects.items;
    uint64_t start = page_of(saved[first].base), end = start + PAGE_BYTES;
    size_t after = first;
    for (; after < launch->objects.count && saved[after].base < end; after++)
        end = round_up(saved[after].base + MAX(saved[after].size, 1), PAGE_BYTES);
    uint8_t *alias = memory_map_twice(start, end - start);
    if (!alias) {
        notice(MESSAGE_NOTE,
               "gdb cannot show the buffer at %#" PRIx64 ", whose address is in use here",
               saved[first].base);
        return after;
    }
    uint64_t shown_end = start;
    for (size_t i = first; i < after; i++) {
        objects[i]->data = alias + (saved[i].base - start);
        EACH(piece, &saved[i].pieces) {
            hide(shown_end, page_of(saved[i].base + piece->offset));
            shown_end = round_up(saved[i].base + piece->offset + piece->data.size, PAGE_BYTES);
        }
    }
    hide(shown_end, end);
    return after;
}

// The kernel may free it, so it must be the allocator's own.
static struct object *restore_heap_block(const struct object *described) {
    memory_skip_to(described->base);
    struct object *object = memory_allocate(OBJECT_HEAP, described->size);
    if (!object || object->base != described->base)
        return NULL;
    object->allocated = described->allocated;
    if (described->is_freed)
        memory_free(object, described->freed);
    return object;
}

static void fill(struct object *object, const struct saved_piece *piece) {
    memcpy(object->data + piece->offset, piece->data.bytes, piece->data.size);
    if (!piece->unwritten.size || !(checks.enabled & CHECK_BIT(UNINIT)))
        return;
    struct definedness *record = definedness_require(object);
    for (uint64_t i = 0, at = piece->offset; i < piece->unwritten.size; i++, at++)
        if (piece->unwritten.bytes[i])
            definedness_set(
                record, at / 4, bits_in_word(at, 1),
                (struct taint){(uint32_t)(uint8_t)piece->unwritten.bytes[i] << 8 * (at % 4)});
}

static bool is_at_possible_address(const struct saved_object *saved) {
    uint64_t last = saved->base + saved->size;
    if (saved->kind == SAVED_HEAP)
        return IN_WINDOW(saved->base, HEAP) && IN_WINDOW(last, HEAP);
    return last < HEAP_WINDOW || saved->base >= WINDOWS_END;
}

static struct err *restore_object(size_t index) {
    const struct saved_object *saved = &launch->objects.items[index];
    struct object *object = objects[index];
    if (saved->kind == SAVED_HEAP) {
        objects[index] = restore_heap_block(object);
        free(object);
        object = objects[index];
    } else if (!object->is_freed && !object->data) {
        object->data = sparse_try_alloc(object->size);
    }
    if (!object || (!object->data && !object->is_freed))
        return err_create(ERR_OS, "there is no room here for its buffer of %s bytes",
                          GROUPED(saved->size));
    for (size_t i = 0; object->data && i < saved->pieces.count; i++)
        fill(object, &saved->pieces.items[i]);
    if (saved->kind != SAVED_HEAP) // what the engine allocates must keep clear of it
        memory_skip_to(saved->base + 2 * saved->size + (UINT64_C(2) << ALLOCATION_SLOT_BITS));
    return NULL;
}

static void restore_regions(void) {
    EACH(pool, &launch->pools)
        regions_add_pool((struct range){pool->start, pool->end}, pool->is_librarys);
    EACH(saved, &launch->regions) {
        struct region region = {object_of(saved), saved->size};
        struct provenance freed = region.object.freed;
        region.object.is_freed = false;
        region.object.freed = (struct provenance){0};
        regions_add(region);
        if (saved->is_freed)
            regions_free((struct range){saved->base, saved->base + saved->size}, freed.host);
    }
}

struct err *restore_memory(const struct saved_launch *saved, bool is_for_debugger) {
    launch = saved;
    objects = NEW_ARRAY(struct object *, saved->objects.count);
    for (size_t i = 0; i < saved->objects.count; i++) {
        if (!is_at_possible_address(&saved->objects.items[i]))
            return err_create(ERR_MALFORMED, "it has a buffer at an address that none can have");
        objects[i] = NEW(struct object);
        *objects[i] = object_of(&saved->objects.items[i]);
    }
    memory_use_mirror(find);
    for (size_t i = 0; is_for_debugger && i < saved->objects.count;)
        i = objects[i]->kind == OBJECT_HEAP ? i + 1 : show_objects(i);
    struct err *err = NULL;
    for (size_t i = 0; !err && i < saved->objects.count; i++)
        err = restore_object(i);
    restore_regions();
    return err;
}

static int compare_with_piece(const void *offset, const void *piece) {
    const struct saved_piece *saved = piece;
    uint64_t at = *(const uint64_t *)offset;
    return at < saved->offset ? -1 : at >= saved->offset + saved->data.size;
}

static void before_access(const struct access *access) {
    size_t above = object_is_global(access->object) ? index_above(access->object->base) : 0;
    if (!above || objects[above - 1] != access->object)
        return;
    const struct saved_object *saved = &launch->objects.items[above - 1];
    const struct saved_piece *piece = NULL;
    EACH_BIT(lane, access->lanes) {
        uint64_t offset = access->start + access->offsets[lane];
        if (piece && !compare_with_piece(&offset, piece))
            continue;
        if (saved->pieces.count &&
            (piece = bsearch(&offset, saved->pieces.items, saved->pieces.count, sizeof *piece,
                             compare_with_piece)))
            continue;
        builder_mute_blocks(true); // what it reads means nothing
        notice(MESSAGE_REFUSAL,
               "the replay was ended where it reached memory that the saved launch had "
               "not touched, and that the file therefore lacks");
        launch_fail(access->warp->launch, LAUNCH_UNSUPPORTED);
        access->warp->budget = 0;
        return;
    }
}

const struct observer unsaved_memory_observer = {.before_access = before_access};

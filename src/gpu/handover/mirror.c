#include "gpu/handover/mirror.h"

#include "check/uninit/definedness.h"
#include "gpu/handover/debug_pages.h"
#include "gpu/memory/pattern.h"
#include "gpu/memory/writes.h"
#include "gpu/streams/pinned.h"

enum { PIECE_BYTES = 1 << 16 };
static const uint64_t MAX_SHOWN_BYTES = UINT64_C(4) << 30;

// It stays with its allocation, since the checkers remember objects.
struct mirror {
    struct object object;
    atomic_bool is_open;
    bool is_remembered;
    bool has_unwritten, owns_data, is_in_place,
        is_shared; // the last, with another process or device
    struct piece {
        atomic_bool is_fetched;
        uint64_t hash; // as it was fetched for a debugger
    } * pieces;
};

static struct {
    pthread_mutex_t lock;
    struct gpu_context *context;
    bool is_for_debugger;
    VEC(struct mirror *) open, remembered;
    const char *_Atomic problem;
    struct {
        const struct mirror_copy *items;
        size_t count;
    } preferred;
} current = {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

// The record starts as written, so that it takes memory only for what is fetched.
static void mark_unwritten(struct object *object, struct range piece) {
    const struct gpu_allocation *allocation = allocation_at(object->base);
    EACH(range, &allocation->unwritten) {
        uint64_t start = MAX(range->start, piece.start) - object->base,
                 end = MIN(range->end, piece.end);
        if (object->base + start < end)
            checks_assume_written((struct span){object, start, end - object->base - start}, false);
    }
}

static size_t piece_count(const struct object *object) {
    return object->size / PIECE_BYTES + 1;
}

static bool is_on_another_device(const struct gpu_allocation *allocation) {
    return !object_is_host_visible(&allocation->object) && allocation->context &&
           allocation->context->device != current.context->device;
}

static void give_storage(struct mirror *mirror) {
    struct object *object = &mirror->object;
    object->data = mirror->is_in_place ? (uint8_t *)object->base : shown_alias(object->base);
    if (!mirror->is_in_place && object->size && !shown_alias(object->base + object->size - 1))
        object->data = NULL;
    if ((mirror->owns_data = !object->data) && !(object->data = sparse_try_alloc(object->size))) {
        current.problem = "the host has no room for a copy of its memory";
        mirror->owns_data = false;
        object->is_freed = true;
        object->accessible = 0;
    }
}

static size_t piece_size(const struct object *object, uint64_t piece) {
    return MIN(PIECE_BYTES, object->size - piece * PIECE_BYTES);
}

static uint64_t piece_hash(const struct object *object, uint64_t piece) {
    return hash_bytes(0, object->data + piece * PIECE_BYTES, piece_size(object, piece));
}

static bool read_device(uint8_t *to, uint64_t address, size_t size) {
    bool is_read = context_copy(current.context, (uint64_t)to, address, size);
    EACH(copy, &current.preferred) {
        uint64_t start = MAX(address, copy->range.start),
                 end = MIN(address + size, copy->range.end);
        if (start < end)
            is_read &= context_copy(current.context, (uint64_t)to + (start - address),
                                    copy->address + (start - copy->range.start), end - start);
    }
    return is_read;
}

static void fetch_piece(struct mirror *mirror, uint64_t index) {
    struct object *object = &mirror->object;
    struct piece *piece = &mirror->pieces[index];
    uint64_t offset = index * PIECE_BYTES;
    pthread_mutex_lock(&current.lock);
    if (!piece->is_fetched && !mirror->is_in_place && context_enter(current.context)) {
        CUstreamCaptureMode mode = capture_relax();
        if (!read_device(object->data + offset, object->base + offset, piece_size(object, index)))
            current.problem = "its memory could not be read";
        capture_restore(mode);
        context_leave();
        if (is_checking(CHECK_BIT(UNINIT)) && !object->name)
            pattern_mark(object, offset, piece_size(object, index));
        if (mirror->has_unwritten)
            mark_unwritten(
                object, (struct range){object->base + offset, object->base + offset + PIECE_BYTES});
        piece->hash = current.is_for_debugger ? piece_hash(object, index) : 0;
    }
    piece->is_fetched = true;
    pthread_mutex_unlock(&current.lock);
}

// Host-visible memory becomes plain, so that the checkers leave its pages alone.
static void open_mirror(struct mirror *mirror, const struct gpu_allocation *allocation) {
    struct object *object = &mirror->object;
    struct history *history = object->history;
    *object = allocation->object;
    object->history = history;
    mirror->owns_data = false;
    mirror->is_in_place = current.is_for_debugger && object_is_host_visible(object);
    mirror->is_shared = allocation->source == SOURCE_IMPORT || allocation->is_exported ||
                        is_on_another_device(allocation);
    mirror->pieces = sparse_alloc(piece_count(object) * sizeof *mirror->pieces);
    if (allocation->was_protected) // a worker's fault could not get the engine's lock
        pinned_release_all();
    if (object_is_host_visible(object))
        object->kind = object->name ? OBJECT_VARIABLE : OBJECT_DEVICE;
    if (!object->is_freed)
        give_storage(mirror);
    mirror->has_unwritten =
        object->data && is_checking(CHECK_BIT(UNINIT)) && allocation_has_unwritten(allocation);
    if (mirror->has_unwritten)
        definedness_require(object)->first_gap = NEVER_WHOLE;
    // The engine reads a string literal without making an access.
    if (object->data && object->name && object->size)
        fetch_piece(mirror, 0);
    vec_push(&current.open, mirror);
    mirror->is_open = true;
}

static struct object *find(uint64_t address) {
    struct gpu_allocation *allocation = current.context ? allocation_at(address) : NULL;
    if (!allocation)
        return NULL;
    struct mirror *mirror = __atomic_load_n(&allocation->mirror, __ATOMIC_ACQUIRE);
    if (mirror && mirror->is_open)
        return &mirror->object;
    pthread_mutex_lock(&current.lock);
    mirror = allocation->mirror ?: NEW(struct mirror);
    if (!mirror->is_open)
        open_mirror(mirror, allocation);
    __atomic_store_n(&allocation->mirror, mirror, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&current.lock);
    return &mirror->object;
}

void mirror_install(void) {
    memory_use_mirror(find);
}

static bool is_worth_showing(const struct gpu_allocation *allocation) {
    return !allocation->object.is_freed && !object_is_host_visible(&allocation->object) &&
           !is_on_another_device(allocation);
}

// gdb may look at anything, and we would not know. Past the limit, it is told that it cannot.
static void show_everything(void) {
    uint64_t room = MAX_SHOWN_BYTES;
    EACH_ALLOCATION(each) {
        if (is_worth_showing(each) && each->object.size <= room) {
            shown_request(each->object.base, each->object.size);
            room -= each->object.size;
        }
    }
    shown_map();
    EACH_ALLOCATION(each) {
        struct mirror *mirror = is_worth_showing(each) ? (void *)find(each->object.base) : NULL;
        for (uint64_t piece = 0; mirror && mirror->object.data && !mirror->owns_data &&
                                 piece * PIECE_BYTES < each->object.size;
             piece++)
            fetch_piece(mirror, piece);
    }
}

void mirror_begin(struct gpu_context *context, bool is_for_debugger) {
    current.context = context;
    current.is_for_debugger = is_for_debugger;
    current.problem = NULL;
    if (is_for_debugger)
        show_everything();
}

void mirror_fetch(const struct access *access) {
    const struct object *object = access->object;
    if (!object_is_global(object) || object->kind == OBJECT_HEAP ||
        object->kind == OBJECT_WORKSPACE)
        return;
    struct mirror *mirror = (struct mirror *)access->object;
    if (UNLIKELY(mirror->is_shared))
        current.problem = "it shares memory with another process or device";
    EACH_BIT(lane, access->is_contiguous ? 0x80000001 : access->lanes) {
        uint64_t first = access->start + access->offsets[lane], last = first + access->size - 1;
        for (uint64_t piece = first / PIECE_BYTES; piece <= last / PIECE_BYTES; piece++)
            if (UNLIKELY(!mirror->pieces[piece].is_fetched))
                fetch_piece(mirror, piece);
    }
}

void mirror_fetch_part(struct object *object, uint64_t offset, uint64_t size) {
    for (uint64_t piece = offset / PIECE_BYTES;
         object->kind != OBJECT_HEAP && piece * PIECE_BYTES < offset + size; piece++)
        fetch_piece((struct mirror *)object, piece);
}

void mirror_prefer(const struct mirror_copy *copies, size_t count) {
    current.preferred.items = copies;
    current.preferred.count = count;
}

const char *mirror_problem(void) {
    return current.problem;
}

bool mirror_write_back(void) {
    bool is_written = true;
    EACH(each, &current.open) {
        const struct object *object = &(*each)->object;
        for (uint64_t i = 0; !(*each)->is_in_place && i < piece_count(object); i++)
            if ((*each)->pieces[i].is_fetched && (*each)->pieces[i].hash != piece_hash(object, i))
                is_written &=
                    context_copy(current.context, object->base + i * PIECE_BYTES,
                                 (uint64_t)object->data + i * PIECE_BYTES, piece_size(object, i));
    }
    writes_note_anywhere();
    return is_written;
}

void mirror_end(void) {
    while (current.open.count) {
        struct mirror *mirror = vec_pop(&current.open);
        struct object *object = &mirror->object;
        definedness_drop(object);
        if (!mirror->is_remembered)
            vec_push(&current.remembered, mirror);
        mirror->is_remembered = true;
        if (mirror->owns_data)
            sparse_free(object->data, object->size);
        sparse_free(mirror->pieces, piece_count(object) * sizeof *mirror->pieces);
        object->data = NULL;
        mirror->is_open = false;
    }
    shown_unmap();
    mirror_prefer(NULL, 0);
    current.context = NULL;
}

void mirror_forget_accesses(void) {
    while (current.remembered.count) {
        struct mirror *mirror = vec_pop(&current.remembered);
        memory_on_reclaim(&mirror->object);
        mirror->is_remembered = false;
    }
}

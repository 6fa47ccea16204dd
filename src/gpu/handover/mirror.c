#include "gpu/handover/mirror.h"

#include "check/taint/definedness.h"

enum { PIECE_BYTES = 1 << 16 };

// It stays with its allocation, since the checkers remember objects.
struct mirror {
    struct object object;
    atomic_bool is_open;
    atomic_bool *is_fetched; // by piece
};

static struct {
    pthread_mutex_t lock;
    struct context *context;
    VEC(struct mirror *) open;
    const char *_Atomic problem;
} current = {PTHREAD_MUTEX_INITIALIZER};

static void mark_unwritten(struct object *object, const struct allocation *allocation) {
    if (!is_checking(CHECK_BIT(UNINIT)) || !allocation_has_unwritten(allocation))
        return;
    definedness_begin_unwritten(object);
    EACH(range, &allocation->written)
        definedness_transfer((struct span){object, range->start, range->end - range->start}, NULL);
}

// Host-visible memory becomes plain, since the host cannot reach this copy.
static void open_mirror(struct mirror *mirror, const struct allocation *allocation) {
    struct object *object = &mirror->object;
    *object = allocation->object;
    if (object_is_host_visible(object))
        object->kind = object->name ? OBJECT_VARIABLE : OBJECT_DEVICE;
    if (allocation->source == SOURCE_IMPORT || allocation->is_exported ||
        (allocation->object.kind == OBJECT_DEVICE && allocation->context &&
         allocation->context->device != current.context->device))
        current.problem = "it shares memory with another process or device";
    if (!object->is_freed && !(object->data = sparse_try_alloc(object->size))) {
        current.problem = "the host has no room for a copy of its memory";
        object->is_freed = true;
        object->accessible = 0;
    }
    mirror->is_fetched = sparse_alloc(object->size / PIECE_BYTES + 1);
    if (object->data)
        mark_unwritten(object, allocation);
    vec_push(&current.open, mirror);
    mirror->is_open = true;
}

static struct object *find(uint64_t address) {
    struct allocation *allocation = current.context ? allocation_at(address) : NULL;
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

void mirror_begin(struct context *context) {
    current.context = context;
    current.problem = NULL;
}

static void fetch_piece(struct mirror *mirror, uint64_t piece) {
    const struct object *object = &mirror->object;
    uint64_t offset = piece * PIECE_BYTES;
    pthread_mutex_lock(&current.lock);
    if (!mirror->is_fetched[piece] && context_enter(current.context)) {
        CUstreamCaptureMode mode = capture_relax();
        if (!context_copy(current.context, (uint64_t)object->data + offset, object->base + offset,
                          MIN(PIECE_BYTES, object->size - offset)))
            current.problem = "its memory could not be read";
        capture_restore(mode);
        context_leave();
    }
    mirror->is_fetched[piece] = true;
    pthread_mutex_unlock(&current.lock);
}

// An access is aligned to its size, and so lies in one piece, unless its object is not aligned.
void mirror_fetch(const struct access *access) {
    const struct object *object = access->object;
    if (!object_is_global(object) || object->kind == OBJECT_HEAP ||
        object->kind == OBJECT_WORKSPACE)
        return;
    struct mirror *mirror = (struct mirror *)access->object;
    EACH_BIT(lane, access->is_contiguous ? 0x80000001 : access->lanes) {
        uint64_t first = access->start + access->offsets[lane], last = first + access->size - 1;
        for (uint64_t piece = first / PIECE_BYTES; piece <= last / PIECE_BYTES; piece++)
            if (UNLIKELY(!mirror->is_fetched[piece]))
                fetch_piece(mirror, piece);
    }
}

const char *mirror_problem(void) {
    return current.problem;
}

void mirror_end(void) {
    while (current.open.count) {
        struct mirror *mirror = vec_pop(&current.open);
        struct object *object = &mirror->object;
        memory_on_reclaim(object);
        if (object->data)
            sparse_free(object->data, object->size);
        sparse_free(mirror->is_fetched, object->size / PIECE_BYTES + 1);
        object->data = NULL;
        mirror->is_open = false;
    }
    current.context = NULL;
}

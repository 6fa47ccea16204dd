#include "replay/captured.h"

#include "check/uninit/definedness.h"
#include "check/uninit/host_writes.h"
#include "cuda/regions.h"
#include "finding/link.h"
#include "finding/settings.h"

#include <ctype.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

enum { PAGES_REMEMBERED = 256, LONGEST_STEM = 64 };

static struct spinlock open_lock; // findings come from any worker
static VEC(struct capture *) open_captures;
static struct capture *running;

static bool is_in_kernel(const struct finding *finding, const struct kernel *kernel) {
    EACH(site, &finding->sites)
        if (site->is_culprit && site->on_device && site->frames.count &&
            (!kernel || !strcmp(vec_last(&site->frames)->function ?: "", kernel->function->name)))
            return true;
    return false;
}

static struct capture *owner_of(const struct finding *finding) {
    if (running && is_in_kernel(finding, running->kernel))
        return running;
    for (size_t i = open_captures.count; i--;)
        if (is_in_kernel(finding, open_captures.items[i]->kernel))
            return open_captures.items[i];
    return running;
}

static void on_error(const struct message *message) {
    if (!is_in_kernel(&message->finding, NULL))
        return;
    spinlock_take(&open_lock);
    struct capture *capture = owner_of(&message->finding);
    if (capture)
        vec_push(
            &capture->errors,
            (struct captured_error){finding_kinds[message->finding.kind].name, message->counter});
    spinlock_release(&open_lock);
    if (!capture)
        notice(MESSAGE_NOTE,
               "a launch with an error was not saved: on a GPU, that needs the kernel's PTX, and a "
               "launch that is neither in a graph nor beside another thread's");
}

__attribute__((constructor)) static void listen_for_errors(void) {
    if (settings_get()->launch_folder)
        builder_on_error = on_error;
}

struct capture *capture_open(const struct kernel *kernel) {
    static uint64_t count;
    if (!settings_get()->launch_folder)
        return NULL;
    struct capture *capture = NEW(struct capture);
    capture->kernel = kernel;
    spinlock_take(&open_lock);
    capture->number = ++count;
    vec_push(&open_captures, capture);
    spinlock_release(&open_lock);
    return capture;
}

void capture_give_up(struct capture *capture, const char *why) {
    if (capture && !capture->problem)
        capture->problem = why;
}

void capture_add_caveat(struct capture *capture, const char *why) {
    if (capture && !capture->caveat)
        capture->caveat = why;
}

struct captured_object *capture_object(struct capture *capture, struct object *object) {
    struct captured_object **place =
        (struct captured_object **)map_place(&capture->by_object, &object->base, sizeof(uint64_t));
    if (!*place) {
        *place = ARENA_NEW(&capture->arena, struct captured_object);
        **place = (struct captured_object){object, *object};
        vec_push(&capture->objects, *place);
    }
    return *place;
}

// A NaN or a division by zero from an earlier launch is just a value to this one.
static struct saved_bytes unwritten_bits(struct arena *arena, struct object *object,
                                         uint64_t offset, uint64_t size) {
    struct definedness *record = object->definedness;
    uint64_t end = (offset + size + 3) / 4;
    if (record && object_is_host_visible(object))
        host_writes_catch_up((struct span){object, offset, size});
    if (!record || definedness_next_gap(record, offset / 4, end) == end)
        return (struct saved_bytes){0};
    char *mask = arena_alloc(arena, size);
    for (uint64_t word = offset / 4; word < end; word++) {
        struct taint taint = definedness_get(record, word);
        for (uint64_t at = MAX(4 * word, offset); at < MIN(4 * word + 4, offset + size); at++)
            mask[at - offset] = (char)(taint.cause & CAUSE_NAN ? 0 : taint.bits >> 8 * (at % 4));
    }
    return (struct saved_bytes){mask, size};
}

void capture_pages(struct capture *capture, struct captured_object *captured, uint64_t offset,
                   uint64_t size) {
    struct object *object = captured->live;
    if (captured->is_new || object->is_freed || !object->data)
        return;
    uint64_t end = object->base + MIN(offset + size, object->size);
    for (uint64_t page = (object->base + offset) / PAGE_BYTES; page * PAGE_BYTES < end; page++) {
        uint64_t start = MAX(page * PAGE_BYTES, object->base), at = start - object->base,
                 length = MIN((page + 1) * PAGE_BYTES - start, object->size - at);
        if (capture->bytes > MAX_SAVED_BYTES - PAGE_BYTES) {
            capture_give_up(capture, "it touches more than 2 GiB of memory");
            return;
        }
        void **place = map_place(&capture->pages, &start, sizeof start);
        if (*place)
            continue;
        *place = captured;
        capture->bytes += length;
        if (capture->fetch)
            capture->fetch(object, at, length);
        vec_push(
            &captured->pieces,
            (struct saved_piece){at,
                                 {arena_copy(&capture->arena, object->data + at, length), length},
                                 unwritten_bits(&capture->arena, object, at, length)});
    }
}

static bool is_capturable(const struct object *object) {
    return object && object_is_global(object) && object->kind != OBJECT_WORKSPACE;
}

static void keep_page(const struct access *access, uint64_t offset) {
    static _Thread_local struct kept { uint64_t capture, start; } kept[PAGES_REMEMBERED];
    uint64_t base = access->object->base, page = (base + offset) / PAGE_BYTES,
             start = MAX(page * PAGE_BYTES, base);
    struct kept *place = &kept[(page ^ page >> 12) % PAGES_REMEMBERED];
    if (place->capture == running->number && place->start == start)
        return;
    spinlock_take(&running->lock);
    capture_pages(running, capture_object(running, access->object), offset, 1);
    spinlock_release(&running->lock);
    *place = (struct kept){running->number, start};
}

static void before_access(const struct access *access) {
    if (!is_capturable(access->object) || running->problem)
        return;
    if (access->object->kind == OBJECT_ARRAY ||
        (access->op->insn && ptx_ops[access->op->insn->row].unit == UNIT_TEXTURE))
        capture_give_up(running, "it uses textures or surfaces");
    EACH_BIT(lane, access->is_contiguous || access->is_uniform ? 0x80000001 : access->lanes) {
        uint64_t first = access->start + access->offsets[lane];
        keep_page(access, first);
        keep_page(access, first + access->size - 1);
    }
}

static void on_fault(const struct fault *fault) {
    const struct object *named[] = {fault->object, fault->landed_in};
    spinlock_take(&running->lock);
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (is_capturable(named[i]))
            capture_object(running, (struct object *)named[i]);
    spinlock_release(&running->lock);
}

static void on_heap_allocate(struct object *object) {
    spinlock_take(&running->lock);
    capture_object(running, object)->is_new = true;
    spinlock_release(&running->lock);
}

static void on_heap_free(struct object *object) {
    spinlock_take(&running->lock);
    capture_object(running, object);
    spinlock_release(&running->lock);
}

static void on_frame_begin(struct warp *warp, struct frame *frame) {
    if (frame->program->module != warp->launch->kernel->module)
        capture_give_up(running, "it calls a function of another module");
}

static void on_block_end(struct block *block) {
    __atomic_fetch_add(&running->blocks_finished, !block->live_warps, __ATOMIC_RELAXED);
}

static void on_launch_begin(struct launch *launch) {
    spinlock_take(&open_lock);
    EACH(each, &open_captures)
        if ((*each)->launch == launch)
            running = *each;
    spinlock_release(&open_lock);
    running->region_time = regions_launch_time ?: regions_time;
    if (launch->parking)
        capture_add_caveat(running, "it waited for other work, which is not saved with it");
}

void capture_attach(struct capture *capture, struct launch *launch, object_fetcher *fetch) {
    static const struct observer observer = {.on_launch_begin = on_launch_begin,
                                             .on_block_end = on_block_end,
                                             .on_frame_begin = on_frame_begin,
                                             .before_access = before_access,
                                             .on_heap_allocate = on_heap_allocate,
                                             .on_heap_free = on_heap_free,
                                             .on_fault = on_fault};
    if (!capture)
        return;
    capture->launch = launch;
    capture->fetch = fetch;
    launch_attach(launch, &observer);
}

void capture_expect_error(struct capture *capture, const char *kind) {
    if (capture)
        vec_push(&capture->errors, (struct captured_error){kind});
}

void capture_forget_errors(struct capture *capture) {
    capture->errors.count = 0;
}

// A finding may have been taken back.
bool capture_has_errors(const struct capture *capture) {
    for (size_t i = 0; capture && i < capture->errors.count; i++)
        if (!capture->errors.items[i].counter || *link_counter(capture->errors.items[i].counter))
            return true;
    return false;
}

// The kernel's own name, without its scopes and arguments.
static const char *stem_for(struct arena *arena, const char *mangled) {
    char *plain = cplus_demangle_v3(mangled, 0);
    const char *name = plain ?: mangled, *end = strchrnul(name, '<'), *start = end;
    while (start > name && (isalnum((uint8_t)start[-1]) || start[-1] == '_'))
        start--;
    const char *stem =
        start < end ? arena_strndup(arena, start, MIN(end - start, LONGEST_STEM)) : "kernel";
    free(plain);
    return stem;
}

static void save(struct capture *capture) {
    const char *name = capture->kernel->function->name;
    struct saved_launch saved = {0};
    if (!capture->problem)
        saved = describe_capture(capture);
    struct text path = {0};
    struct err *err = capture->problem ? err_create(ERR_UNSUPPORTED, "%s", capture->problem)
                                       : launch_file_write(&saved, settings_get()->launch_folder,
                                                           stem_for(&capture->arena, name), &path);
    if (err)
        notice(err->code == ERR_OS ? MESSAGE_REFUSAL : MESSAGE_NOTE,
               "a launch of " FUNCTION_NAME " was not saved: %s", name, err->text);
    else
        notice(MESSAGE_NOTE,
               "saved a launch of " FUNCTION_NAME ", with the program's code and data, for "
               "warpcheck replay or debug: %s",
               name, path.bytes);
    err_destroy(err);
    text_deinit(&path);
}

bool capture_close(struct capture *capture) {
    if (!capture)
        return false;
    spinlock_take(&open_lock);
    size_t kept = 0;
    EACH(each, &open_captures)
        if (*each != capture)
            open_captures.items[kept++] = *each;
    open_captures.count = kept;
    running = running == capture ? NULL : running;
    spinlock_release(&open_lock);
    bool is_due = capture_has_errors(capture);
    if (is_due)
        save(capture);
    EACH(object, &capture->objects)
        vec_deinit(&(*object)->pieces);
    vec_deinit(&capture->objects);
    vec_deinit(&capture->errors);
    map_deinit(&capture->by_object);
    map_deinit(&capture->pages);
    arena_deinit(&capture->arena);
    free(capture);
    return is_due;
}

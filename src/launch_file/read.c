#include "base/cursor.h"
#include "launch_file/fields.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

// Limits of every GPU, and of what the engine's own counters hold.
enum { MAX_THREADS = 1024, MAX_CLUSTER = 16, MAX_SHARED_BYTES = 1 << 20, MAX_FRAMES = 4096 };
enum { MAX_MULTIPROCESSORS = 1 << 12, MAX_RESIDENT = 1 << 18, MAX_REGISTERS = 256 };
static const uint64_t MAX_FIELD_BYTES = 3 * MAX_SAVED_BYTES, MAX_LIST_BYTES = 1 << 28,
                      ADDRESS_END = UINT64_C(1) << 57;

struct reader {
    struct field_coder coder;
    struct cursor in;
    struct arena *arena;
    uint64_t list_bytes;
};

static void get_number(struct field_coder *coder, uint64_t *number) {
    *number = cursor_uleb(&((struct reader *)coder)->in);
}

static void get_bytes(struct field_coder *coder, struct saved_bytes *bytes) {
    struct cursor *in = &((struct reader *)coder)->in;
    bytes->size = cursor_uleb(in);
    bytes->bytes = (const char *)cursor_bytes(in, bytes->size);
    if (cursor_uint(in, 1) || in->overrun) {
        in->overrun = true;
        *bytes = (struct saved_bytes){""};
    }
}

static void *get_list(struct field_coder *coder, void *items, size_t *count, size_t item_size) {
    struct reader *r = (struct reader *)coder;
    *count = cursor_uleb(&r->in);
    if (*count > cursor_left(&r->in) || (r->list_bytes += *count * item_size) > MAX_LIST_BYTES) {
        r->in.overrun = true;
        *count = 0;
    }
    return *count ? arena_alloc(r->arena, *count * item_size) : items;
}

static bool is_geometry_sound(const struct saved_launch *launch) {
    uint64_t threads = 1, blocks = 1;
    bool has_clusters = launch->cluster[0] || launch->cluster[1] || launch->cluster[2];
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t grid = launch->grid[axis], cluster = has_clusters ? launch->cluster[axis] : 1;
        if (grid - 1 >= (axis ? UINT16_MAX : INT32_MAX) || launch->shape[axis] - 1 >= MAX_THREADS ||
            cluster - 1 >= MAX_CLUSTER || grid % cluster)
            return false;
        threads *= launch->shape[axis];
        blocks *= cluster;
    }
    return threads <= MAX_THREADS && blocks <= MAX_CLUSTER &&
           launch->dynamic_shared_bytes <= MAX_SHARED_BYTES &&
           launch->multiprocessors - 1 < MAX_MULTIPROCESSORS &&
           launch->resident_limit - 1 < MAX_RESIDENT && launch->registers <= MAX_REGISTERS &&
           launch->serial && launch->stack.count <= MAX_FRAMES;
}

static bool is_object_sound(const struct saved_object *object) {
    if (!object->base || object->base >= ADDRESS_END || object->size > ADDRESS_END - object->base ||
        object->kind > SAVED_TENSOR || object->allocated.count > MAX_FRAMES ||
        object->freed.count > MAX_FRAMES || (object->is_freed && object->pieces.count))
        return false;
    uint64_t end = 0;
    EACH(piece, &object->pieces) {
        if (piece->offset < end || piece->offset > object->size ||
            piece->data.size > object->size - piece->offset ||
            (piece->unwritten.size && piece->unwritten.size != piece->data.size))
            return false;
        end = piece->offset + piece->data.size;
    }
    return true;
}

static int compare_with_pool(const void *address, const void *pool) {
    const struct saved_pool *range = pool;
    uint64_t at = *(const uint64_t *)address;
    return at < range->start ? -1 : at >= range->end;
}

static bool is_memory_sound(const struct saved_launch *launch) {
    uint64_t end = 0;
    EACH(object, &launch->objects) {
        if (!is_object_sound(object) || object->base < end || object->kind == SAVED_TENSOR ||
            (object->kind >= SAVED_VARIABLE && !*object->name))
            return false;
        end = object->base + MAX(object->size, 1);
    }
    end = 0;
    EACH(pool, &launch->pools) {
        if (pool->start < end || pool->end <= pool->start || pool->end > ADDRESS_END)
            return false;
        end = pool->end;
    }
    EACH(region, &launch->regions) {
        const struct saved_pool *pool =
            launch->pools.count ? bsearch(&region->base, launch->pools.items, launch->pools.count,
                                          sizeof *pool, compare_with_pool)
                                : NULL;
        if (!is_object_sound(region) || !pool || !region->size ||
            region->size > pool->end - region->base ||
            (region->kind != SAVED_BUFFER && region->kind != SAVED_TENSOR))
            return false;
    }
    return true;
}

const char *launch_file_parse(struct launch_file *file) {
    struct reader r = {{get_number, get_bytes, get_list},
                       cursor_over(text_string(&file->fields), file->fields.length),
                       &file->arena};
    code_launch(&r.coder, &file->launch);
    if (r.in.overrun || cursor_left(&r.in) || !file->launch.units.count)
        return "its fields are not those of a launch";
    if (!is_geometry_sound(&file->launch))
        return "no GPU could make such a launch";
    return is_memory_sound(&file->launch) ? NULL : "its buffers overlap or are out of range";
}

const char *launch_file_unpack(const void *frame, size_t size, struct launch_file *file) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {frame, size};
    const char *problem = NULL;
    char room[PAGE_BYTES];
    if (!context)
        alloc_fail(sizeof room);
    for (size_t left = 1; left && !problem;) {
        ZSTD_outBuffer out = {room, sizeof room};
        left = ZSTD_decompressStream(context, &out, &in);
        text_append(&file->fields, room, out.pos);
        if (ZSTD_isError(left))
            problem = "its contents have been altered";
        else if (left && in.pos == size && out.pos < sizeof room)
            problem = "it has been cut short";
        else if (file->fields.length > MAX_FIELD_BYTES)
            problem = "it is larger than any that warpcheck writes";
    }
    ZSTD_freeDCtx(context);
    return problem ?: in.pos < size ? "something has been added at its end" : NULL;
}

bool is_launch_file(const char *path) {
    struct stat status;
    char start[sizeof LAUNCH_FILE_TITLE] = {0};
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return !strcmp(strrchr(path, '.') ?: "", ".launch");
    FILE *in = fopen(path, "re");
    bool has_title = in && fgets(start, sizeof start, in) && !strcmp(start, LAUNCH_FILE_TITLE);
    if (in)
        fclose(in);
    return has_title ||
           (!(status.st_mode & S_IXUSR) && !strcmp(strrchr(path, '.') ?: "", ".launch"));
}

static struct err *read_contents(const char *path, const struct text *whole,
                                 struct launch_file *file) {
    if (!starts_with(text_string(whole), LAUNCH_FILE_TITLE))
        return err_create(ERR_MALFORMED,
                          "%s is not a saved launch; those are written by warpcheck --save-launch",
                          path);
    char *rest = NULL;
    unsigned long version = strtoul(whole->bytes + strlen(LAUNCH_FILE_TITLE), &rest, 10);
    if (version > LAUNCH_FILE_VERSION)
        return err_create(ERR_UNSUPPORTED,
                          "%s is a saved launch of version %lu, and this warpcheck reads up to "
                          "version %d; use a newer one",
                          path, version, LAUNCH_FILE_VERSION);
    const char *problem = *rest == '\r' ? "its line ends have been changed, as if it were text"
                                        : "its heading is incomplete";
    if (version && starts_with(rest, "\n" LAUNCH_FILE_WARNING)) {
        rest += strlen("\n" LAUNCH_FILE_WARNING);
        problem = launch_file_unpack(rest, whole->length - (size_t)(rest - whole->bytes), file)
                      ?: launch_file_parse(file);
    }
    return problem ? err_create(ERR_MALFORMED, "%s is damaged: %s; copy or save it again", path,
                                problem)
                   : NULL;
}

struct err *launch_file_read(const char *path, struct launch_file *file) {
    struct text whole = {0};
    struct stat status;
    struct err *err = NULL;
    *file = (struct launch_file){0};
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        err = err_create(ERR_MALFORMED, "%s is not a file; name one .launch file", path);
    else if (!text_read_file(&whole, path))
        err = err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    else
        err = read_contents(path, &whole, file);
    text_deinit(&whole);
    return err;
}

void launch_file_close(struct launch_file *file) {
    text_deinit(&file->fields);
    arena_deinit(&file->arena);
}

#include "gpu/streams/tracer.h"

#include "base/spinlock.h"
#include "cpu/events.h"
#include "gpu/handover/mirror.h"
#include "ptx/analysis/survey.h"

enum { MOST_MAPS = 256, MOST_STRIPES = 1 << 16, BITS = 64 };

// A bit for each byte of an object that one line has used in one way.
struct byte_map {
    struct trace trace;
    const void *line;
    uint64_t base, size;
    _Atomic uint64_t *bits, low, high;
    atomic_bool varies; // what it writes
};

static struct {
    struct spinlock lock;
    struct byte_map maps[MOST_MAPS];
    atomic_size_t count;
    struct trace_set *result;
} tracer;

static enum trace_kind kind_of(const struct access *access) {
    const struct ptx_insn *insn = access->op->insn;
    bool is_atomic = insn && (is_device_atomic(insn) || insn->opcode == OP_BULK_REDUCE ||
                              insn->opcode == OP_TENSOR_REDUCE);
    return is_atomic ? TRACE_ATOMIC : access->effects & EFFECT_WRITE ? TRACE_WRITE : TRACE_READ;
}

static uint64_t stored_value(const struct access *access, unsigned lane) {
    uint8_t bytes[UINT8_MAX];
    access_stored_bytes(access, lane, bytes);
    return hash_bytes(0, bytes, access->size);
}

static bool is_plain_store(const struct access *access) {
    return access->op->insn && access->op->insn->opcode == OP_ST;
}

static struct byte_map *find_map(const void *line, uint64_t base, enum trace_kind kind) {
    for (struct byte_map *map = tracer.maps; map < tracer.maps + tracer.count; map++)
        if (map->line == line && map->base == base && map->trace.kind == kind)
            return map;
    return NULL;
}

// NULL if there are too many.
static struct byte_map *map_for(const struct access *access) {
    const struct object *object = access->object;
    const struct ptx_insn *insn = access->op->insn;
    const void *line = insn && insn->location ? (const void *)insn->location : insn;
    enum trace_kind kind = kind_of(access);
    struct byte_map *map = find_map(line, object->base, kind);
    if (map)
        return map;
    const struct site *site = warp_site(access->warp, access->warp->frame, access->op);
    spinlock_take(&tracer.lock);
    if (!(map = find_map(line, object->base, kind)) && tracer.count < MOST_MAPS) {
        map = &tracer.maps[tracer.count];
        *map = (struct byte_map){{kind, site},
                                 line,
                                 object->base,
                                 object->size,
                                 sparse_alloc(object->size / 8 + 8),
                                 UINT64_MAX,
                                 0,
                                 !is_plain_store(access)};
        map->trace.value = map->varies ? 0 : stored_value(access, first_lane(access->lanes));
        tracer.count++;
    }
    spinlock_release(&tracer.lock);
    return map;
}

static void set_bits(struct byte_map *map, uint64_t start, uint64_t end) {
    for (uint64_t low = map->low;
         start < low && !atomic_compare_exchange_weak(&map->low, &low, start);)
        continue;
    for (uint64_t high = map->high;
         end > high && !atomic_compare_exchange_weak(&map->high, &high, end);)
        continue;
    for (uint64_t count; start < end; start += count) {
        count = MIN(end - start, BITS - start % BITS);
        uint64_t mask = UINT64_MAX >> (BITS - count) << start % BITS;
        if (~map->bits[start / BITS] & mask)
            map->bits[start / BITS] |= mask;
    }
}

static void before_access(const struct access *access) {
    const struct object *object = access->object;
    struct byte_map *map = object_is_global(object) && object->kind != OBJECT_HEAP &&
                                   object->kind != OBJECT_WORKSPACE && !mirror_problem()
                               ? map_for(access)
                               : NULL;
    if (!map)
        return;
    uint64_t size = access->size * (access->is_contiguous ? WARP_SIZE : 1UL);
    EACH_BIT(lane, access->is_contiguous ? 1 : access->lanes)
        set_bits(map, access->start + access->offsets[lane],
                 access->start + access->offsets[lane] + size);
    EACH_BIT(lane, map->varies ? 0 : access->lanes)
        if (!is_plain_store(access) || stored_value(access, lane) != map->trace.value)
            map->varies = true;
}

static uint64_t next_bit(const struct byte_map *map, uint64_t at, bool is_set) {
    for (; at < map->high; at = round_up(at + 1, BITS)) {
        uint64_t word = (is_set ? map->bits[at / BITS] : ~map->bits[at / BITS]) >> at % BITS;
        if (word)
            return MIN(at + (uint64_t)__builtin_ctzll(word), map->high);
    }
    return map->high;
}

static void on_launch_end(struct launch *launch) {
    (void)launch;
    trace_set_release(tracer.result);
    tracer.result = trace_set_create();
    for (struct byte_map *map = tracer.maps; map < tracer.maps + tracer.count; map++) {
        struct trace *trace = &map->trace;
        trace->extent = (struct range){map->base + map->low, map->base + map->high};
        trace->is_constant = !map->varies;
        for (uint64_t start = map->low, end;
             start < map->high && trace->stripes.count < MOST_STRIPES;
             start = next_bit(map, end, true)) {
            end = next_bit(map, start, false);
            trace_append(trace, (struct range){map->base + start, map->base + end});
        }
        vec_push(&tracer.result->traces, *trace);
        sparse_free((void *)map->bits, map->size / 8 + 8);
    }
    tracer.count = 0;
}

const struct observer tracer_observer = {.before_access = before_access,
                                         .on_launch_end = on_launch_end};

struct trace_set *tracer_take(void) {
    struct trace_set *result = tracer.result;
    tracer.result = NULL;
    return result;
}

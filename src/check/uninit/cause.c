#include "check/uninit/cause.h"

#include "check/uninit/gaps.h"
#include "check/uninit/host_writes.h"
#include "check/uninit/uninit.h"
#include "cuda/regions.h"

enum { CACHED_CAUSES = 64, MAX_LAYOUTS = 4096, LARGEST_HOST_OBJECT = 1 << 20 };

// Has no padding, since it is its own key.
struct cause {
    const struct site *site;
    const struct site *first_read; // if the bytes were copied here from other unwritten memory
    // The object that was read may be long gone by the time the value is used.
    uint64_t finding_kind, kind, size;
    const char *name;
    struct provenance allocated;
    uint64_t birthplace;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map ids;
static VEC(struct cause) causes;
static struct layout *_Atomic layouts[MAX_LAYOUTS]; // by cause, as of the first such read

static struct cause cause_at(cause_id id) {
    pthread_mutex_lock(&lock);
    struct cause cause = causes.items[(id & ~CAUSE_FLAGS) - 1];
    pthread_mutex_unlock(&lock);
    return cause;
}

static cause_id intern(const struct cause *cause) {
    pthread_mutex_lock(&lock);
    void **id = map_place(&ids, cause, sizeof *cause);
    if (!*id) {
        vec_push(&causes, *cause);
        *id = (void *)causes.count;
    }
    cause_id found = (cause_id)(uintptr_t)*id;
    pthread_mutex_unlock(&lock);
    return found;
}

static const struct layout *layout_at(cause_id id) {
    return (id & ~CAUSE_FLAGS) < MAX_LAYOUTS ? layouts[id & ~CAUSE_FLAGS] : NULL;
}

void cause_keep_layout(cause_id id, const struct access *access, unsigned lane) {
    struct object *object = access->object, region;
    const struct warp *warp = access->warp;
    if (access->frame || id >= MAX_LAYOUTS || layouts[id] ||
        (object_is_host_visible(object) && object->size > LARGEST_HOST_OBJECT))
        return;
    const struct object *named =
        region_or_object(object, access->start + access->offsets[lane], &region);
    if (object_is_host_visible(object))
        host_writes_catch_up((struct span){object, 0, object->size});
    struct launch_summary launch = summarise_launch(warp->launch);
    struct layout layout = layout_of(named, access->size, &launch);
    uint64_t start = object->offset + named->base - object->base;
    gaps_survey(record_of(access), start, &layout);
    layout_add(&layout, SPAN_READ,
               span_of_thread(&layout, warp->block->number, warp->index * WARP_SIZE + lane,
                              (int64_t)(access->start + access->offsets[lane] - start),
                              access->size));
    pthread_mutex_lock(&lock);
    layouts[id] = layouts[id] ?: arena_copy(&ids.keys, &layout, sizeof layout);
    pthread_mutex_unlock(&lock);
}

cause_id cause_of_read(const struct access *access, cause_id earlier) {
    static _Thread_local struct {
        struct cause cause;
        cause_id earlier, id;
    } cache[CACHED_CAUSES];
    const struct object *object = access->object;
    cause_id first = earlier & ~CAUSE_FLAGS;
    // A thread's own memory holds values on their way, as a register does. And once a value has
    // been computed, the read that it was computed from is the one to show.
    if (first && (object_is_in_frame(object) || (earlier & CAUSE_FLAGS)))
        return earlier;
    struct object region;
    object = region_or_object(object, access->start + access->offsets[first_lane(access->lanes)],
                              &region);
    const struct site *site = warp_site(access->warp, access->warp->frame, access->op);
    struct cause cause = {site,         .finding_kind = FINDING_UNINIT,
                          object->kind, object->size,
                          object->name, object->allocated};
    __typeof__(*cache) *cached = &cache[site->id % CACHED_CAUSES];
    if (cached->earlier != first || memcmp(&cached->cause, &cause, sizeof cause) != 0) {
        *cached = (__typeof__(*cache)){cause, first, 0};
        struct cause before = first ? cause_at(first) : (struct cause){0};
        cause.first_read = before.first_read ?: before.site;
        cause.birthplace = first ? before.birthplace : birthplace_of(access);
        cached->id = intern(&cause);
    }
    return cached->id;
}

cause_id cause_of_instruction(const struct site *site, enum finding_kind kind) {
    static _Thread_local struct {
        const struct site *site;
        cause_id id;
    } last;
    enum birthplace birthplace = kind == FINDING_WARP_MASK ? BORN_IN_BLOCK : BORN_IN_BUFFER;
    if (last.site != site)
        last = (__typeof__(last)){
            site, intern(&(struct cause){site, .finding_kind = kind, .birthplace = birthplace})};
    return last.id | CAUSE_COMPUTED | (kind == FINDING_NAN ? CAUSE_NAN : 0);
}

void (*taint_on_use)(struct warp *warp);

bool is_excused_use(const struct warp *warp, const struct op *op, cause_id cause,
                    enum taint_use use) {
    return !taint_on_use &&
           forgives_use_of_padding((enum birthplace)cause_at(cause).birthplace, warp, op, use);
}

cause_id cause_of_absent_lane(const struct site *site, unsigned block_threads) {
    return intern(&(struct cause){site, .finding_kind = FINDING_WARP_MASK, .size = block_threads,
                                  .birthplace = BORN_IN_BLOCK}) |
           CAUSE_COMPUTED;
}

static const char *describe(struct finding_builder *builder, cause_id id, enum finding_kind kind,
                            const struct object *object) {
    switch (kind) {
    case FINDING_WARP_MASK:
        if (object->size)
            return builder_printf(builder,
                                  "a value shuffled from a lane that a block of %s threads does "
                                  "not have",
                                  GROUPED(object->size));
        return "a value shuffled from a lane that is outside the mask or has exited";
    case FINDING_DIVIDE_BY_ZERO: return "the result of an integer division by zero";
    case FINDING_NAN:
        return id & CAUSE_CONVERTED ? "a NaN made here becomes an integer that" : "a NaN made here";
    default:
        return builder_printf(builder, "a value read from unwritten bytes of %s",
                              builder_object(builder, object));
    }
}

static const char *advice_on(const struct cause *cause) {
    switch (cause->finding_kind) {
    case FINDING_WARP_MASK:
        return cause->size ? "make the block a multiple of 32 threads, or ignore what comes from "
                             "lanes past its end"
                           : NULL;
    case FINDING_DIVIDE_BY_ZERO: return "test the divisor first, and decide what zero should give";
    case FINDING_UNINIT:
        return object_is_in_frame(&(struct object){.kind = (enum object_kind)cause->kind}) &&
                       !cause->site->program->module->source.dwarf
                   ? "give it a value first; if it seems to have one, build with -G, since the "
                     "optimiser can make an overrun of a local look like this"
                   : NULL;
    default: return NULL;
    }
}

void report_use(struct warp *warp, const struct op *op, unsigned lane, cause_id id,
                enum taint_use use) {
    static const char *const OUTCOMES[] = {
        [USED_IN_BRANCH] = "decides a branch",
        [USED_AS_ADDRESS] = "decides an address",
        [USED_IN_OUTPUT] = "is printed",
        [USED_IN_STORE] = "goes into a result in global memory",
        [USED_IN_CALL] = "is passed to the device's runtime",
    };
    struct cause cause = cause_at(id);
    struct finding_builder builder;
    if (taint_on_use)
        taint_on_use(warp);
    bool is_idle_nan = (id & (CAUSE_NAN | CAUSE_CONVERTED)) == CAUSE_NAN && use != USED_IN_STORE;
    if (taint_on_use || is_idle_nan || is_excused_use(warp, op, id, use))
        return;
    enum finding_kind kind = (enum finding_kind)cause.finding_kind;
    if (!builder_begin(&builder, (struct occurrence){kind, cause.site, .count = 1, warp->block}))
        return;
    struct object object = {.size = cause.size,
                            .kind = (enum object_kind)cause.kind,
                            .name = cause.name,
                            .allocated = cause.allocated};
    builder.message.finding.message =
        builder_printf(&builder, "%s %s", describe(&builder, id, kind, &object), OUTCOMES[use]);
    if (kind == FINDING_UNINIT || kind == FINDING_WARP_MASK)
        builder.message.finding.facts =
            (struct finding_facts){.size = cause.site->op->size,
                                   .space = cause.kind >= OBJECT_LOCAL    ? "local"
                                            : cause.kind >= OBJECT_SHARED ? "shared"
                                                                          : "global"};
    builder.message.finding.advice = advice_on(&cause);
    if (layout_at(id)) {
        builder.message.finding.layout = *layout_at(id);
        builder.message.finding.facts.object = builder_object(&builder, &object);
        gaps_explain(&builder);
    }
    const char *role = kind == FINDING_UNINIT      ? "read"
                       : kind == FINDING_WARP_MASK ? "call"
                                                   : "instruction";
    builder_add_device(&builder, role, role[0] == 'i' ? "computed" : "read", cause.site)
        ->is_culprit = true;
    builder_add_lane(&builder, "use", "used", warp_site(warp, warp->frame, op), warp, lane);
    vec_last(&builder.message.finding.sites)->is_culprit = false;
    if (cause.first_read)
        builder_add_device(&builder, "read", "those bytes were copied from unwritten memory",
                           cause.first_read);
    builder_add_current_launch(&builder, warp->launch);
    builder_add_history(&builder, &object);
    builder_send(&builder);
}

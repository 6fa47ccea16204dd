#include "check/race/shadow/spill.h"

#include "base/map.h"

enum { LEAST_ROOM = 8, RECENT_KEPT = 32, COUNTED_TOGETHER = 256 };

static _Atomic int64_t spill_count;
static atomic_bool has_overflowed;

// A worker's latest results, for the neighbouring words that will ask for the same.
static _Thread_local struct {
    struct spill *added[RECENT_KEPT], *unpruned, *pruned;
    record pruner;
    int uncounted;
} recent;

// In batches, or workers would contend for the count.
static void count_spills(int change) {
    if (abs(recent.uncounted += change) < COUNTED_TOGETHER)
        return;
    spill_count += recent.uncounted;
    recent.uncounted = 0;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow reference counts.
struct spill *spill_retain(struct spill *list) {
    if (list)
        atomic_fetch_add_explicit(&list->references, 1, memory_order_relaxed);
    return list;
}

void spill_release(struct spill *list) {
    while (list && !--list->references) {
        struct spill *older = list->older;
        free(list);
        count_spills(-1);
        list = older;
    }
}

static void keep(struct spill **place, struct spill *list) {
    spill_retain(list);
    spill_release(*place);
    *place = list;
}

static struct spill *prepend(struct spill *older, const struct spill *like, uint32_t turned_lanes) {
    struct spill *spill = xmalloc(sizeof *spill);
    enum access_kind kind = record_kind(like->first);
    *spill = (struct spill){like->first,
                            turned_lanes,
                            like->site,
                            like->grain,
                            older,
                            kind_writes(kind) ? spill
                            : older           ? older->first_write
                                              : NULL,
                            MAX(like->first | RECORD_LANE, older ? older->latest : 0),
                            (kind_set)(1 << kind | (older ? older->kinds : 0)),
                            older ? older->room - (older->room > 0) : LEAST_ROOM,
                            1};
    count_spills(1);
    return spill;
}

struct spill *spill_without_newest(struct spill *list) {
    struct spill *older = spill_retain(list->older);
    spill_release(list);
    return older;
}

static bool are_simultaneous(const struct spill *a, const struct spill *b) {
    return a && a->first == b->first && a->site == b->site && a->grain == b->grain;
}

struct spill *spill_add(struct spill *list, struct spill added) {
    if (are_simultaneous(list, &added)) {
        if (!(added.turned_lanes & ~list->turned_lanes))
            return list;
        added.turned_lanes |= list->turned_lanes;
        list = spill_without_newest(list);
    }
    uint64_t hash = ((uintptr_t)list + added.first + added.turned_lanes) * 0x9e3779b97f4a7c15;
    struct spill **known = &recent.added[(hash >> 32) % RECENT_KEPT];
    if (are_simultaneous(*known, &added) && (*known)->older == list &&
        (*known)->turned_lanes == added.turned_lanes) {
        spill_release(list);
        return spill_retain(*known);
    }
    if (spill_count >= MAX_SPILLS) {
        has_overflowed = true;
        return list;
    }
    keep(known, prepend(list, &added, added.turned_lanes));
    return *known;
}

struct spill *spill_without_kinds(struct spill *list, kind_set kinds) {
    VEC(const struct spill *) kept = {0};
    struct spill *rest = list->kinds & ~kinds ? list : NULL;
    for (; rest && (rest->kinds & kinds); rest = rest->older)
        if (!(kinds >> record_kind(rest->first) & 1))
            vec_push(&kept, rest);
    for (spill_retain(rest); kept.count; kept.count--)
        rest = prepend(rest, *vec_last(&kept), (*vec_last(&kept))->turned_lanes);
    vec_deinit(&kept);
    spill_release(list);
    return rest;
}

static struct spill *pruned(const struct spill *list,
                            bool (*is_obsolete)(const struct spill *, const void *),
                            const void *context) {
    struct survivor {
        const struct spill *spill;
        uint32_t lanes;
    };
    VEC(struct survivor) kept = {0};
    struct map newer = {0}; // lanes, by warp, kind and grain
    for (; list; list = list->older) {
        // A thread's asynchronous accesses may complete in any order.
        record key[] = {list->first & ~(record_is_async(list->first) ? 0 : RECORD_TIME),
                        list->grain};
        uintptr_t *seen = (uintptr_t *)map_place(&newer, key, sizeof key);
        uint32_t lanes = list->turned_lanes & ~(uint32_t)*seen;
        *seen |= lanes;
        if (lanes && !is_obsolete(list, context))
            vec_push(&kept, (struct survivor){list, lanes});
    }
    struct spill *result = NULL;
    for (size_t i = kept.count; i--;)
        result = prepend(result, kept.items[i].spill, kept.items[i].lanes);
    if (result)
        result->room = MAX((uint32_t)kept.count, LEAST_ROOM);
    vec_deinit(&kept);
    map_deinit(&newer);
    return result;
}

struct spill *spill_prune(struct spill *list, record pruner,
                          bool (*is_obsolete)(const struct spill *spill, const void *context),
                          const void *context) {
    if (list != recent.unpruned || pruner != recent.pruner) {
        spill_release(recent.pruned);
        recent.pruned = pruned(list, is_obsolete, context);
        recent.pruner = pruner;
        keep(&recent.unpruned, list);
    }
    spill_release(list);
    return spill_retain(recent.pruned);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

bool spills_overflowed(void) {
    return atomic_exchange(&has_overflowed, false);
}

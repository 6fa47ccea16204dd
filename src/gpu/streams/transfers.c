#include "gpu/streams/transfers.h"

#include "check/overlap.h"
#include "gpu/engine.h"
#include "gpu/memory/objects.h"

enum { MOST_ROWS_COMPARED = 1 << 16 };

static struct stripes stripes_of(struct side side) {
    return side.rows ? (struct stripes){side.address, side.width, side.pitch, side.rows}
                     : (struct stripes){side.address, side.size, 0, 1};
}

// A copy onto itself changes nothing.
static void check_overlap(struct call_in_flight *call, const struct transfer *transfers,
                          size_t count) {
    struct side to = transfers->to, from = transfers->from;
    if (count == 1 && (to.address == from.address || !to.size ||
                       !ranges_overlap((struct range){to.address, to.address + to.size},
                                       (struct range){from.address, from.address + from.size})))
        return;
    VEC(struct copied_run) runs = {0};
    for (size_t i = 0; i < 2 * count; i++) {
        const struct transfer *transfer = &transfers[i / 2];
        struct stripes side = stripes_of(i % 2 ? transfer->to : transfer->from);
        for (uint64_t row = 0; transfer->to.address != transfer->from.address &&
                               row < MIN(side.count, MOST_ROWS_COMPARED);
             row++)
            vec_push(&runs, (struct copied_run){side.start + row * side.stride, side.size, i % 2});
    }
    if (runs.count)
        overlap_check(runs.items, runs.count, count > 1, call->name, stack_of(call),
                      find_allocation);
    vec_deinit(&runs);
}

static void add_side(struct activity *activity, struct side side, enum trace_kind kind) {
    if (side.size && allocation_at(side.address))
        trace_set_add_stripes(activity->footprint, kind, stripes_of(side));
}

static struct activity *begin(struct call_in_flight *call, CUstream stream,
                              const struct transfer *transfers, size_t count) {
    struct activity *activity = activity_begin(stream, call->name, call->stack);
    if (!activity)
        return NULL;
    activity->footprint = trace_set_create();
    for (size_t i = 0; i < count; i++) {
        add_side(activity, transfers[i].from, TRACE_READ);
        add_side(activity, transfers[i].to, TRACE_WRITE);
    }
    activity_find_all_rivals(activity);
    activity_trace_rivals(activity);
    return activity;
}

struct activity *transfers_begin(struct call_in_flight *call, CUstream stream,
                                 const struct transfer *transfers, size_t count) {
    if (count && is_checking(CHECK_BIT(RACE)))
        check_overlap(call, transfers, count);
    return begin(call, stream, transfers, count);
}

struct activity *pool_activity_begin(struct call_in_flight *call, CUstream stream,
                                     struct range range, const char *role) {
    struct activity *activity =
        begin(call, stream, &(struct transfer){{range.start, range.end - range.start}}, 1);
    if (activity)
        activity->role = role;
    return activity;
}

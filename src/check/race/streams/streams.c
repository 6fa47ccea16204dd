// Races between host-side operations and earlier work in other streams.
#include "check/host_watch/watch.h"
#include "check/race/race.h"
#include "check/race/race_report.h"

static bool is_concurrent(const struct work *work) {
    return !work_precedes_current(work);
}

static void check_against_uses(const struct use *use, struct span span) {
    EACH(earlier, &span.object->history->uses) {
        uint64_t at = use_overlap(earlier, span.offset, span.size);
        if (at == UINT64_MAX || (use->kind == USE_READ && earlier->kind == USE_READ) ||
            !is_concurrent(&earlier->work))
            continue;
        if (earlier->kind == USE_SIGNAL && use->kind == USE_READ)
            timeline_current_learns_of(&earlier->work, true);
        else if (use->kind != USE_SIGNAL ||
                 (earlier->kind != USE_SIGNAL && earlier->kind != USE_READ))
            report_race(race_side_of_use(earlier), race_side_of_use(use), span.object, at, NULL,
                        USUAL_CAUSE);
    }
}

static void check_against_launches(const struct use *use, struct span span) {
    struct past_access access;
    const struct history *history = span.object->history;
    if ((use->kind == USE_READ ? history->last_writer : history->last_block) <
            blocks_ordered_below() ||
        !history_find_access(span, use->kind != USE_READ, is_concurrent, &access))
        return;
    struct race_side thread = race_side_of_record(access.record, access.site);
    bool is_handshake = use_is_flag_sized(use) && race_side_is_signalling(&thread) &&
                        (use->kind != USE_WRITE || !thread.writes || thread.launch->is_live);
    if (!is_handshake)
        report_race(thread, race_side_of_use(use), span.object, access.offset, NULL, USUAL_CAUSE);
    else if (use->kind == USE_READ)
        timeline_current_learns_of(&thread.launch->work, true);
}

void race_host_work(const struct work *work, struct span span, enum use_kind kind) {
    struct history *history = history_require(span.object);
    struct use use = {*work, kind, span.offset, span.size, 0, 1};
    if (timeline_has_concurrent_work()) {
        check_against_uses(&use, span);
        check_against_launches(&use, span);
    }
    watch_transfer(span, kind);
    history_add_use(history, use);
}

void race_await(struct span span) {
    if (!span.object->history)
        return;
    EACH(use, &span.object->history->uses)
        if (use->kind != USE_READ && is_concurrent(&use->work) &&
            use_overlap(use, span.offset, span.size) != UINT64_MAX)
            timeline_current_learns_of(&use->work, true);
    struct past_access access;
    if (history_find_access(span, false, is_concurrent, &access))
        timeline_current_learns_of(&launch_of_block(record_block(access.record))->work, true);
}

void race_find_pending(struct span span, bool is_write, struct race_side *found) {
    struct past_access access;
    EACH(use, &span.object->history->uses) {
        if (use_overlap(use, span.offset, span.size) != UINT64_MAX && use->kind != USE_ALLOCATION &&
            (is_write || use->kind != USE_READ) && work_is_pending(&use->work)) {
            *found = race_side_of_use(use);
            return;
        }
    }
    if (history_find_access(span, is_write, work_is_pending, &access))
        *found = race_side_of_record(access.record, access.site);
}

void race_host_free(struct object *object, const struct work *call) {
    struct race_side user = {0};
    race_find_pending((struct span){object, 0, object->size}, true, &user);
    if (user.role)
        report_race(user, race_side_of_use(&(struct use){*call, USE_FREE}), object, 0, NULL,
                    (struct race_cause){POOL_FREE_ADVICE});
}

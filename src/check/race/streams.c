// Races between host-side operations and earlier work in other streams.
#include "check/race/guard.h"
#include "check/race/party.h"
#include "check/race/race.h"

static bool is_concurrent(const struct work *work) {
    return !work_precedes_current(work);
}

static void check_against_earlier(const struct use *use, struct span span) {
    const struct history *history = span.object->history;
    EACH(earlier, &history->uses) {
        uint64_t at = use_overlap(earlier, span.offset, span.size);
        if (!earlier->is_launch && at != UINT64_MAX &&
            (use->kind != USE_READ || earlier->kind != USE_READ) && is_concurrent(&earlier->work))
            report_race(party_of_use(earlier), party_of_use(use), span.object, at, NULL, NULL);
    }
    struct past_access access;
    if (history->last_block >= blocks_ordered_below() &&
        history_find_access(span, use->kind != USE_READ, is_concurrent, &access))
        report_race(party_of_record(access.record, access.site), party_of_use(use), span.object,
                    access.offset, NULL, NULL);
}

void race_host_work(const struct work *work, struct span span, enum use_kind kind) {
    struct history *history = history_require(span.object);
    struct use use = {*work, kind, false, span.offset, span.size, 0, 1};
    if (timeline_has_concurrent_work())
        check_against_earlier(&use, span);
    history_add_use(history, use);
    guard_request(span.object);
}

#include "debug/history/search.h"

#include "debug/history/lines.h"
#include "debug/history/registers.h"
#include "debug/show.h"
#include "debug/stop_requests.h"
#include "debug/watched_locals.h"
#include "debug/watches.h"

// Forwards, a plain breakpoint stops for the first thread that reaches it.
struct first_hit {
    uint64_t number, wave;
    struct find find;
};

static struct {
    struct query query;
    struct find best, start;
    VEC(struct first_hit) first_hits;
    struct find last_instruction; // of the thread
    uint64_t locals;              // their fingerprint then
    uint64_t contents[MAX_WATCHES];
} search;

static bool is_in_register(void) {
    return search.query.quest == QUEST_ORIGIN && is_in_record(search.query.address);
}

static bool heeds_stops(void) {
    return search.query.quest <= QUEST_CONTINUE;
}

static void offer(struct find find) {
    if (find.kind && find.when < search.query.before && find.when >= search.best.when)
        search.best = find;
}

void search_begin(const struct query *query) {
    search.query = *query;
    search.best = (struct find){0};
    search.first_hits.count = 0;
    lines_begin();
    if (is_in_register())
        registers_begin(query->address);
}

void search_begin_wave(void) {
    search.start = search.last_instruction = (struct find){0};
}

static void note_first_hit(uint64_t number, struct find find) {
    EACH(hit, &search.first_hits) {
        if (hit->number == number && hit->wave != history.wave)
            *hit = (struct first_hit){number, history.wave, find};
        if (hit->number == number)
            return;
    }
    vec_push(&search.first_hits, (struct first_hit){number, history.wave, find});
}

static void try_breakpoint(const struct breakpoint *breakpoint, struct warp *warp, uint32_t own) {
    bool is_stepping = search.query.quest != QUEST_CONTINUE;
    uint32_t leader = own ?: lane_bit(first_lane(warp->mask));
    uint32_t lanes = is_stepping ? own : breakpoint->has_condition ? warp->mask : leader;
    EACH_BIT(lane, lanes) {
        struct thread thread = {warp, lane};
        struct find find = {FOUND_BREAKPOINT, moment_at(history.time, lane), id_of(thread),
                            breakpoint->address};
        if (breakpoint->has_condition ? condition_may_hold(breakpoint->condition, thread)
                                      : own || stop_requests.settings.stops_every_warp)
            offer(find);
        if (!breakpoint->has_condition && !is_stepping &&
            time_of(find.when) < time_of(search.query.before))
            note_first_hit(breakpoint->number, find);
    }
}

static void try_breakpoints(uint64_t stub, struct warp *warp, uint32_t own) {
    // gdb may have yet to compile a condition, which it can do only here.
    bool has_errand = false;
    EACH_BREAKPOINT_AT(each, stub)
    has_errand |= !each->number;
    if (has_errand)
        show_visit((struct thread){warp, first_lane(warp->mask)}, stub, STUB_INSIDE,
                   (struct landing){0});
    EACH_BREAKPOINT_AT(each, stub)
    if (each->number)
        try_breakpoint(each, warp, own);
}

static void try_locals(struct thread thread) {
    uint64_t locals = watched_locals_fingerprint(thread);
    if (locals && search.locals && locals != search.locals)
        offer(search.last_instruction);
    search.locals = locals;
    search.last_instruction =
        (struct find){FOUND_LOCAL_WATCH, moment_at(history.time, 0), id_of(thread)};
}

// The lane of the thread that is asked about, if it is among those that run.
static uint32_t own_lane(const struct warp *warp, uint32_t lanes) {
    struct thread_id id = search.query.thread;
    return warp->block->number == id.block && warp->index == id.number / WARP_SIZE
               ? lanes & lane_bit(id.number % WARP_SIZE)
               : 0;
}

bool search_instruction(struct warp *warp) {
    if (history.time > time_of(search.query.before))
        return false;
    bool is_last = history.time == time_of(search.query.before),
         is_begun = !is_last || phase_of(search.query.before) >= PHASE_ACCESSES;
    if (is_hidden(warp->frame))
        return is_begun;
    const struct outline *outline = outline_of(warp->frame->program);
    uint32_t own = own_lane(warp, warp->mask), first = outline->first_arrival[live_threads.index],
             end = outline->first_arrival[live_threads.index + 1];
    struct thread thread = {warp, first_lane(own ?: warp->mask)};
    if (first < end && !search.start.kind)
        search.start = (struct find){FOUND_START, moment_at(history.time, 0), search.query.thread};
    for (uint32_t i = first; i < end && heeds_stops(); i++)
        try_breakpoints(stub_address(outline, outline->arrivals.items[i]), warp, own);
    if (own && heeds_stops() && stop_requests.locals.count)
        try_locals(thread);
    if (own && is_begun && search.query.quest < QUEST_CONTINUE)
        lines_follow(thread);
    if (own && !is_last && is_in_register())
        registers_follow(thread);
    return is_begun;
}

static struct find find_of(enum find_kind kind, const struct access *access, unsigned lane) {
    return (struct find){kind, moment_at(history.time, 0),
                         id_of((struct thread){access->warp, lane})};
}

void search_before_access(const struct access *access) {
    for (size_t i = 0; heeds_stops() && i < stop_requests.watches.count; i++)
        search.contents[i] = watch_contents(stop_requests.watches.items[i], access);
}

static void try_watches(const struct access *access) {
    for (size_t i = 0; i < stop_requests.watches.count; i++) {
        struct watch watch = stop_requests.watches.items[i];
        uint32_t lanes = watch_lanes(watch, access, search.query.thread.block);
        if (!lanes ||
            (watch.effects == EFFECT_WRITE && search.contents[i] == watch_contents(watch, access)))
            continue;
        struct find find = find_of(FOUND_WATCH, access, last_lane(lanes));
        find.address = watch_address(watch, access, last_lane(lanes));
        offer(find);
    }
}

void search_after_access(const struct access *access) {
    const struct query *query = &search.query;
    struct watch range = {query->address, query->size, EFFECT_WRITE};
    if (heeds_stops()) {
        try_watches(access);
    } else if (query->quest == QUEST_ORIGIN) {
        uint32_t lanes = watch_lanes(range, access, query->thread.block);
        lanes = access->frame ? own_lane(access->warp, lanes) : lanes;
        // A finding stops the launch before the instruction has written.
        if (lanes && moment_at(history.time, PHASE_UNKNOWN) != query->before)
            offer(find_of(FOUND_PLACE, access, last_lane(lanes)));
    } else {
        range.effects |= EFFECT_READ;
        uint32_t own = own_lane(access->warp, watch_lanes(range, access, ANY_BLOCK));
        const struct ptx_location *at = access->op->insn ? access->op->insn->location : NULL;
        if (own && (!at || !at->line || !query->line || at->line == query->line))
            offer(find_of(FOUND_PLACE, access, first_lane(own)));
    }
}

bool search_goes_on(void) {
    const struct query *query = &search.query;
    if (search.best.kind || query->quest < QUEST_CONTINUE)
        return false;
    return query->quest != QUEST_ORIGIN || query->address < LOCAL_WINDOW ||
           query->address >= TWIN_WINDOW;
}

struct find search_result(void) {
    const struct query *query = &search.query;
    if (is_in_register())
        return registers_origin();
    struct find line = query->quest == QUEST_STEP     ? lines_latest()
                       : query->quest == QUEST_NEXT   ? lines_latest_within(query->level)
                       : query->quest == QUEST_FINISH ? lines_call_of(query->level)
                                                      : (struct find){0};
    if (line.kind && (!search.best.kind || time_of(line.when) > time_of(search.best.when)))
        return line;
    if (!search.best.kind)
        EACH(hit, &search.first_hits)
            offer(hit->find);
    return search.best.kind || query->quest != QUEST_CONTINUE ? search.best : search.start;
}

#include "debug/history/travel.h"

#include "debug/show.h"
#include "debug/stop_requests.h"
#include "debug/stops.h"

enum mode { MODE_PRESENT, MODE_SEARCHING, MODE_SEEKING, MODE_PAST, MODE_LEAVING };
enum { MAX_EDITS = 64 };

#define EDITED "its state was changed from gdb"

static struct {
    enum mode mode;
    uint64_t blocks_begun;
    size_t first_wave; // of the copy
    bool is_asked, is_away, has_strayed;
    struct query query;
    struct query race; // the way to the latest one's other access
    struct find origin, goal;
    enum stop_reason reason;
    struct thread_id stepped; // the focus, when the copy caught up
    struct {
        struct launch *launch;
        struct warp *warp;
        struct frame *frame;
        size_t index;
        moment when;
        uint64_t course;
        struct thread_id thread;
    } present;
    struct {
        struct watch items[MAX_EDITS];
        size_t count;
    } edits;
} travel;

void travel_begin_launch(const struct launch *launch) {
    history_cut(launch->parking ? "it has waited for other work" : NULL);
    travel.race = (struct query){0};
    travel.blocks_begun = travel.edits.count = 0;
}

void travel_end_launch(void) {
    history_cut(NULL);
}

bool travel_is_shown(void) {
    return travel.mode == MODE_PRESENT || travel.mode == MODE_PAST;
}

bool travel_is_leaving(void) {
    return travel.mode == MODE_LEAVING;
}

bool travel_is_searching(void) {
    return travel.mode == MODE_SEARCHING;
}

static enum passage leave(void) {
    if (focus.thread.warp)
        travel.stepped = id_of(focus.thread);
    travel.mode = MODE_LEAVING;
    launch_fail(live_threads.launch, LAUNCH_ABANDONED);
    return PASSAGE_OVER;
}

void travel_begin_block(const struct block *block, bool is_alone) {
    uint64_t blocks_before = history.is_past ? 0 : travel.blocks_begun++;
    if (!is_alone || travel.mode == MODE_LEAVING || block->launch->parking)
        return;
    bool is_first = history.is_past && history.time == history.waves.items[travel.first_wave].start;
    if (history.is_past && !is_first) {
        travel.has_strayed |= history.wave + 1 == history.waves.count ||
                              history.course != history.waves.items[history.wave].course;
        if (travel.has_strayed || travel.mode == MODE_SEARCHING) {
            leave();
            return;
        }
    }
    history_begin_wave(blocks_before);
}

// gdb is left to report its own breakpoints and watchpoints. If it lets one pass, the search goes
// on.
static void land(struct warp *warp, uint32_t *lanes) {
    struct find goal = travel.goal;
    struct thread thread = live_threads_find(goal.thread.block, goal.thread.number);
    bool has_stopped = true;
    thread = thread.warp ? thread : (struct thread){warp, first_lane(warp->mask)};
    history.phase = phase_of(goal.when) < PHASE_ACCESSES ? phase_of(goal.when) : 0;
    travel.mode = MODE_PAST;
    if (goal.kind == FOUND_BREAKPOINT) {
        *lanes &= (uint32_t)(UINT64_MAX << (thread.lane + 1));
        has_stopped = show_visit(thread, goal.stub, STUB_START, (struct landing){0});
    } else if (goal.kind == FOUND_WATCH) {
        has_stopped = show_touch(thread, goal.address);
    } else if (goal.kind == FOUND_LOCAL_WATCH) {
        focus.thread = thread;
        has_stopped = show_touch_locals();
    } else {
        if (goal.kind == FOUND_START && !stop_requests_break_within(show_stub_of(thread), 1))
            stop_requests_renew();
        show_stop_at(thread, goal.stub ?: show_stub_of(thread), travel.reason);
    }
    if (!has_stopped) {
        travel.query.before = goal.when;
        travel.is_asked = true;
        leave();
    }
}

enum passage travel_before_instruction(struct warp *warp, uint32_t *lanes) {
    if (travel.mode == MODE_LEAVING)
        return PASSAGE_OVER;
    moment present = travel.present.when;
    bool is_present = history.time == time_of(present) && phase_of(present) < PHASE_ACCESSES;
    if (history.time == time_of(present))
        travel.has_strayed |= history.course != travel.present.course;
    if (travel.has_strayed || history.time > time_of(present))
        return leave();
    if (travel.mode == MODE_PAST)
        return is_present ? leave() : PASSAGE_SHOWN;
    if (travel.mode == MODE_SEARCHING)
        return search_instruction(warp) ? PASSAGE_UNSEEN : leave();
    if (history.time < time_of(travel.goal.when))
        return PASSAGE_UNSEEN;
    land(warp, lanes);
    if (is_present && travel.mode == MODE_PAST)
        leave();
    return travel.mode == MODE_LEAVING ? PASSAGE_OVER : PASSAGE_LANDED;
}

static void run_copy(size_t wave, enum mode mode) {
    struct launch copy = {.observers = {&stop_observer}};
    memcpy(&copy, travel.present.launch, offsetof(struct launch, observers));
    copy.starts_at = history.waves.items[wave].blocks_before;
    travel.first_wave = wave;
    history_rewind(wave);
    travel.mode = mode;
    focus = (struct focus){0};
    live_threads.launch = &copy;
    live_threads.warp = NULL;
    if (launch_run(&copy) == LAUNCH_PARKED) {
        travel.has_strayed = true;
        travel.mode = MODE_LEAVING;
        copy.result = LAUNCH_ABANDONED;
        launch_run(&copy);
    }
    live_threads.launch = travel.present.launch;
}

static size_t wave_at(moment when) {
    size_t wave = history.waves.count - 1;
    while (wave && history.waves.items[wave].start >= time_of(when))
        wave--;
    return wave;
}

// Returns false if nothing is found, and the thread is to stay where it was.
static bool choose_goal(void) {
    bool is_interrupted = false;
    search_begin(&travel.query);
    for (size_t wave = wave_at(travel.query.before) + 1; wave-- && !travel.has_strayed;) {
        search_begin_wave();
        run_copy(wave, MODE_SEARCHING);
        if (!search_goes_on() || (is_interrupted = stops_take_pending_interrupt()))
            break;
    }
    struct find found = is_interrupted ? (struct find){0} : search_result();
    travel.goal = found.when ? found : travel.origin;
    travel.reason = is_interrupted                 ? STOP_INTERRUPT
                    : found.kind == FOUND_START    ? STOP_HISTORY_BEGINS
                    : found.kind == FOUND_ARGUMENT ? STOP_IS_ARGUMENT
                    : found.kind                   ? STOP_WENT_BACK
                                                   : STOP_FOUND_NOTHING;
    return found.when;
}

// Lasts until the launch is in its present again. Returns the thread to stop in then.
static struct thread_id journey(void) {
    while (travel.is_asked && !travel.has_strayed && history.waves.count) {
        travel.is_asked = false;
        if (!choose_goal() && travel.origin.when == travel.present.when)
            return travel.origin.thread;
        run_copy(wave_at(travel.goal.when), MODE_SEEKING);
        travel.reason = STOP_PRESENT;
    }
    return stop_requests.settings.is_stepping ? travel.stepped : travel.present.thread;
}

static void come_back(void) {
    history_return();
    history.time = time_of(travel.present.when);
    history.phase = phase_of(travel.present.when);
    history.course = travel.present.course;
    live_threads.warp = travel.present.warp;
    live_threads.frame = travel.present.frame;
    live_threads.index = travel.present.index;
    if (travel.has_strayed)
        history_cut("it does not take the same course twice, as when the host changes its memory");
    if (!history.waves.count) {
        tell_user("cannot go back in this launch, because %s", history.limit);
        travel.reason = STOP_PRESENT;
    }
    if (travel.edits.count)
        history_cut(EDITED);
    travel.edits.count = 0;
    travel.mode = MODE_PRESENT;
    travel.has_strayed = travel.is_asked = false;
}

static bool has_edited_launch(void) {
    bool has_edited = false;
    EACH(edit, &travel.edits) {
        const struct object *object = memory_find(edit->address);
        if (object && edit->address - object->base < object->accessible) {
            history_carry_forward(object, edit->address - object->base, edit->size);
            has_edited = true;
        }
        has_edited |= is_in_view(edit->address);
    }
    return has_edited || travel.edits.count == MAX_EDITS;
}

static void take_edits(void) {
    if (!has_edited_launch()) {
        travel.edits.count = 0;
    } else if (travel.mode == MODE_PRESENT) {
        history_cut(EDITED);
        travel.edits.count = 0;
    } else {
        tell_user("the past cannot be changed, so that write holds from the present on");
        travel.is_asked = false;
        leave();
    }
}

void travel_on_resume(void) {
    if (!travel_is_shown())
        return;
    take_edits();
    if (travel.is_asked && travel.mode == MODE_PAST)
        leave();
    if (travel.is_away)
        return;
    travel.is_away = true;
    while (travel.is_asked) {
        travel.present = (__typeof__(travel.present)){
            live_threads.launch, live_threads.warp, live_threads.frame, live_threads.index,
            history_now(),       history.course,    id_of(focus.thread)};
        struct thread_id id = journey();
        come_back();
        struct thread thread = live_threads_find(id.block, id.number);
        show_stop(thread.warp ? thread
                              : live_threads_find(travel.present.thread.block,
                                                  travel.present.thread.number),
                  travel.reason);
    }
    travel.is_away = false;
}

void travel_note_race(const struct finding *finding, struct thread culprit) {
    size_t threads = 0, launches = 0;
    EACH(site, &finding->sites) {
        threads += site->has_thread;
        launches += !strcmp(site->role, "launch");
    }
    travel.race = (struct query){0};
    EACH(site, &finding->sites) {
        struct thread_id id = id_of_site(site);
        if (threads == 2 && launches == 1 && site->has_thread && site->frames.count &&
            (id.block != id_of(culprit).block || id.number != id_of(culprit).number))
            travel.race =
                (struct query){QUEST_RACE, .address = finding->facts.address, 4,
                               id,         site->frames.items[0].line,        history_now()};
    }
}

const char *travel_ask(struct query query) {
    if (!history.waves.count)
        return history.limit;
    EACH(edit, &travel.edits)
        if (is_in_view(edit->address))
            return EDITED;
    if (query.quest == QUEST_RACE && !travel.race.before)
        return "it has stopped at no race between two of its own threads";
    query.thread = id_of(focus.thread);
    query.before = history_now();
    travel.query = query.quest == QUEST_RACE ? travel.race : query;
    travel.origin = (struct find){FOUND_PLACE, query.before, query.thread};
    travel.is_asked = true;
    return NULL;
}

void travel_note_edit(uint64_t address, uint64_t size) {
    if (history.is_past && is_in_view(address))
        show_discard_changes();
    else if (travel.edits.count < MAX_EDITS)
        travel.edits.items[travel.edits.count++] = (struct watch){address, size};
}

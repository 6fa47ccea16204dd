#include "check/timeline.h"

struct timeline {
    uint32_t index;
    bool is_blocking, is_destroyed;
    struct moment reached; // by the time its latest work is complete
};

static VEC(struct timeline *) timelines; // the legacy stream comes first
static struct moment host;
static const struct timeline *current;
static uint64_t last_serial;

static uint64_t serial_at(const struct moment *moment, size_t stream) {
    return stream < moment->serials.count ? moment->serials.items[stream] : 0;
}

static void advance(struct moment *moment, size_t stream, uint64_t serial) {
    while (moment->serials.count <= stream)
        vec_push(&moment->serials, 0);
    moment->serials.items[stream] = MAX(moment->serials.items[stream], serial);
}

static void join(struct moment *moment, const struct moment *other) {
    for (size_t stream = other->serials.count; stream--;)
        advance(moment, stream, other->serials.items[stream]);
}

static bool is_within(const struct timeline *timeline, const struct moment *moment) {
    return serial_at(&timeline->reached, timeline->index) <= serial_at(moment, timeline->index);
}

static struct timeline *add_timeline(void) {
    struct timeline *timeline = NEW(struct timeline);
    timeline->index = (uint32_t)timelines.count;
    vec_push(&timelines, timeline);
    return timeline;
}

struct timeline *timeline_legacy(void) {
    return timelines.count ? timelines.items[0] : add_timeline();
}

struct timeline *timeline_create(bool is_blocking) {
    timeline_legacy();
    // Clocks stay short if a finished stream's place is used again.
    struct timeline *timeline = NULL;
    EACH(old, &timelines)
        if ((*old)->is_destroyed && is_within(*old, &host))
            timeline = *old;
    timeline = timeline ? timeline : add_timeline();
    timeline->is_blocking = is_blocking;
    timeline->is_destroyed = false;
    timeline->reached.serials.count = 0;
    return timeline;
}

void timeline_destroy(struct timeline *timeline) {
    timeline->is_destroyed = true;
}

static void apply_implicit_waits(struct timeline *timeline) {
    join(&timeline->reached, &host);
    if (timeline->is_blocking)
        join(&timeline->reached, &timeline_legacy()->reached);
    if (timeline != timeline_legacy())
        return;
    EACH(other, &timelines)
        if ((*other)->is_blocking)
            join(&timeline->reached, &(*other)->reached);
}

struct work timeline_submit(struct timeline *timeline, const char *function,
                            const struct host_stack *host_stack) {
    apply_implicit_waits(timeline);
    advance(&timeline->reached, timeline->index, ++last_serial);
    current = timeline;
    return (struct work){last_serial, timeline->index, function, host_stack};
}

void timeline_record(struct timeline *timeline, struct moment *moment) {
    apply_implicit_waits(timeline);
    moment->serials.count = 0;
    join(moment, &timeline->reached);
}

void timeline_wait(struct timeline *timeline, const struct moment *moment) {
    join(&timeline->reached, moment);
}

void timeline_host_waits_for(const struct moment *moment) {
    join(&host, moment);
}

void timeline_host_waits_for_stream(struct timeline *timeline) {
    if (timeline == timeline_legacy())
        apply_implicit_waits(timeline);
    join(&host, &timeline->reached);
}

void timeline_host_waits_for_all(void) {
    EACH(timeline, &timelines)
        advance(&host, (*timeline)->index, serial_at(&(*timeline)->reached, (*timeline)->index));
}

void timeline_host_learns_of(const struct work *work) {
    join(&host, &timelines.items[work->stream]->reached);
}

bool work_is_pending(const struct work *work) {
    return work->serial > serial_at(&host, work->stream);
}

bool work_precedes_current(const struct work *work) {
    return work->serial <= serial_at(&current->reached, work->stream);
}

bool timeline_has_concurrent_work(void) {
    EACH(timeline, &timelines)
        if (!is_within(*timeline, &current->reached))
            return true;
    return false;
}

bool timeline_has_other_streams(void) {
    return timelines.count > 1;
}

uint64_t timeline_host_progress(void) {
    uint64_t sum = 0;
    EACH(serial, &host.serials)
        sum += *serial;
    return sum;
}

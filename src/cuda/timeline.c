#include "cuda/timeline.h"

#include "base/spinlock.h"
#include "cuda/regions.h"

// Every clock has a place for each timeline, so past these numbers, streams and branches share.
enum { MAX_STREAMS = 2048, MAX_BRANCHES = 1000 };

struct timeline {
    uint32_t index;
    int device;              // -1 for a branch
    struct timeline *legacy; // that it waits for and is waited for by, if any
    unsigned users;          // 0 once it is destroyed
    struct stream_identity identity;
    struct work latest;
    uint64_t previous_serial; // of the work before that
    struct moment reached;    // by the time its latest work is complete
};

void (*timeline_on_host_wait)(const struct moment *moment);
void (*timeline_on_sharing)(unsigned limit, const char *what_happened);

static VEC(struct timeline *) timelines;
static struct moment host;
static struct timeline *current;
static uint64_t last_serial;

bool moment_includes(const struct moment *moment, const struct work *work) {
    return work->serial <= moment_serial(moment, work->stream);
}

static uint64_t latest_serial(const struct timeline *timeline) {
    return moment_serial(&timeline->reached, timeline->index);
}

static bool is_within(const struct timeline *timeline, const struct moment *moment) {
    return latest_serial(timeline) <= moment_serial(moment, timeline->index);
}

static struct timeline *add_timeline(void) {
    struct timeline *timeline = NEW(struct timeline);
    timeline->index = (uint32_t)timelines.count;
    vec_push(&timelines, timeline);
    return timeline;
}

// Clocks stay short if a finished stream's place is used again.
static struct timeline *find_place(int device, const struct moment *start) {
    struct timeline *timeline = NULL;
    for (size_t i = 0; !timeline && i < timelines.count; i++) {
        struct timeline *old = timelines.items[i];
        if (!old->users && (start == &host || old->device < 0) && is_within(old, start))
            timeline = old;
    }
    timeline = timeline ? timeline : add_timeline();
    timeline->device = device;
    timeline->legacy = NULL;
    timeline->users = 1;
    timeline->identity = (struct stream_identity){0};
    moment_copy(&timeline->reached, start);
    return timeline;
}

struct timeline *timeline_create_legacy(int device) {
    struct timeline *timeline = find_place(device, &host);
    return timeline->legacy = timeline;
}

// The least used of the streams like this one, if there are too many to add another.
static struct timeline *stream_to_share(const struct timeline *legacy, bool is_blocking) {
    struct timeline *best = NULL;
    size_t streams = 0;
    EACH(each, &timelines) {
        struct timeline *other = *each;
        if (!other->users && is_within(other, &host))
            return NULL;
        if (other == legacy || other->device != legacy->device ||
            (other->legacy != NULL) != is_blocking)
            continue;
        streams++;
        if (!best || (COMPARE(other->users, best->users)
                          ?: COMPARE(latest_serial(other), latest_serial(best))) < 0)
            best = other;
    }
    return streams >= MAX_STREAMS ? best : NULL;
}

struct timeline *timeline_create(struct timeline *legacy, bool is_blocking) {
    struct timeline *shared =
        timelines.count > MAX_STREAMS ? stream_to_share(legacy, is_blocking) : NULL;
    if (shared && timeline_on_sharing)
        timeline_on_sharing(MAX_STREAMS, "streams were live or had pending work");
    if (shared) {
        shared->users++;
        return shared;
    }
    struct timeline *timeline = find_place(legacy->device, &host);
    timeline->legacy = is_blocking ? legacy : NULL;
    return timeline;
}

void timeline_identify(struct timeline *timeline, const void *handle,
                       const struct host_stack *created) {
    static unsigned count;
    timeline->identity = (struct stream_identity){handle, ++count, .created = created};
}

void timeline_name_stream(const void *handle, const char *name) {
    EACH(each, &timelines)
        if (handle && (*each)->users && (*each)->identity.handle == handle)
            (*each)->identity.name = name;
}

struct stream_identity timeline_identity(const struct work *work) {
    const struct timeline *timeline = timelines.items[work->stream];
    struct stream_identity identity = timeline->identity;
    identity.device = timeline->device;
    identity.is_legacy = timeline->legacy == timeline;
    return identity;
}

// The branch that has been idle longest, if there are too many to add another.
static struct timeline *branch_to_share(const struct moment *moment) {
    struct timeline *idle = NULL;
    size_t branches = 0;
    EACH(each, &timelines) {
        if ((*each)->device >= 0 || (*each)->users)
            continue;
        if (is_within(*each, moment))
            return NULL;
        branches++;
        if (!idle || latest_serial(*each) < latest_serial(idle))
            idle = *each;
    }
    return branches >= MAX_BRANCHES ? idle : NULL;
}

struct timeline *timeline_branch(const struct moment *moment) {
    struct timeline *shared = timelines.count >= MAX_BRANCHES ? branch_to_share(moment) : NULL;
    if (!shared)
        return find_place(-1, moment);
    if (timeline_on_sharing)
        timeline_on_sharing(MAX_BRANCHES, "graph nodes or child grids were unordered");
    shared->users = 1;
    moment_join(&shared->reached, moment);
    return shared;
}

void timeline_destroy(struct timeline *timeline) {
    timeline->users--;
}

static void apply_implicit_waits(struct timeline *timeline) {
    if (timeline->device >= 0)
        moment_join(&timeline->reached, &host);
    if (timeline->legacy != timeline) {
        if (timeline->legacy)
            moment_join(&timeline->reached, &timeline->legacy->reached);
        return;
    }
    EACH(other, &timelines)
        if ((*other)->legacy == timeline && *other != timeline)
            moment_join(&timeline->reached, &(*other)->reached);
}

// While the work runs, workers read its clock and one may add to it. So it gets a place for every
// stream, and a copy keeps the pages that it has now.
static struct moment before_learning;

static void make_current(struct timeline *timeline) {
    moment_reserve(&timeline->reached, timelines.count - 1);
    moment_clear(&before_learning);
    current = timeline;
}

struct work timeline_submit(struct timeline *timeline, const char *function,
                            const struct host_stack *host_stack) {
    apply_implicit_waits(timeline);
    timeline->previous_serial =
        timeline->device < 0 ? timeline->reached.last_serial : latest_serial(timeline);
    moment_set(&timeline->reached, timeline->index, ++last_serial);
    timeline->reached.last_serial = last_serial;
    timeline->reached.last_stream = timeline->index;
    make_current(timeline);
    return timeline->latest = (struct work){last_serial, timeline->index, function, host_stack,
                                            .region_time = regions_time};
}

// Whatever woke the work may have been the host, after it had waited for anything.
void timeline_resume(struct timeline *timeline) {
    moment_join(&timeline->reached, &host);
    make_current(timeline);
}

void timeline_record_start(const struct timeline *timeline, struct moment *moment) {
    moment_copy(moment, &timeline->reached);
    moment_set(moment, timeline->index, latest_serial(timeline) - 1);
}

void timeline_record_current(struct moment *moment, bool includes_itself) {
    if (includes_itself)
        moment_copy(moment, &current->reached);
    else
        timeline_record_start(current, moment);
}

void timeline_record(struct timeline *timeline, struct moment *moment) {
    apply_implicit_waits(timeline);
    moment_copy(moment, &timeline->reached);
}

void timeline_wait(struct timeline *timeline, const struct moment *moment) {
    moment_join(&timeline->reached, moment);
}

void timeline_host_waits_for(const struct moment *moment) {
    if (timeline_on_host_wait)
        timeline_on_host_wait(moment);
    moment_join(&host, moment);
}

void timeline_host_waits_for_stream(struct timeline *timeline) {
    if (timeline == timeline->legacy)
        apply_implicit_waits(timeline);
    timeline_host_waits_for(&timeline->reached);
}

void timeline_host_waits_for_device(int device) {
    EACH(timeline, &timelines)
        if ((*timeline)->device == device && !is_within(*timeline, &host))
            timeline_host_waits_for(&(*timeline)->reached);
}

void timeline_host_waits_for_all(void) {
    EACH(timeline, &timelines)
        if (!is_within(*timeline, &host))
            timeline_host_waits_for(&(*timeline)->reached);
}

void timeline_host_learns_of(const struct work *work) {
    timeline_host_waits_for(&timelines.items[work->stream]->reached);
}

void timeline_current_learns_of(const struct work *work, bool includes_itself) {
    static struct spinlock lock;
    const struct moment *other = &timelines.items[work->stream]->reached;
    spinlock_take(&lock);
    if (moment_is_empty(&before_learning))
        moment_copy(&before_learning, &current->reached);
    for (size_t stream = 0; stream < timelines.count; stream++) {
        uint64_t serial =
            stream == work->stream ? work->serial - !includes_itself : moment_serial(other, stream);
        if (stream != current->index && serial > moment_serial(&current->reached, stream))
            moment_set(&current->reached, stream, serial);
    }
    spinlock_release(&lock);
}

bool work_is_pending(const struct work *work) {
    return !moment_includes(&host, work);
}

bool work_precedes_current(const struct work *work) {
    return moment_includes(&current->reached, work);
}

// Most work follows the last, or else is concurrent with the same stream as the last was.
bool timeline_has_concurrent_work(void) {
    static struct work last_alone; // that followed all before it
    static size_t suspect;
    bool follows_all = last_serial == current->latest.serial &&
                       last_serial <= last_alone.serial + 1 && work_precedes_current(&last_alone);
    for (size_t i = 0; !follows_all && i < timelines.count; i++, suspect++)
        if (!is_within(timelines.items[suspect %= timelines.count], &current->reached))
            return true;
    if (follows_all || last_serial == current->latest.serial)
        last_alone = current->latest;
    return false;
}

uint64_t timeline_serial_ahead(void) {
    return current->previous_serial;
}

uint32_t timeline_current_stream(void) {
    return current->index;
}

bool timeline_has_other_streams(void) {
    return timelines.count > 1;
}

const struct work *timeline_current_work(void) {
    return &current->latest;
}

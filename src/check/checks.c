#include "check/checks.h"

#include "check/faults.h"
#include "check/host_memory/heap.h"
#include "check/host_watch/watch.h"
#include "check/race/order/order.h"
#include "check/race/race.h"
#include "check/sync.h"
#include "check/uninit/definedness.h"
#include "check/uninit/host_writes.h"
#include "check/uninit/results.h"
#include "check/uninit/uninit.h"

struct checks checks;
void (*checks_on_host_write)(const struct work *work, struct span to);

static bool is_on(unsigned check) {
    return checks.enabled & check;
}

static void forget_object(struct object *object) {
    definedness_drop(object);
    history_drop(object);
}

static void note_shared_clocks(unsigned limit, const char *what_happened) {
    notice(MESSAGE_NOTE,
           "more than %s %s at once, and not every pair of them was checked for races",
           GROUPED(limit), what_happened);
}

static void before_host_wait(const struct moment *moment) {
    watch_before_wait(moment);
    heap_before_wait(moment);
}

void checks_init(unsigned enabled, bool is_strict) {
    checks = (struct checks){enabled, is_strict, .is_reference = getenv("WARPCHECK_REFERENCE")};
    memory_on_reclaim = forget_object;
    timeline_on_host_wait = before_host_wait;
    timeline_on_sharing = is_on(CHECK_BIT(RACE)) ? note_shared_clocks : NULL;
}

unsigned checks_attach(struct launch *launch, const struct work *work) {
    unsigned covering = checks.enabled;
    launch_attach(launch, &fault_observer);
    launch_attach(launch, is_on(CHECK_BIT(SYNC)) ? &sync_observer : &deadlock_observer);
    if (is_on(CHECK_BIT(RACE)) && race_admit(launch, work))
        launch_attach(launch, &race_observer);
    else
        covering &= ~CHECK_BIT(RACE);
    if (is_on(CHECK_BIT(RACE) & ~covering))
        launch_attach(launch, &watch_observer);
    if (is_on(CHECK_BIT(UNINIT) | CHECK_BIT(SYNC) | CHECK_BIT(NAN)))
        launch_attach(launch, &taint_observer);
    else if (is_on(CHECK_BIT(MEMORY)) && launch->kernel->may_divide_by_zero)
        launch_attach(launch, &division_observer);
    results_attach(launch);
    launch_attach(launch, &settling_observer);
    return covering;
}

static void count_as_written(const struct access *access) {
    struct definedness *record = access->object->definedness;
    if (!record || !(access->effects & EFFECT_WRITE))
        return;
    EACH_BIT(lane, access->lanes)
        for (uint64_t at = access->start + access->offsets[lane], end = at + access->size; at < end;
             at += 4)
            definedness_set(record, at / 4, bits_in_word(at, MIN(access->size, 4)),
                            (struct taint){0});
}

static void report_if_fatal(const struct fault *fault) {
    if (fault->kind >= FAULT_BAD_CALL)
        fault_observer.on_fault(fault);
}

void checks_attach_none(struct launch *launch) {
    static const struct observer fatal_faults = {.on_fault = report_if_fatal};
    static const struct observer writes = {.before_access = count_as_written};
    launch_attach(launch, &fatal_faults);
    launch_attach(launch, &deadlock_observer);
    if (is_on(CHECK_BIT(UNINIT)))
        launch_attach(launch, &writes);
    results_attach(launch);
    if (is_on(CHECK_BIT(RACE)))
        launch_attach(launch, &watch_observer);
}

unsigned checks_cut_short(void) {
    return race_was_cut_short() ? CHECK_BIT(RACE) : 0;
}

struct clock *checks_past_of(const struct warp *warp, unsigned lane) {
    return warp->launch->first_block ? order_past(warp, lane) : NULL;
}

void checks_transfer(const struct work *work, struct span to, const struct span *from) {
    if (is_on(CHECK_BIT(RACE)) && from && from->object)
        race_host_work(work, *from, USE_READ);
    if (is_on(CHECK_BIT(RACE)) && to.object)
        race_host_work(work, to, USE_WRITE);
    if (to.object && checks_on_host_write)
        checks_on_host_write(work, to);
    if (to.object)
        definedness_transfer(to, from);
}

void checks_signal(const struct work *work, struct span to) {
    if (is_on(CHECK_BIT(RACE)))
        race_host_work(work, to, USE_SIGNAL);
    if (checks_on_host_write)
        checks_on_host_write(work, to);
    definedness_transfer(to, NULL);
}

void checks_awaited(struct span span) {
    if (is_on(CHECK_BIT(RACE)))
        race_await(span);
}

void checks_assume_written(struct span span, bool is_written) {
    struct definedness *record = span.object->definedness;
    if (is_written || !is_on(CHECK_BIT(UNINIT))) {
        definedness_transfer(span, NULL);
    } else if (record || (record = definedness_require(span.object))) {
        record->first_gap = NEVER_WHOLE;
        for (uint64_t at = span.offset, end = at + span.size, step; at < end; at += step) {
            step = at % 4 || end - at < 4 ? 1 : (end - at) / 4 * 4;
            if (step == 1)
                definedness_set(record, at / 4, bits_in_word(at, 1), (struct taint){UINT32_MAX});
            else
                memset(record->states + at / 4, record->initial, step / 4);
        }
    }
}

void checks_allocated(struct object *object, const struct work *work) {
    definedness_drop(object);
    if (is_on(CHECK_BIT(UNINIT)) && object->kind != OBJECT_REGISTERED)
        (object_is_host_visible(object) ? host_writes_begin : definedness_begin_unwritten)(object);
    if (is_on(CHECK_BIT(RACE)) && work)
        race_host_work(work, (struct span){object, 0, object->size}, USE_ALLOCATION);
}

void checks_freeing(struct object *object, const struct work *work) {
    if (is_on(CHECK_BIT(RACE)) && work)
        race_host_work(work, (struct span){object, 0, object->size}, USE_FREE);
}

void checks_freeing_at_once(struct object *object, const struct work *call) {
    if (is_on(CHECK_BIT(RACE)) && object->history)
        race_host_free(object, call);
}

void checks_before_work(void) {
    watch_before_work();
}

void checks_return_to_host(void) {
    watch_update();
}

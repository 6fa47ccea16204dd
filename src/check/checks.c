#include "check/checks.h"

#include "check/faults.h"
#include "check/race/guard.h"
#include "check/race/race.h"
#include "check/sync.h"
#include "check/taint/definedness.h"
#include "check/taint/taint.h"

struct checks checks;

static bool is_on(unsigned check) {
    return checks.enabled & check;
}

static void forget_object(struct object *object) {
    definedness_drop(object);
    history_drop(object);
}

void checks_init(unsigned enabled, bool is_strict) {
    checks = (struct checks){enabled, is_strict, 0};
    memory_on_reclaim = forget_object;
}

static void attach(struct launch *launch, const struct observer *observer) {
    size_t count = 0;
    while (launch->observers[count])
        count++;
    assert(count < MAX_OBSERVERS);
    launch->observers[count] = observer;
}

unsigned checks_attach(struct launch *launch, const struct work *work) {
    unsigned covering = checks.enabled;
    attach(launch, &fault_observer);
    attach(launch, is_on(CHECK_BIT(SYNC)) ? &sync_observer : &deadlock_observer);
    if (is_on(CHECK_BIT(RACE)) && race_admit(launch, work))
        attach(launch, &race_observer);
    else
        covering &= ~CHECK_BIT(RACE);
    // A value from a lane outside a shuffle's mask is followed in the same way as an unwritten one.
    if (is_on(CHECK_BIT(UNINIT) | CHECK_BIT(SYNC)))
        attach(launch, &taint_observer);
    return covering;
}

unsigned checks_cut_short(void) {
    return race_was_cut_short() ? CHECK_BIT(RACE) : 0;
}

void checks_transfer(const struct work *work, struct span to, const struct span *from) {
    if (is_on(CHECK_BIT(RACE)) && from && from->object)
        race_host_work(work, *from, USE_READ);
    if (is_on(CHECK_BIT(RACE)) && to.object)
        race_host_work(work, to, USE_WRITE);
    if (to.object)
        definedness_transfer(to, from);
}

void checks_allocated(struct object *object, const struct work *work) {
    if (is_on(CHECK_BIT(UNINIT)) &&
        (object->kind == OBJECT_DEVICE || object->kind == OBJECT_MANAGED ||
         object->kind == OBJECT_ARRAY))
        definedness_begin_unwritten(object);
    if (is_on(CHECK_BIT(RACE)) && work)
        race_host_work(work, (struct span){object, 0, object->size}, USE_ALLOCATION);
}

void checks_freeing(struct object *object, const struct work *work) {
    if (is_on(CHECK_BIT(RACE)) && work)
        race_host_work(work, (struct span){object, 0, object->size}, USE_FREE);
}

void checks_return_to_host(void) {
    guard_update();
}

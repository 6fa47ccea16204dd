#include "check/libraries/extents.h"

#include "check/checks.h"
#include "check/finding_builder.h"
#include "check/libraries/libraries.h"
#include "check/python.h"

static uint64_t reported_bases[4];
static size_t report_count;

bool extent_region_near(uint64_t address, uint64_t time, struct object *copy) {
    return pool_with_bounds(address, time) && region_near(address, time, copy);
}

static bool find_object(uint64_t address, struct object *copy) {
    memory_keeper->lock();
    const struct object *whole = memory_keeper->find(address);
    if (whole && !extent_region_near(address, regions_time, copy))
        *copy = *whole;
    memory_keeper->unlock();
    return whole;
}

bool extent_is_faulty(uint64_t address, uint64_t size) {
    struct object object;
    return find_object(address, &object) &&
           (object.is_freed || size > object.size || address - object.base > object.size - size);
}

void extent_report_in(const struct object *object, const char *what, uint64_t address,
                      uint64_t size, const struct host_stack *stack) {
    struct finding_builder builder;
    reported_bases[report_count++ % COUNT_OF(reported_bases)] = object->base;
    if (!builder_begin(&builder, (struct occurrence){object->is_freed ? FINDING_USE_AFTER_FREE
                                                                      : FINDING_OUT_OF_BOUNDS,
                                                     stack, object->allocated.host, .count = 1}))
        return;
    builder.message.finding.message = builder_printf(
        &builder, "%s is %s %s-byte range %s%s", what, text_article(size), GROUPED(size),
        builder_position(&builder, object, (int64_t)(address - object->base), size),
        object->is_freed ? " that has been freed" : "");
    builder.message.finding.facts = (struct finding_facts){address, size, "global"};
    builder_add_host(&builder, "call", "called", stack)->is_culprit = true;
    builder_add_history(&builder, object);
    builder_send(&builder);
}

void extent_report(const char *what, uint64_t address, uint64_t size) {
    const struct host_stack *stack = program_stack();
    struct object object;
    if (find_object(address, &object))
        extent_report_in(&object, what, address, size, stack);
}

void extent_check_in_pool(const char *role, const char *function, uint64_t address, uint64_t size) {
    if (!size || !(checks.enabled & CHECK_BIT(MEMORY)) || !pool_at(address) ||
        !extent_is_faulty(address, size))
        return;
    struct text what = {0};
    text_printf(&what, "the %s of %s", role, function);
    extent_report(what.bytes, address, size);
    text_deinit(&what);
}

bool extent_was_reported(uint64_t base) {
    for (size_t i = 0; i < MIN(report_count, COUNT_OF(reported_bases)); i++)
        if (reported_bases[i] == base)
            return true;
    return false;
}

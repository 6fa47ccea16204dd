#include "gpu/memory/pattern.h"

#include <wchar.h>

#include "base/monotonic.h"
#include "check/uninit/definedness.h"
#include "check/uninit/pattern.h"
#include "check/uninit/results.h"
#include "gpu/budget/deep.h"
#include "gpu/driver.h"
#include "gpu/engine.h"
#include "gpu/filter/filter.h"
#include "gpu/memory/writes.h"
#include "gpu/progress/markers.h"
#include "gpu/streams/order.h"

enum { WORD = sizeof(uint32_t), PATIENCE_SECONDS = 1 };

// A last word that is not whole is filled only if there is padding.
static struct range words_in(const struct gpu_allocation *allocation, struct range range) {
    uint64_t end = MIN(round_up(range.end, WORD), allocation_end(allocation) + allocation->padding);
    return (struct range){range.start, end - end % WORD};
}

static bool submit_fill(struct range words, CUstream stream) {
    return words.start < words.end &&
           !driver.cuMemsetD32Async(words.start, UNWRITTEN_PATTERN,
                                    (words.end - words.start) / WORD, stream);
}

static void fill_now(const struct gpu_context *context, struct range words) {
    if (submit_fill(words, context->stream))
        driver.cuStreamSynchronize(context->stream);
}

// Work that waits for this thread may hold the whole device, and a fill would then never end.
static bool may_fill(const struct gpu_allocation *allocation) {
    return allocation && allocation->context && deep_seeks_unwritten() && !order_may_be_held_up();
}

void pattern_fill_allocation(uint64_t address, const CUstream *stream) {
    engine_lock();
    const struct gpu_allocation *allocation = allocation_at(address);
    bool is_wanted =
        may_fill(allocation) && (allocation->object.size <= LARGEST_FILLED_ON_HOST ||
                                 (allocation->object.kind == OBJECT_DEVICE && !driver.is_virtual));
    const struct gpu_context *context = is_wanted ? allocation->context : NULL;
    struct range words = {0};
    if (is_wanted)
        words = words_in(allocation, (struct range){address, allocation_end(allocation)});
    engine_unlock();
    CUstreamCaptureMode mode = capture_relax();
    if (is_wanted && stream)
        submit_fill(words, *stream);
    else if (is_wanted)
        fill_now(context, words);
    capture_restore(mode);
}

bool pattern_wants_region(const struct object *region) {
    return deep_may_fill() && !engine.captures && !pool_at(region->base)->is_captured;
}

// The program may use it in any stream, so the fill cannot just be put in this one.
void pattern_fill_reused(struct range range, CUstream stream) {
    engine_lock();
    struct gpu_allocation *allocation = allocation_at(range.start);
    const struct region *region = region_at(range.start, regions_time);
    struct deep_choice choice = {0};
    if (region && may_fill(allocation))
        choice = deep_choose_for_host(
            hash_word((uintptr_t)region->object.allocated.host, region->object.size));
    struct gpu_context *context = choice.depth ? allocation->context : NULL;
    struct range words = context ? words_in(allocation, range) : (struct range){0};
    engine_unlock();
    if (!context || !context_enter(context))
        return;
    double start = monotonic_seconds();
    if (markers_await_stream(context, stream, PATIENCE_SECONDS)) {
        engine_lock();
        filter_before_write(words);
        allocation->last_write = ++writes_clock;
        engine_unlock();
        fill_now(context, words);
    }
    context_leave();
    engine_lock();
    budget_spend(choice.grant, monotonic_seconds() - start);
    engine_unlock();
}

static bool comes_near_pattern(const uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] != UNWRITTEN_PATTERN && words[i] >> 24 == UNWRITTEN_PATTERN >> 24)
            return true;
    return false;
}

// Data that comes near the pattern may hold it by chance, but hardly in three words running.
static void mark_words(struct object *copy, uint64_t offset, uint64_t size, uint8_t state) {
    const uint32_t *words = (const uint32_t *)(copy->data + offset);
    size_t count = size / WORD;
    if (!wmemchr((const wchar_t *)words, (wchar_t)UNWRITTEN_PATTERN, count))
        return;
    bool needs_run = comes_near_pattern(words, count);
    struct definedness *record = definedness_require(copy);
    record->first_gap = NEVER_WHOLE;
    for (size_t i = 0; i < count; i++)
        if (words[i] == UNWRITTEN_PATTERN &&
            (!needs_run || ((!i || words[i - 1] == UNWRITTEN_PATTERN) &&
                            (i + 1 == count || words[i + 1] == UNWRITTEN_PATTERN))))
            record->states[offset / WORD + i] = state ^ record->initial;
}

// A bit-field or a character may have been given just the value that the first byte had.
void pattern_mark(struct object *copy, uint64_t offset, uint64_t size) {
    enum { FIRST_BYTE = 1 };
    mark_words(copy, offset, size, FIRST_BYTE);
}

void pattern_check_download(struct call_in_flight *call, const void *bytes, struct range from) {
    const struct gpu_allocation *allocation = allocation_at(from.start);
    uint64_t size = (from.end - from.start) / WORD * WORD;
    if (!allocation || !size || (from.start | (uintptr_t)bytes) % WORD ||
        ((const uint32_t *)bytes)[size / WORD - 1] != UNWRITTEN_PATTERN ||
        allocation->may_keep_gaps || writes_were_unseen_since(allocation->born) ||
        allocation->object.kind != OBJECT_DEVICE)
        return;
    if (checks.occurrences) // a kernel that adds to the pattern may leave it as it was
        return;
    struct object copy = allocation->object;
    uint64_t offset = from.start - copy.base;
    copy.data = (uint8_t *)bytes - offset;
    copy.definedness = definedness_create(copy.size, false);
    memset(copy.definedness->states, ALL_BYTES, (offset + size) / WORD);
    mark_words(&copy, offset, size, 0);
    results_check_download(&(struct work){.function = call->name, stack_of(call)},
                           (struct span){&copy, offset, size});
    definedness_drop(&copy);
}

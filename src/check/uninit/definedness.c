#include "check/uninit/definedness.h"

#include "check/uninit/host_writes.h"

struct definedness *definedness_create(uint64_t bytes, bool is_written) {
    struct definedness *d = NEW(struct definedness);
    d->word_count = round_up(bytes, 4) / 4;
    d->states = sparse_alloc(d->word_count);
    d->initial = is_written ? ALL_BYTES : 0;
    return d;
}

void definedness_destroy(struct definedness *d) {
    if (!d)
        return;
    sparse_free(d->states, d->word_count);
    sparse_free(d->details, d->word_count * sizeof *d->details);
    free(d);
}

static struct taint taint_of(const struct definedness *d, uint64_t word, unsigned state) {
    if (state & HAS_DETAIL)
        return (struct taint){d->details[word].bits, d->details[word].cause};
    uint32_t written = (state * 0x204081U & 0x01010101U) * 0xffU; // each bit widened to a byte
    return (struct taint){~written, 0};
}

struct taint definedness_get(struct definedness *d, uint64_t word) {
    unsigned state = d->states[word] ^ d->initial;
    if (!(state & HAS_DETAIL))
        return taint_of(d, word, state);
    spinlock_take(&d->lock);
    struct taint taint = taint_of(d, word, d->states[word] ^ d->initial);
    spinlock_release(&d->lock);
    return taint;
}

uint64_t definedness_next_gap(const struct definedness *d, uint64_t word, uint64_t end) {
    uint64_t written = (ALL_BYTES ^ d->initial) * UINT64_C(0x0101010101010101);
    while (word + sizeof written <= end && !memcmp(d->states + word, &written, sizeof written))
        word += sizeof written;
    while (word < end && definedness_is_written(d, word))
        word++;
    return word;
}

static unsigned written_bytes(uint64_t bits) {
    return (bits & 0xff ? 0 : 1) | (bits & 0xff00 ? 0 : 2) | (bits & 0xff0000 ? 0 : 4) |
           (bits & 0xff000000 ? 0 : 8);
}

void definedness_set(struct definedness *d, uint64_t word, uint32_t bits, struct taint taint) {
    taint.bits &= bits;
    if (!taint.bits && (bits == UINT32_MAX || definedness_is_written(d, word))) {
        if (bits == UINT32_MAX)
            definedness_mark_written(d, word);
        return;
    }
    spinlock_take(&d->lock);
    if (taint.bits && d->first_gap != NEVER_WHOLE)
        d->first_gap = NEVER_WHOLE;
    struct taint rest = taint_of(d, word, d->states[word] ^ d->initial);
    rest.bits &= ~bits;
    taint = taint_merged(taint, rest);
    unsigned state = written_bytes(taint.bits);
    if (taint.bits && taint.cause) {
        if (!d->details)
            d->details = sparse_alloc(d->word_count * sizeof *d->details);
        d->details[word] = (struct word_detail){(uint32_t)taint.bits, taint.cause};
        state |= HAS_DETAIL;
    }
    d->states[word] = (uint8_t)(state ^ d->initial);
    spinlock_release(&d->lock);
}

void definedness_begin_unwritten(struct object *object) {
    object->definedness = definedness_create(object->size, false);
}

struct definedness *definedness_require(struct object *object) {
    if (object->definedness || object_is_host_visible(object))
        return object->definedness;
    struct definedness *created = definedness_create(object->size, true);
    if (!__sync_bool_compare_and_swap(&object->definedness, NULL, created))
        definedness_destroy(created);
    return object->definedness;
}

void definedness_drop(struct object *object) {
    definedness_destroy(object->definedness);
    object->definedness = NULL;
}

static void mark_span_written(struct span span) {
    struct definedness *d = span.object->definedness;
    if (span.size == span.object->size)
        definedness_drop(span.object);
    for (uint64_t at = span.offset, end = at + span.size, step;
         span.object->definedness && at < end; at += step) {
        step = at % 4 || end - at < 4 ? 1 : (end - at) / 4 * 4;
        if (step == 1)
            definedness_set(d, at / 4, bits_in_word(at, 1), (struct taint){0});
        else
            memset(d->states + at / 4, ALL_BYTES ^ d->initial, step / 4);
    }
}

static bool has_gaps(struct span span) {
    uint64_t end = (span.offset + span.size + 3) / 4;
    if (object_is_host_visible(span.object))
        host_writes_catch_up(span);
    return definedness_next_gap(span.object->definedness, span.offset / 4, end) < end;
}

void definedness_transfer(struct span to, const struct span *from) {
    if (!from || !from->object || !from->object->definedness || object_is_host_visible(to.object) ||
        !has_gaps(*from)) {
        mark_span_written(to);
        return;
    }
    struct definedness *source = from->object->definedness,
                       *target = definedness_require(to.object);
    if (target && source->may_keep_gaps)
        target->may_keep_gaps = true;
    bool goes_backward = source == target && to.offset > from->offset;
    uint64_t step = (to.offset | from->offset | to.size) % 4 ? 1 : 4;
    for (uint64_t done = 0; target && done < to.size; done += step) {
        uint64_t at = goes_backward ? to.size - step - done : done, in = from->offset + at,
                 out = to.offset + at;
        struct taint taint = definedness_get(source, in / 4);
        taint.bits = taint.bits >> 8 * (in % 4) << 8 * (out % 4);
        definedness_set(target, out / 4, bits_in_word(out, step), taint);
    }
}

// How taints pass between registers and memory.
#include "check/uninit/uninit.h"

#include "check/uninit/host_writes.h"
#include "cpu/scalar/scalar.h"

static uint64_t gap_from(const struct definedness *record, uint64_t word, uint64_t end) {
    return word < end && definedness_is_written(record, word)
               ? definedness_next_gap(record, word, end)
               : word;
}

static inline struct progress *progress_of(const struct access *access) {
    uint64_t base = access->object->base;
    return &access->warp->block->taint
                ->progress[(SLOT_OF(base, SHARED) + (uint32_t)base / 1024) % FOLLOWED_VARIABLES];
}

// Most objects are written in full before they are used. Each is scanned once, as that happens.
static inline bool is_wholly_written(const struct access *access, struct definedness *record) {
    const struct object *object = access->object;
    uint64_t gap = atomic_load_explicit(&record->first_gap, memory_order_relaxed);
    if (gap == NEVER_WHOLE)
        return false;
    if (!object_is_shared(object)) {
        uint64_t next = gap_from(record, gap, record->word_count);
        if (next != gap)
            atomic_compare_exchange_strong(&record->first_gap, &gap, next);
        return next == record->word_count;
    }
    uint64_t end = (object->offset + object->size + 3) / 4;
    struct progress *progress = progress_of(access);
    if (!progress->variable)
        *progress = (struct progress){object, object->offset / 4, end};
    return progress->variable == object &&
           (progress->first_gap = gap_from(record, progress->first_gap, end)) == end;
}

// A whole warp's run has at least eight words, so it is read eight states at a time.
static bool is_run_written(const struct definedness *record, const struct access *access) {
    uint64_t start = access->start + access->offsets[0], differences = 0;
    uint64_t written = (ALL_BYTES ^ record->initial) * UINT64_C(0x0101010101010101);
    size_t count = (start % 4 + (size_t)access->size * WARP_SIZE + 3) / 4;
    for (size_t i = 0; i < count; i += sizeof written) {
        uint64_t states = 0;
        memcpy(&states, record->states + start / 4 + MIN(i, count - sizeof states), sizeof states);
        differences |= states ^ written;
    }
    return !differences;
}

static bool are_words_written(const struct definedness *record, const struct access *access,
                              unsigned words) {
    const uint8_t *states = record->states + access->start / 4;
    uint8_t written = ALL_BYTES ^ record->initial, differences = access->start % 4;
    for (unsigned i = 0; i < words; i++, states++) {
#pragma GCC unroll 32
        EACH_LANE(lane)
            differences |= states[access->offsets[lane] / 4] ^ written;
    }
    return !differences;
}

// The lanes whose access touches a word that is not wholly written.
static uint32_t doubtful_lanes(const struct access *access) {
    struct definedness *record = access->frame ? NULL : record_of(access);
    unsigned words = (access->size + 3U) / 4;
    uint32_t lanes = 0;
    if (!access->frame && (!record || is_wholly_written(access, record)))
        return 0;
    if (record && access->is_contiguous)
        return is_run_written(record, access) ? 0 : ALL_LANES;
    if (record && access->is_uniform && words == 1)
        return definedness_is_written(record, (access->start + access->offsets[0]) / 4) ? 0
                                                                                        : ALL_LANES;
    if (record && access->lanes == ALL_LANES && are_words_written(record, access, words))
        return 0;
    for (unsigned i = 0; i < words && (record || access->frame); i++) {
        EACH_BIT(lane, access->lanes) {
            uint64_t word = (access->start + access->offsets[lane]) / 4 + i;
            lanes |= record ? (uint32_t)!definedness_is_written(record, word) << lane
                            : access->frame->taint->lanes[word] & lane_bit(lane);
        }
    }
    return lanes;
}

// Likewise for a read, which must first allow for what the host may have written.
static uint32_t doubtful_readers(const struct access *access) {
    uint32_t lanes = doubtful_lanes(access);
    if (LIKELY(!lanes) || !object_is_host_visible(access->object))
        return lanes;
    uint64_t last_page = UINT64_MAX;
    EACH_BIT(lane, lanes) {
        uint64_t offset = access->start + access->offsets[lane];
        if (offset / PAGE_BYTES != last_page)
            host_writes_catch_up(
                (struct span){access->object, offset / PAGE_BYTES * PAGE_BYTES, PAGE_BYTES});
        last_page = offset / PAGE_BYTES;
    }
    return doubtful_lanes(access);
}

static void mark_words_written(const struct access *access, uint32_t lanes) {
    struct definedness *record = access->frame ? NULL : record_of(access);
    if (record && access->is_contiguous && lanes == ALL_LANES) {
        memset(record->states + (access->start + access->offsets[0]) / 4,
               ALL_BYTES ^ record->initial, (size_t)access->size * WARP_SIZE / 4);
        return;
    }
    if (record && is_wholly_written(access, record))
        return;
    for (unsigned i = 0; i < access->size / 4U && (record || access->frame); i++) {
        EACH_BIT(lane, lanes) {
            uint64_t word = (access->start + access->offsets[lane]) / 4 + i;
            if (record)
                definedness_mark_written(record, word);
            else
                access->frame->taint->lanes[word] &= ~lane_bit(lane);
        }
    }
}

uint32_t lanes_storing_taints(const struct access *access) {
    uint32_t lanes = 0;
    if (access->effects & EFFECT_STAGED)
        return 0;
    for (unsigned i = SOURCE_VALUES; access->warp->is_traced && i < access->op->source_count; i++)
        lanes |= tainted_lanes(access->warp->frame, access->op->sources[i]);
    return lanes & access->lanes;
}

static void observe_store(const struct access *access) {
    const struct op *op = access->op;
    uint32_t careful =
        lanes_storing_taints(access) | (access->size < 4 ? doubtful_lanes(access) : 0);
    if (access->size >= 4)
        mark_words_written(access, access->lanes & ~careful);
    EACH_BIT(lane, careful)
        for (unsigned i = 0; i < op->source_count - (unsigned)SOURCE_VALUES; i++)
            store_taint(access, lane, i * op->element_size,
                        row_taint(access->warp->frame, op->sources[SOURCE_VALUES + i], lane));
}

static void clean_results(struct warp *warp, const struct op *op, uint32_t lanes) {
    for (unsigned i = 0; warp->is_traced && i < op->result_count; i++)
        clean_lanes(warp->frame, op->results[i], lanes);
}

static void observe_atomic(const struct access *access) {
    uint32_t careful = access->frame ? 0 : lanes_storing_taints(access) | doubtful_readers(access);
    EACH_BIT(lane, careful) {
        struct taint old = read_taint(access, lane, 0, access->size);
        store_taint(access, lane, 0, atomic_outcome(access, lane, old));
        if (access->op->result_count)
            set_row_taint(access->warp, access->warp->frame, access->op->results[0], lane, old);
    }
    clean_results(access->warp, access->op, access->lanes & ~careful);
}

static void observe_load(const struct access *access) {
    const struct op *op = access->op;
    unsigned bits = 8U * op->element_size;
    clean_results(access->warp, op, access->effects & EFFECT_CONSUMED ? 0 : access->lanes);
    EACH_BIT(lane, doubtful_readers(access)) {
        struct taint consumed = access->effects & EFFECT_CONSUMED
                                    ? read_taint(access, lane, 0, access->size)
                                    : (struct taint){0};
        if (consumed.bits)
            report_use(access->warp, op, lane, consumed.cause, USED_IN_OUTPUT);
        for (unsigned i = 0; i < op->result_count; i++) {
            struct taint taint = read_taint(access, lane, i * op->element_size, op->element_size);
            taint.bits = extend_bits(taint.bits, bits, op->flags & OP_SIGN_EXTENDS) &
                         low_bits(8 * (uint64_t)op->result_widths[i]);
            set_row_taint(access->warp, access->warp->frame, op->results[i], lane, taint);
        }
    }
    const struct frame *frame = access->warp->frame;
    EACH_BIT(lane, access->warp->is_traced ? frame->taint->looked_up & access->lanes : 0)
        for (unsigned i = 0; i < op->result_count; i++)
            set_row_taint(access->warp, frame, op->results[i], lane,
                          (struct taint){UINT64_MAX, frame->taint->index_cause | CAUSE_COMPUTED});
}

// A fetch starts with clean results, and each texel that it reads adds its taints to them.
static void observe_texel(const struct access *access) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    EACH_BIT(lane, doubtful_readers(access)) {
        for (unsigned i = 0; i < access->size / access->channel_size; i++) {
            struct taint taint =
                read_taint(access, lane, i * access->channel_size, access->channel_size);
            uint32_t row = op->results[(access->first_result + i) * op->result_count / MAX_RESULTS];
            taint.bits = taint.bits ? UINT32_MAX : 0;
            taint.cause |= access->effects & EFFECT_BLENDED ? CAUSE_COMPUTED : 0;
            set_row_taint(warp, warp->frame, row, lane,
                          taint_merged(row_taint(warp->frame, row, lane), taint));
        }
    }
}

// A row keeps its taints as it is copied, and a reduction computes with them.
static void observe_staged_write(const struct row_access *write) {
    const struct access *access = &write->access,
                        *from = write->source ? &write->source->access : NULL;
    unsigned lane = first_lane(access->lanes);
    bool reduces = access->effects & EFFECT_READ;
    if (!(from && doubtful_readers(from)) && !doubtful_lanes(access))
        return;
    if (!(from && doubtful_lanes(from)) && !reduces && access->size % 4 == 0) {
        mark_words_written(access, access->lanes);
        return;
    }
    for (unsigned i = 0; i < access->size; i++) {
        unsigned at = from ? (write->position + (i ^ write->twist) - write->source->position) ^
                                 write->source->twist
                           : 0;
        struct taint taint =
            from && at < from->size ? read_taint(from, lane, at, 1) : (struct taint){0};
        if (reduces) {
            taint = taint_merged(taint, read_taint(access, lane, i, 1));
            taint.cause |= CAUSE_COMPUTED;
        }
        store_taint(access, lane, i, taint);
    }
}

// An mbarrier's word, or a value of 128 bits, is used whole, and then counts as written.
static void observe_whole(const struct access *access) {
    EACH_BIT(lane, access->effects & EFFECT_READ ? doubtful_readers(access) : 0) {
        struct taint taint = read_taint(access, lane, 0, sizeof taint.bits);
        if (taint.bits && access->size == sizeof taint.bits)
            report_use(access->warp, access->op, lane, taint.cause, USED_IN_BRANCH);
    }
    mark_words_written(access, access->lanes);
    clean_results(access->warp, access->op, access->lanes);
}

// The usual case, by what is known already: no taint is in the warp or in the object.
static inline bool is_far_from_taints(const struct access *access) {
    if (access->warp->is_traced || access->frame || (access->effects & EFFECT_STAGED))
        return false;
    const struct definedness *record = record_of(access);
    if (!record)
        return true;
    uint64_t gap = atomic_load_explicit(&record->first_gap, memory_order_relaxed);
    if (!object_is_shared(access->object))
        return gap == record->word_count;
    const struct progress *progress = progress_of(access);
    return gap != NEVER_WHOLE && progress->variable == access->object &&
           progress->first_gap == progress->end;
}

static __attribute__((noinline)) void observe_change(const struct access *access) {
    if (UNLIKELY(access->op->is_on_mbarrier))
        observe_whole(access);
    else if (UNLIKELY(access->effects & EFFECT_STAGED))
        observe_staged_write((const struct row_access *)access);
    else if (!(access->effects & EFFECT_READ))
        observe_store(access);
    else
        (access->size > sizeof(uint64_t) ? observe_whole : observe_atomic)(access);
}

static __attribute__((noinline)) void observe_read(const struct access *access) {
    if (access->channel_size)
        observe_texel(access);
    else if (!access->op->is_on_mbarrier)
        observe_load(access);
}

// A record changes before its memory and is read after it, so that a thread on another worker
// that sees a new value also sees it as written.
static void before_access(const struct access *access) {
    if (((access->effects & EFFECT_WRITE) || UNLIKELY(access->op->is_on_mbarrier)) &&
        !is_far_from_taints(access))
        observe_change(access);
}

static void after_access(const struct access *access) {
    if (!(access->effects & (EFFECT_WRITE | EFFECT_CONFIRMED | EFFECT_STAGED)) &&
        !is_far_from_taints(access))
        observe_read(access);
}

static void on_fault(const struct fault *fault) {
    clean_results(fault->warp, fault->op, fault->lanes);
}

static void on_block_begin(struct block *block) {
    size_t words = block->launch->shared_bytes / 4;
    if (!block->taint)
        block->taint = NEW(struct block_taint);
    memset(block->taint->progress, 0, sizeof block->taint->progress);
    if (block->rank)
        return;
    if (!block->taint->shared || block->taint->shared->word_count < words) {
        definedness_destroy(block->taint->shared);
        block->taint->shared = definedness_create(block->launch->shared_bytes, false);
    }
    block->taint->shared->first_gap = 0;
    memset(block->taint->shared->states, checks.enabled & CHECK_BIT(UNINIT) ? 0 : ALL_BYTES, words);
    for (size_t word = 0; word < words; word += words / block->launch->cluster_size)
        memset(block->taint->shared->states + word, ALL_BYTES, RESERVED_SHARED_BYTES / 4);
}

static void on_heap_allocate(struct object *object) {
    if (checks.enabled & CHECK_BIT(UNINIT))
        definedness_begin_unwritten(object);
}

static uint32_t on_scattered_read(const struct scattered_read *read) {
    uint32_t written = 0;
    EACH_BIT(lane, read->warp->is_traced ? 0 : read->lanes) {
        const struct definedness *record = read->objects[lane]->definedness;
        written |= (uint32_t)(!record || definedness_is_written(record, read->offsets[lane] / 4))
                   << lane;
    }
    return written;
}

const struct observer taint_observer = {
    .on_block_begin = on_block_begin,
    .on_frame_begin = taint_on_frame_begin,
    .on_row_copy = taint_on_row_copy,
    .on_step = taint_on_step,
    .before_access = before_access,
    .after_access = after_access,
    .on_scattered_read = on_scattered_read,
    .on_invalid = taint_on_invalid,
    .on_exchange = taint_on_exchange,
    .on_heap_allocate = on_heap_allocate,
    .on_fault = on_fault,
};

static void on_first_invalid(struct warp *warp, const struct op *op, uint32_t lanes) {
    if (!ptx_is_float(op->insn->types[0]))
        launch_add_access_hooks(warp->launch, before_access, after_access);
    taint_on_invalid(warp, op, lanes);
}

const struct observer division_observer = {
    .on_block_begin = on_block_begin,
    .on_frame_begin = taint_on_frame_begin,
    .on_row_copy = taint_on_row_copy,
    .on_step = taint_on_step,
    .on_invalid = on_first_invalid,
    .on_exchange = taint_on_exchange,
    .on_fault = on_fault,
};

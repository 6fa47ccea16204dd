// How stains pass between registers and memory.
#include "check/taint/taint.h"

#include "check/taint/definedness.h"
#include "check/taint/managed.h"
#include "cpu/scalar/scalar.h"

struct block_taint {
    struct definedness *shared;
};

static struct definedness *record_of(const struct access *access) {
    return object_is_shared(access->object) ? access->warp->block->taint->shared
                                            : access->object->definedness;
}

static struct stain word_stain(const struct access *access, unsigned lane, uint64_t word) {
    if (access->frame)
        return row_stain(access->frame, (uint32_t)word * ROW_BYTES, lane);
    return record_of(access) ? definedness_get(record_of(access), word) : (struct stain){0};
}

// The stain of up to 8 bytes, `at` bytes into a lane's access.
static struct stain memory_stain(const struct access *access, unsigned lane, unsigned at,
                                 unsigned size) {
    struct stain whole = {0};
    for (unsigned done = 0, part; done < size && at + done < access->size; done += part) {
        uint64_t offset = access->start + access->offsets[lane] + at + done;
        part = MIN(MIN(size - done, access->size - at - done), 4 - offset % 4);
        struct stain stain = word_stain(access, lane, offset / 4);
        stain.bits = (stain.bits & bits_in_word(offset, part)) >> 8 * (offset % 4) << 8 * done;
        whole = stain_merged(whole, stain);
    }
    return whole;
}

static void set_memory_stain(const struct access *access, unsigned lane, unsigned at, unsigned size,
                             struct stain whole) {
    struct definedness *record = access->frame ? NULL : record_of(access);
    if (!access->frame && !record && whole.bits)
        record = definedness_require(access->object);
    for (unsigned done = 0; done < MIN(size, sizeof whole.bits); done += 4) {
        uint64_t offset = access->start + access->offsets[lane] + at + done;
        uint32_t bits = bits_in_word(offset, MIN(size, 4));
        struct stain stain = {whole.bits >> 8 * done << 8 * (offset % 4) & bits, whole.cause};
        if (access->frame) {
            struct stain rest = word_stain(access, lane, offset / 4);
            rest.bits &= ~bits;
            set_row_stain(access->warp, access->frame, (uint32_t)(offset / 4) * ROW_BYTES, lane,
                          stain_merged(stain, rest));
        } else if (record) {
            definedness_set(record, offset / 4, bits, stain);
        }
    }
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
    const struct definedness *record = access->frame ? NULL : record_of(access);
    unsigned words = (access->size + 3U) / 4;
    uint32_t lanes = 0;
    if (record && access->is_contiguous)
        return is_run_written(record, access) ? 0 : ALL_LANES;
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
    if (LIKELY(!lanes) || access->object->kind != OBJECT_MANAGED)
        return lanes;
    uint64_t last_page = UINT64_MAX;
    EACH_BIT(lane, lanes) {
        uint64_t offset = access->start + access->offsets[lane];
        if (offset / PAGE_BYTES != last_page)
            managed_catch_up(access->object, offset);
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

// A computed value is reported as it reaches global memory, and counts as written from then on.
static void store_stain(const struct access *access, unsigned lane, unsigned at,
                        struct stain stain) {
    stain.bits &= low_bits(8 * (uint64_t)access->op->element_size);
    if (stain.bits && (stain.cause & CAUSE_FLAGS) && object_is_global(access->object)) {
        report_use(access->warp, access->op, lane, stain.cause, USED_IN_STORE);
        stain.bits = 0;
    }
    set_memory_stain(access, lane, at, access->op->element_size, stain);
}

static uint32_t lanes_storing_stains(const struct access *access) {
    uint32_t lanes = 0;
    for (unsigned i = SOURCE_VALUES; access->warp->is_traced && i < access->op->source_count; i++)
        lanes |= stained_lanes(access->warp->frame, access->op->sources[i]);
    return lanes & access->lanes;
}

static void observe_store(const struct access *access) {
    const struct op *op = access->op;
    uint32_t careful =
        lanes_storing_stains(access) | (access->size < 4 ? doubtful_lanes(access) : 0);
    if (access->size >= 4)
        mark_words_written(access, access->lanes & ~careful);
    EACH_BIT(lane, careful)
        for (unsigned i = 0; i < op->source_count - (unsigned)SOURCE_VALUES; i++)
            store_stain(access, lane, i * op->element_size,
                        row_stain(access->warp->frame, op->sources[SOURCE_VALUES + i], lane));
}

static struct stain read_stain(const struct access *access, unsigned lane, unsigned at,
                               unsigned size) {
    struct stain stain = memory_stain(access, lane, at, size);
    if (stain.bits)
        stain.cause = cause_of_read(access, stain.cause);
    return stain;
}

static void clean_results(struct warp *warp, const struct op *op, uint32_t lanes) {
    for (unsigned i = 0; warp->is_traced && i < op->result_count; i++)
        clean_lanes(warp->frame, op->results[i], lanes);
}

static struct stain atomic_outcome(const struct access *access, unsigned lane, struct stain old) {
    const struct op *op = access->op;
    const struct frame *frame = access->warp->frame;
    struct stain operand = row_stain(frame, op->sources[SOURCE_VALUES], lane),
                 both = stain_merged(old, operand);
    uint64_t value = op_source(op, frame->rows, SOURCE_VALUES, lane);
    switch (ptx_which(op->insn, MOD_RANGE(AND, CAS))) {
    case MODIFIER_EXCH: return operand;
    case MODIFIER_AND: return (struct stain){operand.bits | (old.bits & value), both.cause};
    case MODIFIER_OR: return (struct stain){operand.bits | (old.bits & ~value), both.cause};
    case MODIFIER_XOR:
        return (struct stain){both.bits, both.cause | (old.bits & value ? CAUSE_COMPUTED : 0)};
    case MODIFIER_CAS:
        if (!both.bits || have_same_gaps(old, operand, low_bits(8 * (uint64_t)access->size)))
            return memcmp(access->data + access->offsets[lane], &value, access->size)
                       ? old
                       : row_stain(frame, op->sources[SOURCE_VALUES + 1], lane);
        break;
    default: break;
    }
    return (struct stain){both.bits ? UINT64_MAX : 0, both.cause | CAUSE_COMPUTED};
}

static void observe_atomic(const struct access *access) {
    uint32_t careful = access->frame ? 0 : lanes_storing_stains(access) | doubtful_readers(access);
    EACH_BIT(lane, careful) {
        struct stain old = read_stain(access, lane, 0, access->size);
        store_stain(access, lane, 0, atomic_outcome(access, lane, old));
        if (access->op->result_count)
            set_row_stain(access->warp, access->warp->frame, access->op->results[0], lane, old);
    }
    clean_results(access->warp, access->op, access->lanes & ~careful);
}

static void observe_load(const struct access *access) {
    const struct op *op = access->op;
    unsigned bits = 8U * op->element_size;
    clean_results(access->warp, op, access->effects & EFFECT_CONSUMED ? 0 : access->lanes);
    EACH_BIT(lane, doubtful_readers(access)) {
        struct stain consumed = access->effects & EFFECT_CONSUMED
                                    ? read_stain(access, lane, 0, access->size)
                                    : (struct stain){0};
        if (consumed.bits)
            report_use(access->warp, op, lane, consumed.cause, USED_IN_OUTPUT);
        for (unsigned i = 0; i < op->result_count; i++) {
            struct stain stain = read_stain(access, lane, i * op->element_size, op->element_size);
            stain.bits = extend_bits(stain.bits, bits, op->flags & OP_SIGN_EXTENDS) &
                         low_bits(8 * (uint64_t)op->result_widths[i]);
            set_row_stain(access->warp, access->warp->frame, op->results[i], lane, stain);
        }
    }
}

// A fetch starts with clean results, and each texel that it reads adds its stains to them.
static void observe_texel(const struct access *access) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    EACH_BIT(lane, doubtful_readers(access)) {
        for (unsigned i = 0; i < access->size / access->channel_size; i++) {
            struct stain stain =
                read_stain(access, lane, i * access->channel_size, access->channel_size);
            uint32_t row = op->results[(access->first_result + i) * op->result_count / MAX_RESULTS];
            stain.bits = stain.bits ? UINT32_MAX : 0;
            stain.cause |= access->effects & EFFECT_BLENDED ? CAUSE_COMPUTED : 0;
            set_row_stain(warp, warp->frame, row, lane,
                          stain_merged(row_stain(warp->frame, row, lane), stain));
        }
    }
}

// A record changes before its memory and is read after it, so that a thread on another worker
// that sees a new value also sees it as written.
static void before_access(const struct access *access) {
    if (access->effects & EFFECT_WRITE)
        access->effects &EFFECT_READ ? observe_atomic(access) : observe_store(access);
}

static void after_access(const struct access *access) {
    if (access->channel_size)
        observe_texel(access);
    else if (!(access->effects & (EFFECT_WRITE | EFFECT_CONFIRMED)))
        observe_load(access);
}

static void on_fault(const struct fault *fault) {
    clean_results(fault->warp, fault->op, fault->lanes);
}

static void on_block_begin(struct block *block) {
    size_t words = block->launch->shared_bytes / 4;
    if (!block->taint)
        block->taint = NEW(struct block_taint);
    if (!block->taint->shared || block->taint->shared->word_count < words) {
        definedness_destroy(block->taint->shared);
        block->taint->shared = definedness_create(block->launch->shared_bytes, false);
    }
    size_t written = checks.enabled & CHECK_BIT(UNINIT) ? RESERVED_SHARED_BYTES / 4 : words;
    memset(block->taint->shared->states, ALL_BYTES, written);
    memset(block->taint->shared->states + written, 0, words - written);
}

static void on_heap_allocate(struct object *object) {
    if (checks.enabled & CHECK_BIT(UNINIT))
        definedness_begin_unwritten(object);
}

const struct observer taint_observer = {
    .on_block_begin = on_block_begin,
    .on_frame_begin = taint_on_frame_begin,
    .on_row_copy = taint_on_row_copy,
    .on_step = taint_on_step,
    .before_access = before_access,
    .after_access = after_access,
    .on_exchange = taint_on_exchange,
    .on_heap_allocate = on_heap_allocate,
    .on_fault = on_fault,
};

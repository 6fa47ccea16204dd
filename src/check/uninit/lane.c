// The stains that one lane's access reads and writes.
#include "check/uninit/uninit.h"
#include "cpu/scalar/scalar.h"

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

// A computed value is reported as it reaches global memory, and counts as written from then on.
void store_stain(const struct access *access, unsigned lane, unsigned at, struct stain stain) {
    stain.bits &= low_bits(8 * (uint64_t)access->op->element_size);
    if (stain.bits && (stain.cause & CAUSE_FLAGS) && object_is_global(access->object)) {
        report_use(access->warp, access->op, lane, stain.cause, USED_IN_STORE);
        stain.bits = 0;
    }
    set_memory_stain(access, lane, at, access->op->element_size, stain);
}

struct stain read_stain(const struct access *access, unsigned lane, unsigned at, unsigned size) {
    struct stain stain = memory_stain(access, lane, at, size);
    if (stain.bits)
        stain.cause = cause_of_read(access, stain.cause);
    return stain;
}

struct stain atomic_outcome(const struct access *access, unsigned lane, struct stain old) {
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

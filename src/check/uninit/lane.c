// The taints that one lane's access reads and writes.
#include "check/uninit/uninit.h"
#include "cpu/scalar/scalar.h"

static struct taint word_taint(const struct access *access, unsigned lane, uint64_t word) {
    if (access->frame)
        return row_taint(access->frame, (uint32_t)word * ROW_BYTES, lane);
    return record_of(access) ? definedness_get(record_of(access), word) : (struct taint){0};
}

// The taint of up to 8 bytes, `at` bytes into a lane's access.
static struct taint memory_taint(const struct access *access, unsigned lane, unsigned at,
                                 unsigned size) {
    struct taint whole = {0};
    for (unsigned done = 0, part; done < size && at + done < access->size; done += part) {
        uint64_t offset = access->start + access->offsets[lane] + at + done;
        part = MIN(MIN(size - done, access->size - at - done), 4 - offset % 4);
        struct taint taint = word_taint(access, lane, offset / 4);
        taint.bits = (taint.bits & bits_in_word(offset, part)) >> 8 * (offset % 4) << 8 * done;
        whole = taint_merged(whole, taint);
    }
    return whole;
}

static void set_memory_taint(const struct access *access, unsigned lane, unsigned at, unsigned size,
                             struct taint whole) {
    struct definedness *record = access->frame ? NULL : record_of(access);
    if (!access->frame && !record && whole.bits)
        record = definedness_require(access->object);
    for (unsigned done = 0; done < MIN(size, sizeof whole.bits); done += 4) {
        uint64_t offset = access->start + access->offsets[lane] + at + done;
        uint32_t bits = bits_in_word(offset, MIN(size, 4));
        struct taint taint = {whole.bits >> 8 * done << 8 * (offset % 4) & bits, whole.cause};
        if (access->frame) {
            struct taint rest = word_taint(access, lane, offset / 4);
            rest.bits &= ~bits;
            set_row_taint(access->warp, access->frame, (uint32_t)(offset / 4) * ROW_BYTES, lane,
                          taint_merged(taint, rest));
        } else if (record) {
            definedness_set(record, offset / 4, bits, taint);
        }
    }
}

// A computed value is reported as it reaches global memory, and counts as written from then on.
void store_taint(const struct access *access, unsigned lane, unsigned at, struct taint taint) {
    taint.bits &= low_bits(8 * (uint64_t)access->op->element_size);
    if (taint.bits && (taint.cause & CAUSE_FLAGS) && object_is_global(access->object)) {
        report_use(access->warp, access->op, lane, taint.cause, USED_IN_STORE);
        taint.bits = 0;
    }
    set_memory_taint(access, lane, at, access->op->element_size, taint);
}

struct taint read_taint(const struct access *access, unsigned lane, unsigned at, unsigned size) {
    struct taint taint = memory_taint(access, lane, at, size);
    if (!taint.bits)
        return taint;
    bool is_first_read = !taint.cause;
    taint.cause = cause_of_read(access, taint.cause);
    if (is_first_read)
        cause_keep_layout(taint.cause, access, lane);
    return taint;
}

struct taint atomic_outcome(const struct access *access, unsigned lane, struct taint old) {
    const struct op *op = access->op;
    const struct frame *frame = access->warp->frame;
    struct taint operand = row_taint(frame, op->sources[SOURCE_VALUES], lane),
                 both = taint_merged(old, operand);
    uint64_t value = op_source(op, frame->rows, SOURCE_VALUES, lane);
    switch (ptx_which(op->insn, MOD_RANGE(AND, CAS))) {
    case MODIFIER_EXCH: return operand;
    case MODIFIER_AND: return (struct taint){operand.bits | (old.bits & value), both.cause};
    case MODIFIER_OR: return (struct taint){operand.bits | (old.bits & ~value), both.cause};
    case MODIFIER_XOR:
        return (struct taint){both.bits, both.cause | (old.bits & value ? CAUSE_COMPUTED : 0)};
    case MODIFIER_CAS:
        if (!both.bits || have_same_gaps(old, operand, low_bits(8 * (uint64_t)access->size)))
            return memcmp(access->data + access->offsets[lane], &value, access->size)
                       ? old
                       : row_taint(frame, op->sources[SOURCE_VALUES + 1], lane);
        break;
    default: break;
    }
    return (struct taint){both.bits ? UINT64_MAX : 0, both.cause | CAUSE_COMPUTED};
}

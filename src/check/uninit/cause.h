// cause.h: the meaningless bits of a value, and where they came from.
#pragma once

#include "check/exemptions.h"
#include "check/finding_builder.h"
#include "finding/finding.h"

// An index into the table of causes. 0 means memory that nothing has read yet.
typedef uint32_t cause_id;
// Set once the value is more than a copy of the meaningless bits.
#define CAUSE_COMPUTED (UINT32_C(1) << 31)
// Set by a shift to the left, which is a multiplication unless its result is masked or merged.
#define CAUSE_SCALED (UINT32_C(1) << 30)
// The value is a NaN that the program made, or with the second flag, comes of making it an integer.
#define CAUSE_NAN (UINT32_C(1) << 29)
#define CAUSE_CONVERTED (UINT32_C(1) << 28)
#define CAUSE_FLAGS (CAUSE_COMPUTED | CAUSE_SCALED | CAUSE_NAN | CAUSE_CONVERTED)

struct taint {
    uint64_t bits;
    cause_id cause;
};

// A read of unwritten memory. `earlier` is the cause that was stored there by a copy, or 0.
cause_id cause_of_read(const struct access *access, cause_id earlier);
// Notes what is unwritten around such a read. By the time that the value is used, its memory may
// have been written or freed.
void cause_keep_layout(cause_id id, const struct access *access, unsigned lane);
// An instruction whose result means nothing: a shuffle from a lane that did not take part, a
// division by zero, or the birth of a NaN.
cause_id cause_of_instruction(const struct site *site, enum finding_kind kind);
// A shuffle from a lane past the end of a block that is not whole warps.
cause_id cause_of_absent_lane(const struct site *site, unsigned block_threads);

bool is_excused_use(const struct warp *warp, const struct op *op, cause_id cause,
                    enum taint_use use);
void report_use(struct warp *warp, const struct op *op, unsigned lane, cause_id cause,
                enum taint_use use);

// If set, this is told of uses, and nothing is reported.
extern void (*taint_on_use)(struct warp *warp);

// An atomic on a byte compares and swaps the word around it, whose other bytes may be unwritten.
// They are then the same in the guess as in memory. `used` has the bits that are compared.
static inline bool have_same_gaps(struct taint a, struct taint b, uint64_t used) {
    return !((a.bits ^ b.bits) & used) && (~a.bits & used) && !((a.cause | b.cause) & CAUSE_FLAGS);
}

static inline struct taint taint_merged(struct taint a, struct taint b) {
    if (!a.bits || !b.bits)
        return a.bits ? a : b;
    if ((a.cause ^ b.cause) & CAUSE_NAN) // the graver of the two
        return a.cause & CAUSE_NAN ? b : a;
    cause_id flags = (a.cause | b.cause) & CAUSE_FLAGS;
    return (struct taint){a.bits | b.bits, (a.cause & ~CAUSE_FLAGS ? a.cause : b.cause) | flags};
}

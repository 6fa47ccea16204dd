// The careful form of a run in a kernel with too many accesses for each to have a report of its
// own. A group's ends speak for it, and its members only compare their offsets, without a branch.
#include "gpu/instrument/rewriter.h"

// Sets a 32-bit register to the distance from %wc_a up to `bound`, or to the nearest that fits.
static void put_distance(struct rewriter *r, const struct use *use, const char *result,
                         size_t number, const char *bound) {
    line(r, "sub.s64 %%wc_t, %s, %%wc_a;", bound);
    line(r, "%s %s%zu, %%wc_t;", use->space == SPACE_SHARED ? "cvt.u32.u64" : "cvt.sat.s32.s64",
         result, number);
}

// Leaves the offsets that are within the pointer's own object, or none if it is misaligned.
static void put_sound_offsets(struct rewriter *r, const struct group *group, size_t number) {
    put_pointer_and_bounds(r, &group->first);
    line(r, "add.s64 %%wc_a, %%wc_a, %ld;", group->low);
    put_distance(r, &group->first, "%wc_from", number, "%wc_b");
    put_distance(r, &group->first, "%wc_to", number, "%wc_e");
    line(r, "cvt.u32.u64 %%wc_w, %%wc_a;\nadd.s32 %%wc_w, %%wc_w, %ld;",
         group->aligned_at - group->low);
    line(r, "and.b32 %%wc_w, %%wc_w, %u;\nsetp.ne.u32 %%wc_p, %%wc_w, 0;", group->alignment - 1);
    line(r, "@%%wc_p mov.u32 %%wc_to%zu, 0;", number);
}

void put_group_ends(struct rewriter *r, const struct group *group, size_t number) {
    bool is_single = group->highest.insn == group->lowest.insn;
    put_condition(r, group->first.insn);
    put_full_check(r, &group->lowest);
    if (is_single) {
        line(r, "mov.u32 %%wc_to%zu, 0;", number);
    } else {
        put_full_check(r, &group->highest);
        if (group->alignment > MAX(group->lowest.size, group->highest.size))
            put_full_check(r, &group->widest);
        put_sound_offsets(r, group, number);
        line(r, "@%%wc_ok mov.u32 %%wc_from%zu, 0;", number);
    }
    line(r, "@%%wc_ok mov.u32 %%wc_to%zu, %d;", number, INT32_MAX);
}

void put_group_member(struct rewriter *r, const struct group *group, size_t number,
                      const struct use *use) {
    int64_t offset = offset_of(use) - group->low;
    if (group->highest.insn != group->lowest.insn)
        line(r, "setp.le.and.s32 %%wc_ok, %%wc_from%zu, %ld, %%wc_ok;", number, offset);
    line(r, "setp.ge.and.s32 %%wc_ok, %%wc_to%zu, %ld, %%wc_ok;", number,
         offset + use->size - use->spare);
}

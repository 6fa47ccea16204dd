// Tests that the host prepares, for pointers that come from the kernel's parameters.
#include "gpu/instrument/rewriter.h"

void group_add_limit(struct rewriter *r, struct group *group) {
    struct checked_code *code = r->job->code;
    struct scaled_index index = group->index;
    int root = root_of_use(r, &group->first);
    // A step of the index must not change the alignment.
    if (!index.operand || index.scale % group->alignment)
        index = (struct scaled_index){0};
    struct limit limit = {(uint32_t)root, index.scale, index.is_signed,   group->alignment,
                          group->low,     group->high, group->aligned_at, code->word_count};
    EACH(known, &code->limits)
        if (!memcmp(known, &limit, offsetof(struct limit, word)))
            limit.word = known->word;
    uint32_t words = limit.word < code->word_count ? 0 : index.operand ? 1 : 2;
    group->has_limit = root != NO_ROOT && code->word_count + words <= r->job->word_limit;
    group->index = group->has_limit ? index : (struct scaled_index){0};
    group->word = limit.word;
    if (group->has_limit && words) {
        vec_push(&code->limits, limit);
        code->word_count += words;
    }
}

void put_limit_test(struct rewriter *r, const struct group *group) {
    size_t at = offsetof(struct launch_extra, words[group->word]);
    if (group->index.operand) {
        line(r, "ld.param.u32 %%wc_w, [__wc_extra+%zu];", at);
        line(r, "ld.param.u32 %%wc_v, [__wc_extra+%zu];", at + sizeof(uint32_t));
        line(r, "sub.s32 %%wc_w, %s, %%wc_w;\nsetp.ge.u32 %%wc_p, %%wc_w, %%wc_v;",
             register_name(r, group->index.operand->reg));
    } else {
        line(r, "ld.param.u64 %%wc_b, [__wc_extra+%zu];", at);
        line(r, "ld.param.u64 %%wc_e, [__wc_extra+%zu];", at + sizeof(uint64_t));
        line(r, "sub.s64 %%wc_t, %%wc_a, %%wc_b;\nsetp.ge.u64 %%wc_p, %%wc_t, %%wc_e;");
    }
}

static int64_t divide_down(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

void limit_fill(const struct limit *limit, uint64_t pointer, struct bounds bounds,
                uint64_t *words) {
    // The least and greatest pointers that are sound.
    int64_t first = (int64_t)bounds.base - limit->low, last = (int64_t)bounds.end - limit->high;
    bool has_any = bounds.end && first <= last;
    if (!limit->scale) {
        words[limit->word] = (uint64_t)first;
        words[limit->word + 1] = has_any ? (uint64_t)(last - first + 1) : 0;
        return;
    }
    words[limit->word] = 0;
    if (!has_any || (pointer + (uint64_t)limit->aligned_at) % limit->alignment)
        return;
    first =
        MAX(-divide_down((int64_t)pointer - first, limit->scale), limit->is_signed ? INT32_MIN : 0);
    last = MIN(divide_down(last - (int64_t)pointer, limit->scale),
               limit->is_signed ? INT32_MAX : (int64_t)UINT32_MAX);
    if (first <= last)
        words[limit->word] = (uint64_t)MIN(last - first + 1, UINT32_MAX) << 32 | (uint32_t)first;
}

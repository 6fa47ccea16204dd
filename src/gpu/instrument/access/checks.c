// The two forms of a check. A group's test is a few instructions, and may fail for accesses that
// are sound. Then each access is put to __wc_check, which has the last word.
#include "gpu/instrument/rewriter.h"

enum { MAX_GROUP_SPAN = 1 << 24 };

static bool has_same_pointer(const struct use *a, const struct use *b) {
    return a->address->kind == OPERAND_REGISTER && b->address->kind == OPERAND_REGISTER &&
           a->address->reg == b->address->reg && a->space == b->space && !a->limit && !b->limit &&
           a->insn->guard == b->insn->guard && a->insn->guard_negated == b->insn->guard_negated;
}

bool group_join(struct group *group, const struct use *use) {
    int64_t low = offset_of(use), high = low + use->size - use->spare;
    if (!group->alignment) {
        *group = (struct group){*use, *use, *use, *use, low, high, low, use->size};
        return true;
    }
    if (!has_same_pointer(&group->first, use) ||
        (low - group->aligned_at) % MIN(group->alignment, use->size) ||
        MAX(high, group->high) - MIN(low, group->low) > MAX_GROUP_SPAN)
        return false;
    group->lowest = low < group->low ? *use : group->lowest;
    group->highest = high > group->high ? *use : group->highest;
    group->low = MIN(group->low, low);
    group->high = MAX(group->high, high);
    if (use->size > group->alignment) {
        group->widest = *use;
        group->alignment = use->size;
        group->aligned_at = low;
    }
    return true;
}

void put_pointer(struct rewriter *r, const struct use *use, const char *result) {
    const struct ptx_operand *address = use->address;
    const struct ptx_variable *variable = ptx_operand_variable(address);
    if (variable && is_in_device_memory(variable))
        put_symbol_address(r, result, (struct code_symbol){variable});
    else if (variable)
        line(r, "mov.u64 %s, %s;", result, variable->name);
    else if (address->kind == OPERAND_INTEGER)
        line(r, "mov.u64 %s, %ld;", result, address->value);
    else
        line(r, "%s %s, %s;", register_bits(r, address->reg) == 64 ? "mov.u64" : "cvt.u64.u32",
             result, register_name(r, address->reg));
}

// The object that the code holds the use to, if it is one that the use can address.
static struct site_object object_for(const struct rewriter *r, const struct use *use) {
    struct site_object object = object_of(r, origin_of(&r->origins, use->address));
    bool fits =
        object.variable && (use->space == SPACE_GENERIC || use->space == object.variable->space ||
                            (use->space == SPACE_GLOBAL && is_in_device_memory(object.variable)));
    return fits ? object : (struct site_object){0};
}

// Fails unless [%wc_a + low, %wc_a + high) is within [%wc_b, %wc_e).
static void put_range_test(struct rewriter *r, const struct group *group) {
    line(r, "add.s64 %%wc_t, %%wc_a, %ld;\nsetp.lt.s64 %%wc_p, %%wc_t, %%wc_b;", group->low);
    line(r, "add.s64 %%wc_t, %%wc_a, %ld;\nsetp.gt.or.s64 %%wc_p, %%wc_t, %%wc_e, %%wc_p;",
         group->high);
}

// The same in 32 bits and with one comparison, for objects that are small.
static void put_short_range_test(struct rewriter *r, const struct group *group) {
    struct site_object object = object_for(r, &group->first);
    line(r, "cvt.u32.u64 %%wc_w, %%wc_b;");
    if (object.size)
        line(r, "mov.u32 %%wc_v, %lu;", object.size);
    else
        line(r, "cvt.u32.u64 %%wc_v, %%wc_e;\nsub.s32 %%wc_v, %%wc_v, %%wc_w;");
    line(r, "add.s32 %%wc_v, %%wc_v, %ld;\nmax.s32 %%wc_v, %%wc_v, 0;",
         1 - (group->high - group->low));
    line(r, "cvt.u32.u64 %%wc_s, %%wc_a;\nsub.s32 %%wc_w, %%wc_s, %%wc_w;");
    line(r, "add.s32 %%wc_w, %%wc_w, %ld;\nsetp.ge.u32 %%wc_p, %%wc_w, %%wc_v;", group->low);
}

static void put_block_bounds(struct rewriter *r) {
    line(r, "and.b64 %%wc_b, %%wc_a, %#x;", ~SHARED_OFFSET_MASK);
    line(r, "mov.u32 %%wc_w, %%total_smem_size;\ncvt.u64.u32 %%wc_e, %%wc_w;");
    line(r, "ld.const.u64 %%wc_t, [" SETTINGS_NAME "+%d];", 8 * SETTING_SHARED_SLACK);
    line(r, "add.s64 %%wc_e, %%wc_e, %%wc_t;\nadd.s64 %%wc_e, %%wc_e, %%wc_b;");
}

// Sets %wc_b and %wc_e for a shared or local use whose object the code does not name.
static void put_window_bounds(struct rewriter *r, const struct use *use, struct origin origin) {
    const char *space =
        ptx_has(use->insn, MOD(PEER)) ? "shared::cluster" : ptx_space_names[use->space];
    if (use->space == SPACE_SHARED)
        put_block_bounds(r);
    else
        line(r, "mov.u64 %%wc_b, 0;\nmov.u64 %%wc_e, %#lx;", INT64_MAX);
    if (!has_companions(r, use, origin))
        return;
    line(r, "setp.ne.u32 %%wc_q, %%wc_strict%d, 0;", origin.reg);
    line(r, "@%%wc_q cvta.to.%s.u64 %%wc_b, %%wc_base%d;", space, origin.reg);
    line(r, "sub.s64 %%wc_t, %%wc_end%d, %%wc_base%d;\n@%%wc_q add.s64 %%wc_e, %%wc_b, %%wc_t;",
         origin.reg, origin.reg);
}

bool put_pointer_and_bounds(struct rewriter *r, const struct use *use) {
    if (use->is_tensor) {
        line(
            r,
            "mov.u64 %%wc_a, %%wc_pointer;\nmov.u64 %%wc_b, %%wc_low;\nmov.u64 %%wc_e, %%wc_high;");
        return false;
    }
    struct origin origin = origin_of(&r->origins, use->address);
    struct site_object object = object_for(r, use);
    put_pointer(r, use, "%wc_a");
    if (object.variable)
        put_object_bounds(r, object, use->space);
    else if (use->space == SPACE_SHARED || use->space == SPACE_LOCAL)
        put_window_bounds(r, use, origin);
    else if (has_companions(r, use, origin))
        line(r, "mov.u64 %%wc_b, %%wc_base%d;\nmov.u64 %%wc_e, %%wc_end%d;", origin.reg,
             origin.reg);
    else
        line(r, "mov.u64 %%wc_b, 0;\nmov.u64 %%wc_e, 0;");
    return object.variable || use->space == SPACE_SHARED || use->space == SPACE_LOCAL;
}

// Clears the predicate if the copy reads nothing, in which case its address may be anything.
static void put_limit_condition(struct rewriter *r, const struct use *use, const char *predicate) {
    const struct ptx_operand *limit = use->limit;
    if (!limit || limit->kind != OPERAND_REGISTER)
        return;
    const char *name = register_name(r, limit->reg);
    if (r->function->registers.items[limit->reg].type == PTX_PRED)
        line(r, "@%s%s mov.pred %s, 0;", limit->negated ? "!" : "", name, predicate);
    else
        line(r, "setp.ne.and.u32 %s, %s, 0, %s;", predicate, name, predicate);
}

void put_group_test(struct rewriter *r, const struct group *group) {
    const struct use *use = &group->first;
    if (!group->index.operand)
        put_pointer_and_bounds(r, use);
    if (group->has_limit)
        put_limit_test(r, group);
    else if (use->space == SPACE_SHARED)
        put_short_range_test(r, group);
    else
        put_range_test(r, group);
    if (group->alignment > 1 && !group->index.operand) {
        line(r, "cvt.u32.u64 %%wc_w, %%wc_a;\nadd.s32 %%wc_w, %%wc_w, %ld;",
             group->aligned_at % group->alignment);
        line(r, "and.b32 %%wc_w, %%wc_w, %u;\nsetp.ne.or.u32 %%wc_p, %%wc_w, 0, %%wc_p;",
             group->alignment - 1);
    }
    put_limit_condition(r, use, "%wc_p");
    if (use->insn->guard != PTX_NO_REGISTER)
        line(r, "%s.pred %%wc_q, %s;\nand.pred %%wc_p, %%wc_p, %%wc_q;",
             use->insn->guard_negated ? "not" : "mov", register_name(r, use->insn->guard));
    line(r, "or.pred %%wc_bad, %%wc_bad, %%wc_p;");
}

// Sets %wc_v to the bytes from a tile's first to its last.
static void put_tile_size(struct rewriter *r, const struct use *use) {
    if (use->stride && use->stride->kind == OPERAND_REGISTER)
        line(r, "mov.u32 %%wc_v, %s;", register_name(r, use->stride->reg));
    else
        line(r, "mov.u32 %%wc_v, %ld;",
             use->stride ? use->stride->value : use->row_bytes / use->size);
    line(r, "mad.lo.u32 %%wc_v, %%wc_v, %u, %u;", (use->rows - 1) * use->size, use->row_bytes);
}

// Sets %wc_t to the size, alignment and flags, as __wc_check takes them.
static void put_description(struct rewriter *r, const struct use *use, bool is_final) {
    struct origin origin = origin_of(&r->origins, use->address);
    const struct ptx_operand *limit = use->limit;
    unsigned flags = (use->space == SPACE_SHARED ? RECORD_SHARED : 0) |
                     (use->space == SPACE_LOCAL ? RECORD_LOCAL : 0) |
                     (is_final ? RECORD_STRICT : 0);
    if (use->rows)
        put_tile_size(r, use);
    else if (use->is_range && !limit)
        line(r, "mov.u32 %%wc_v, %%wc_size;");
    else if (limit && limit->kind == OPERAND_REGISTER && register_bits(r, limit->reg) == 32)
        line(r, "mov.u32 %%wc_v, %s;", register_name(r, limit->reg));
    else
        line(r, "mov.u32 %%wc_v, %ld;",
             limit && limit->kind == OPERAND_INTEGER ? limit->value : use->size - use->spare);
    line(r, "mov.u32 %%wc_w, %u;", (use->size - 1) << 16 | flags);
    if (use->is_tensor)
        line(r, "or.b32 %%wc_w, %%wc_w, %%wc_firm;");
    else if (!is_final && has_companions(r, use, origin))
        line(r, "or.b32 %%wc_w, %%wc_w, %%wc_strict%d;", origin.reg);
    line(r, "mov.b64 %%wc_t, {%%wc_w, %%wc_v};");
}

// Does the work of __wc_report in steps that need few registers at a time.
static void put_frugal_report(struct rewriter *r, uint32_t site, uint32_t past) {
    line(r, "mov.u64 %%wc_symbol, %u;", site);
    const char *const record[] = {"%wc_symbol", NULL};
    put_support_call(r, "claim", record, record);
    line(r, "setp.eq.u64 %%wc_p, %%wc_symbol, 0;\n@%%wc_p bra $wc_past%u;", past);
    // Adding a zero that the assembler cannot see keeps these out of registers until now.
    static const char *const FIELDS[] = {"a", "b", "e", "tag", "t"};
    line(r, "and.b64 %%wc_table, %%wc_symbol, 1;\nadd.s64 %%wc_tag, %%wc_tag, %%wc_table;");
    line(r, "or.b64 %%wc_tag, %%wc_tag, %u;", site);
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        line(r,
             "add.s64 %%wc_%s, %%wc_%s, %%wc_table;\nst.volatile.global.u64 [%%wc_symbol+%zu], "
             "%%wc_%s;",
             FIELDS[i], FIELDS[i], 8 * i, FIELDS[i]);
    put_support_call(r, "publish", record, NULL);
}

// Where the bounds are final there is nothing to search for. A call of __wc_check would cost the
// whole kernel some twenty registers, even if it were never made.
static void put_verdict(struct rewriter *r, const struct use *use, uint32_t site, uint32_t past) {
    line(r, "setp.ge.s64 %%wc_ok, %%wc_a, %%wc_b;\nmad.wide.u32 %%wc_symbol, %%wc_v, 1, %%wc_a;\n"
            "setp.le.and.s64 %%wc_ok, %%wc_symbol, %%wc_e, %%wc_ok;");
    line(r, "cvt.u32.u64 %%wc_w, %%wc_a;\nand.b32 %%wc_w, %%wc_w, %u;", use->size - 1);
    line(r, "setp.eq.and.u32 %%wc_ok, %%wc_w, 0, %%wc_ok;\n@%%wc_ok bra $wc_past%u;", past);
    if (r->job->form != FORM_FRUGAL) {
        line(r, "or.b64 %%wc_tag, %%wc_tag, %u;", site);
        put_support_call(r, "report",
                         (const char *[]){"%wc_a", "%wc_b", "%wc_e", "%wc_t", "%wc_tag", NULL},
                         NULL);
    } else {
        put_frugal_report(r, site, past);
    }
}

void put_full_check(struct rewriter *r, const struct use *use) {
    uint32_t past = r->job->label_count++;
    line(r, "mov.pred %%wc_p, %%wc_ok;");
    put_limit_condition(r, use, "%wc_p");
    if (use->lanes)
        line(r, "mov.u32 %%wc_w, %%laneid;\nsetp.lt.and.u32 %%wc_p, %%wc_w, %u, %%wc_p;",
             use->lanes);
    line(r, "@!%%wc_p bra $wc_past%u;", past);
    // A zero that the assembler cannot see through. Without it, what every site needs only here
    // would be worked out ahead of the enclosing loop, and held in registers.
    line(r, "mov.u64 %%wc_zero, %%clock64;\nshr.u64 %%wc_zero, %%wc_zero, 63;");
    bool is_final = put_pointer_and_bounds(r, use);
    line(r, "add.s64 %%wc_a, %%wc_a, %%wc_zero;\nadd.s64 %%wc_a, %%wc_a, %ld;", offset_of(use));
    if (use->space == SPACE_SHARED) // these wrap at 32 bits
        line(r, "sub.s64 %%wc_a, %%wc_a, %%wc_b;\ncvt.u32.u64 %%wc_w, %%wc_a;\n"
                "cvt.s64.s32 %%wc_a, %%wc_w;\nadd.s64 %%wc_a, %%wc_a, %%wc_b;");
    int root = r->job->options.has_strict_roots ? root_of_use(r, use) : NO_ROOT;
    if (root != NO_ROOT)
        is_final = r->job->code->roots.items[root].must_be_strict = true;
    put_description(r, use, is_final);
    put_context(r);
    line(r, "add.s64 %%wc_tag, %%wc_tag, %%wc_zero;");
    uint32_t site =
        add_site(r, (struct code_site){SITE_ACCESS, NULL, use->insn, use->reads, use->writes,
                                       use->size, object_for(r, use), use->spare});
    if (is_final) {
        put_verdict(r, use, site, past);
    } else {
        line(r, "or.b64 %%wc_tag, %%wc_tag, %u;", site);
        put_support_call(
            r, "check",
            (const char *[]){"%wc_a", "%wc_b", "%wc_e", "%wc_t", "%wc_table", "%wc_tag", NULL},
            (const char *[]){"%wc_t", NULL});
        line(r, "setp.ne.u64 %%wc_ok, %%wc_t, 0;");
    }
    line(r, "$wc_past%u:", past);
}

void put_condition(struct rewriter *r, const struct ptx_insn *insn) {
    if (insn->guard == PTX_NO_REGISTER)
        line(r, "mov.pred %%wc_ok, 1;");
    else
        line(r, "%s.pred %%wc_ok, %s;", insn->guard_negated ? "not" : "mov",
             register_name(r, insn->guard));
}

static bool reads_register(const struct ptx_insn *insn, int32_t reg) {
    for (unsigned i = 1; i < insn->operand_count; i++) {
        struct ptx_operand_list items = ptx_items(&insn->operands[i]);
        EACH(item, &items)
            if (item->kind == OPERAND_REGISTER && item->reg == reg)
                return true;
    }
    return false;
}

// A register that is only ever set under a predicate seems to the assembler to be live from the
// kernel's start. So the zeros come first, and with no more than the instruction's own guard.
void put_skippable_insn(struct rewriter *r, const struct ptx_insn *insn) {
    // An mbarrier would wait for its bytes for ever.
    if (ptx_has(insn, MOD(SIGNALS))) {
        put_insn(r, insn, NULL);
        return;
    }
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results) {
        unsigned bits = result->kind == OPERAND_REGISTER ? register_bits(r, result->reg) : 0;
        if (bits < 16 || bits > 64)
            continue;
        if (reads_register(insn, result->reg))
            text_add(r->out, "xor.pred %wc_p, %wc_bad, %wc_ok;\n@%wc_p ");
        else
            put_guard(r, insn);
        line(r, "mov.b%u %s, 0;", bits, register_name(r, result->reg));
    }
    put_insn(r, insn, "%wc_ok");
}

void put_checked_insn(struct rewriter *r, const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    size_t count = find_checked_uses(r, insn, uses);
    if (!count) {
        put_insn(r, insn, NULL);
        return;
    }
    put_condition(r, insn);
    line(r, "mov.pred %%wc_bad, %%wc_ok;");
    for (size_t i = 0; i < count; i++)
        put_full_check(r, &uses[i]);
    if (uses->is_collective) // all of the warp or none of it
        line(r, "xor.pred %%wc_p, %%wc_bad, %%wc_ok;\nvote.sync.any.pred %%wc_p, %%wc_p, -1;\n"
                "not.pred %%wc_p, %%wc_p;\nand.pred %%wc_ok, %%wc_bad, %%wc_p;");
    put_skippable_insn(r, insn);
}

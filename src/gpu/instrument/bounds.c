// Gives pointers their bounds. Those of a variable are in the code. Those of a kernel's parameter
// come from the host with the launch, and cost no register. The rest are looked up on the device,
// once, where the pointer is loaded.
#include "gpu/instrument/rewriter.h"

enum { BOUNDS_WORDS = sizeof(struct bounds) / sizeof(uint64_t) };

struct site_object object_of(const struct rewriter *r, struct origin origin) {
    if (origin.kind == ORIGIN_VARIABLE) {
        const struct ptx_variable *variable = origin.variable;
        bool is_named = is_in_device_memory(variable) ||
                        (variable->space == SPACE_SHARED && !variable->is_extern);
        return (struct site_object){variable, 0, variable->size, is_named ? variable->name : NULL};
    }
    const struct ptx_insn *definition =
        origin.kind == ORIGIN_REGISTER ? r->definition[origin.reg] : NULL;
    const struct depot_piece *piece = definition ? depot_piece_taken(&r->depot, definition) : NULL;
    return piece ? (struct site_object){piece->storage, piece->offset, piece->size, piece->name}
                 : (struct site_object){0};
}

static bool varies(const struct rewriter *r, struct origin origin) {
    return origin.kind == ORIGIN_TRACKED ||
           (origin.kind == ORIGIN_REGISTER && !object_of(r, origin).variable);
}

bool has_companions(const struct rewriter *r, const struct use *use, struct origin origin) {
    // Looking up a loaded pointer says nothing about which shared or local variable it is in.
    if (use->space == SPACE_SHARED || use->space == SPACE_LOCAL)
        return origin.kind == ORIGIN_TRACKED;
    return varies(r, origin);
}

static bool require(struct rewriter *r, struct origin origin) {
    if (!varies(r, origin) || r->needs_bounds[origin.reg])
        return false;
    return r->needs_bounds[origin.reg] = true;
}

// The kernel parameter that an address names, directly or through a copy of its address.
static const struct ptx_variable *parameter_at(const struct rewriter *r,
                                               const struct ptx_operand *address) {
    const struct ptx_insn *copy =
        address->kind == OPERAND_REGISTER ? r->definition[address->reg] : NULL;
    if (copy && copy->opcode == OP_MOV && !copy->operands[1].value)
        address = &copy->operands[1];
    const struct ptx_variable *variable = ptx_operand_variable(address);
    return variable && variable->space == SPACE_PARAM && !depot_is_in_frame(variable) ? variable
                                                                                      : NULL;
}

// The index of the root that the instruction loads into `reg`, added if it is new.
static int root_of(struct rewriter *r, const struct ptx_insn *insn, int32_t reg) {
    const struct ptx_variable *parameter = insn->opcode == OP_LD && insn->space == SPACE_PARAM
                                               ? parameter_at(r, &insn->operands[1])
                                               : NULL;
    if (!parameter)
        return NO_ROOT;
    struct root root = {0, (uint32_t)insn->operands[1].value};
    while (r->function->parameters.items[root.parameter] != parameter)
        root.parameter++;
    for (const struct ptx_operand *result = ptx_results(insn).items;
         result->kind != OPERAND_REGISTER || result->reg != reg; result++)
        root.offset += sizeof(uint64_t);
    struct checked_code *code = r->job->code;
    EACH(known, &code->roots)
        if (known->parameter == root.parameter && known->offset == root.offset)
            return (int)(known - code->roots.items);
    if (code->word_count + BOUNDS_WORDS > r->job->word_limit ||
        root.offset + sizeof(uint64_t) > parameter->size)
        return NO_ROOT;
    root.word = code->word_count;
    code->word_count += BOUNDS_WORDS;
    vec_push(&code->roots, root);
    return (int)code->roots.count - 1;
}

int root_of_use(struct rewriter *r, const struct use *use) {
    struct origin origin = origin_of(&r->origins, use->address);
    const struct ptx_insn *load = origin.kind == ORIGIN_REGISTER ? r->definition[origin.reg] : NULL;
    return load && has_companions(r, use, origin) ? root_of(r, load, origin.reg) : NO_ROOT;
}

static bool may_poll(const struct use *use) {
    return use->reads && (use->space == SPACE_GLOBAL || use->space == SPACE_GENERIC) &&
           (use->writes || ptx_has(use->insn, MOD_RANGE(VOLATILE, MMIO)));
}

static struct origin_step step_of(const struct rewriter *r, const struct ptx_insn *insn,
                                  int32_t reg) {
    if (insn->opcode != OP_UNKNOWN)
        return origin_step(&r->origins, insn, reg);
    return (struct origin_step){RULE_COPY, {ORIGIN_NONE}, {ORIGIN_NONE}};
}

static bool needs_update(const struct rewriter *r, const struct ptx_operand *result) {
    return result->kind == OPERAND_REGISTER && r->needs_bounds[result->reg];
}

void bounds_analyse(struct rewriter *r) {
    ptx_find_definitions(r->function, r->definition);
    EACH(insn, &r->function->insns) {
        for (unsigned i = ptx_results(insn).count > 0; i < insn->operand_count; i++) {
            struct ptx_operand_list items = ptx_items(&insn->operands[i]);
            EACH(item, &items)
                if (item->kind == OPERAND_REGISTER)
                    r->is_read[item->reg] = true;
        }
    }
    EACH(insn, &r->function->insns) {
        struct use uses[MAX_USES];
        for (size_t i = 0, count = find_checked_uses(r, insn, uses); i < count; i++) {
            struct origin origin = origin_of(&r->origins, uses[i].address);
            if (has_companions(r, &uses[i], origin))
                require(r, origin);
            r->job->code->may_wait |= may_poll(&uses[i]);
        }
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = r->function->insns.count; i--;) {
            const struct ptx_insn *insn = &r->function->insns.items[i];
            struct ptx_operand_list results = ptx_results(insn);
            EACH(result, &results) {
                if (!needs_update(r, result))
                    continue;
                struct origin_step step = step_of(r, insn, result->reg);
                changed |= require(r, step.a);
                changed |= require(r, step.b);
            }
        }
    }
}

bool needs_lookup(struct rewriter *r, const struct ptx_insn *insn) {
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results)
        if (needs_update(r, result) && step_of(r, insn, result->reg).rule == RULE_SELF &&
            insn->opcode != OP_MAPA && !depot_piece_taken(&r->depot, insn) &&
            root_of(r, insn, result->reg) == NO_ROOT)
            return true;
    return false;
}

void put_object_bounds(struct rewriter *r, struct site_object object, enum ptx_space space) {
    const struct ptx_variable *variable = object.variable;
    if (is_in_device_memory(variable))
        put_symbol_address(r, "%wc_b", (struct code_symbol){variable});
    else if (variable->space ==
             SPACE_LOCAL) // as nvcc would, so that the CPU engine sees which local
        line(r, "mov.u64 %%SP_wc, %s;\nadd.u64 %%wc_b, %%SP_wc, %lu;", variable->name,
             object.offset);
    else
        line(r, "mov.u64 %%wc_b, %s;", variable->name);
    if (!is_in_device_memory(variable) && space != variable->space)
        line(r, "cvta.%s.u64 %%wc_b, %%wc_b;", ptx_space_names[variable->space]);
    if (object.offset && variable->space != SPACE_LOCAL)
        line(r, "add.s64 %%wc_b, %%wc_b, %lu;", object.offset);
    if (variable->space == SPACE_SHARED && variable->is_extern)
        line(r, "mov.u32 %%wc_w, %%dynamic_smem_size;\ncvt.u64.u32 %%wc_e, %%wc_w;\n"
                "add.s64 %%wc_e, %%wc_e, %%wc_b;");
    else
        line(r, "add.s64 %%wc_e, %%wc_b, %lu;", object.size);
}

// Sets %wc_b, %wc_e and %wc_s.
static void put_bounds_of(struct rewriter *r, struct origin origin, struct site_object object) {
    if (object.variable && object.variable->space != SPACE_PARAM) {
        put_object_bounds(r, object, SPACE_GENERIC);
        line(r, "mov.u32 %%wc_s, 1;");
    } else if (varies(r, origin)) {
        line(r, "mov.u64 %%wc_b, %%wc_base%d;\nmov.u64 %%wc_e, %%wc_end%d;", origin.reg,
             origin.reg);
        line(r, "mov.u32 %%wc_s, %%wc_strict%d;", origin.reg);
    } else {
        line(r, "mov.u64 %%wc_b, 0;\nmov.u64 %%wc_e, 0;\nmov.u32 %%wc_s, 0;");
    }
}

// Tries the table's hint, then searches. A small number is an index and not a pointer.
void put_lookup(struct rewriter *r, const char *pointer) {
    uint32_t done = r->job->label_count++;
    line(r, "mov.u64 %%wc_b, 0;\nmov.u64 %%wc_e, 0;\nmov.u32 %%wc_s, 0;");
    put_parting(r);
    line(r, "setp.lt.s64 %%wc_p, %s, 0x400000;\n@%%wc_p bra $wc_found%u;", pointer, done);
    put_context(r);
    line(r, "shr.u64 %%wc_t, %s, %d;\ncvt.u32.u64 %%wc_w, %%wc_t;", pointer, HINT_SHIFT);
    line(r, "shr.u32 %%wc_v, %%wc_w, %d;", HINT_PAGE_SHIFT - HINT_SHIFT);
    line(r, "mad.lo.u32 %%wc_w, %%wc_v, %d, %%wc_w;", HINT_PAGE_FACTOR);
    line(r, "and.b32 %%wc_w, %%wc_w, %d;", TABLE_HINTS - 1);
    line(r, "mad.wide.u32 %%wc_t, %%wc_w, 2, %%wc_table;");
    line(r, "ld.global.nc.u16 %%wc_w, [%%wc_t+%zu];", offsetof(struct bounds_table, hints));
    line(r, "mad.wide.u32 %%wc_t, %%wc_w, %zu, %%wc_table;", sizeof(struct table_entry));
    line(r, "ld.global.nc.v2.u64 {%%wc_b, %%wc_e}, [%%wc_t+%zu];", sizeof(struct bounds_table));
    line(r, "setp.eq.u64 %%wc_p, %s, %%wc_b;\nselp.u32 %%wc_s, 1, 0, %%wc_p;", pointer);
    line(r, "setp.ge.s64 %%wc_p, %s, %%wc_b;", pointer);
    line(r, "setp.lt.and.s64 %%wc_p, %s, %%wc_e, %%wc_p;\n@%%wc_p bra $wc_found%u;", pointer, done);
    put_support_call(r, "find", (const char *[]){pointer, "%wc_table", NULL},
                     (const char *[]){"%wc_b", "%wc_e", "%wc_t", NULL});
    line(r, "cvt.u32.u64 %%wc_s, %%wc_t;\n$wc_found%u:", done);
    put_meeting(r);
}

// The variable in the peer, if the code says which, or else all of the peer's shared memory.
static void put_peer_bounds(struct rewriter *r, const struct ptx_insn *insn, int32_t reg) {
    struct site_object object = object_of(r, origin_of(&r->origins, &insn->operands[1]));
    const char *pointer = register_name(r, reg);
    if (object.variable && object.variable->space == SPACE_SHARED) {
        put_object_bounds(r, object, SPACE_SHARED);
        line(r, "and.b64 %%wc_b, %%wc_b, %#x;\nand.b64 %%wc_e, %%wc_e, %#x;", SHARED_OFFSET_MASK,
             SHARED_OFFSET_MASK);
    } else {
        line(r, "mov.u64 %%wc_b, 0;\nmov.u32 %%wc_w, %%total_smem_size;");
        line(r, "ld.const.u64 %%wc_e, [" SETTINGS_NAME "+%d];", 8 * SETTING_SHARED_SLACK);
        line(r, "mad.wide.u32 %%wc_e, %%wc_w, 1, %%wc_e;");
    }
    if (insn->space)
        line(r, "cvta.shared::cluster.u64 %%wc_a, %s;", pointer);
    else
        line(r, "mov.u64 %%wc_a, %s;", pointer);
    line(r, "cvta.to.shared::cluster.u64 %%wc_t, %%wc_a;\nand.b64 %%wc_t, %%wc_t, %#x;",
         SHARED_OFFSET_MASK);
    line(r, "sub.s64 %%wc_t, %%wc_a, %%wc_t;\nadd.s64 %%wc_b, %%wc_b, %%wc_t;\nadd.s64 %%wc_e, "
            "%%wc_e, %%wc_t;");
    line(r, "mov.u32 %%wc_s, %d;", RECORD_STRICT | RECORD_SHARED);
}

static void put_own_bounds(struct rewriter *r, const struct ptx_insn *insn, int32_t reg) {
    const struct depot_piece *piece = depot_piece_taken(&r->depot, insn);
    int root = root_of(r, insn, reg);
    if (piece) {
        put_bounds_of(r, (struct origin){0},
                      (struct site_object){piece->storage, piece->offset, piece->size});
    } else if (insn->opcode == OP_MAPA) {
        put_peer_bounds(r, insn, reg);
    } else if (root == NO_ROOT) {
        put_lookup(r, register_name(r, reg));
    } else {
        size_t at = offsetof(struct launch_extra, words[r->job->code->roots.items[root].word]);
        line(r, "ld.param.u64 %%wc_b, [__wc_extra+%zu];", at + offsetof(struct bounds, base));
        line(r, "ld.param.u64 %%wc_e, [__wc_extra+%zu];", at + offsetof(struct bounds, end));
        line(r, "ld.param.u32 %%wc_s, [__wc_extra+%zu];", at + offsetof(struct bounds, is_strict));
    }
}

// Takes the first origin's bounds where %wc_p holds, and the second's elsewhere.
static void put_choice(struct rewriter *r, const struct ptx_insn *insn, struct origin_step step) {
    put_bounds_of(r, step.a, object_of(r, step.a));
    line(r, "mov.u64 %%wc_a, %%wc_b;\nmov.u64 %%wc_t, %%wc_e;\nmov.u32 %%wc_v, %%wc_s;");
    put_bounds_of(r, step.b, object_of(r, step.b));
    if (step.rule == RULE_EITHER)
        line(r, "setp.eq.u64 %%wc_p, %%wc_e, 0;\nsetp.ne.and.u64 %%wc_q, %%wc_t, 0, !%%wc_p;");
    else if (insn->operands[3].kind == OPERAND_REGISTER)
        line(r, "%s.pred %%wc_p, %s;", insn->operands[3].negated ? "not" : "mov",
             register_name(r, insn->operands[3].reg));
    else
        line(r, "mov.pred %%wc_p, %d;", insn->operands[3].value != 0);
    line(r, "selp.u64 %%wc_b, %%wc_a, %%wc_b, %%wc_p;\nselp.u64 %%wc_e, %%wc_t, %%wc_e, %%wc_p;\n"
            "selp.u32 %%wc_s, %%wc_v, %%wc_s, %%wc_p;");
    if (step.rule == RULE_EITHER) // two pointers, so the sum may be anywhere
        line(r, "selp.u32 %%wc_s, 0, %%wc_s, %%wc_q;");
}

void put_bounds_update(struct rewriter *r, const struct ptx_insn *insn) {
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results) {
        if (!needs_update(r, result))
            continue;
        struct origin_step step = step_of(r, insn, result->reg);
        if (step.rule == RULE_SELF)
            put_own_bounds(r, insn, result->reg);
        else if (step.rule == RULE_COPY)
            put_bounds_of(r, step.a, object_of(r, step.a));
        else
            put_choice(r, insn, step);
        put_guard(r, insn);
        line(r, "mov.u64 %%wc_base%d, %%wc_b;", result->reg);
        put_guard(r, insn);
        line(r, "mov.u64 %%wc_end%d, %%wc_e;", result->reg);
        put_guard(r, insn);
        line(r, "mov.u32 %%wc_strict%d, %%wc_s;", result->reg);
    }
}

// Checks a straight run of accesses with one branch.
//
// A branch before each access would stop the assembler from overlapping their latencies. So the
// arithmetic that yields a run's addresses moves to its start, where all are tested together, and
// those that differ by a constant are tested as one. If the test passes, the run goes on as it was
// written. If not, a second copy of it checks each access alone.
#include "gpu/instrument/rewriter.h"

enum { MAX_RUN = 256 };

enum register_state {
    WAS_READ = 1 << 0,
    WAS_WRITTEN = 1 << 1,
    IS_LATE = 1 << 2,   // its value cannot be had at the start of the run
    IS_NEEDED = 1 << 3, // by the test
};

struct run {
    struct rewriter *r;
    const struct ptx_insn *first, *last;
    bool can_move[MAX_RUN], moves[MAX_RUN];
    uint8_t group_of[MAX_RUN][MAX_USES];
    struct {
        struct group items[MAX_GROUPS + MAX_USES];
        size_t count;
    } groups;
    uint8_t *states; // by register
};

// Adds `mark` to the state of a register and of its origin. Returns the states that they had.
static unsigned touch(struct run *run, const struct ptx_operand *operand, unsigned mark) {
    unsigned found = 0;
    struct ptx_operand_list items = ptx_items(operand);
    EACH(item, &items) {
        if (item->kind == OPERAND_SPECIAL && item->special > SPECIAL_LANEID)
            found |= IS_LATE; // a clock, perhaps
        if (item->kind != OPERAND_REGISTER)
            continue;
        struct origin origin = origin_of(&run->r->origins, item);
        bool has_origin = origin.kind == ORIGIN_REGISTER || origin.kind == ORIGIN_TRACKED;
        int32_t source = has_origin ? origin.reg : item->reg;
        found |= run->states[item->reg] | run->states[source];
        run->states[item->reg] |= mark;
        run->states[source] |= mark;
    }
    return found;
}

static unsigned touch_guard(struct run *run, const struct ptx_insn *insn, unsigned mark) {
    struct ptx_operand guard = {OPERAND_REGISTER, .reg = insn->guard};
    return insn->guard == PTX_NO_REGISTER ? 0 : touch(run, &guard, mark);
}

static unsigned touch_sources(struct run *run, const struct ptx_insn *insn, unsigned mark) {
    unsigned found = touch_guard(run, insn, mark);
    for (unsigned i = ptx_results(insn).count != 0; i < insn->operand_count; i++)
        found |= touch(run, &insn->operands[i], mark);
    return found;
}

static unsigned touch_results(struct run *run, const struct ptx_insn *insn, unsigned mark) {
    unsigned found = 0;
    struct ptx_operand_list results = ptx_results(insn);
    EACH(result, &results) {
        if (result->kind != OPERAND_REGISTER)
            continue;
        found |= run->states[result->reg];
        run->states[result->reg] |= mark;
    }
    return found;
}

static unsigned touch_use(struct run *run, const struct use *use, unsigned mark) {
    return touch(run, use->address, mark) | touch_guard(run, use->insn, mark) |
           (use->limit ? touch(run, use->limit, mark) : 0);
}

static bool is_pure(const struct ptx_insn *insn) {
    bool uses_carry = ptx_has(insn, MOD(CC)) || insn->opcode == OP_ADDC ||
                      insn->opcode == OP_SUBC || insn->opcode == OP_MADC;
    return ptx_ops[insn->opcode].unit == UNIT_ALU && insn->guard == PTX_NO_REGISTER && !uses_carry;
}

// Lanes may take different copies, so nothing at which they meet can be in a run.
static bool can_be_copied(const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    return ptx_ops[insn->opcode].unit == UNIT_ALU ||
           (find_uses(insn, uses) && !uses->is_collective && !uses->is_range);
}

static bool add_uses(struct run *run, const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    size_t count = find_checked_uses(run->r, insn, uses);
    for (size_t i = 0; i < count; i++)
        if (insn != run->first && (touch_use(run, &uses[i], 0) & IS_LATE))
            return false;
    for (size_t i = 0; i < count; i++) {
        struct group *group = run->groups.items;
        while (!group_join(group, &uses[i]))
            group++;
        struct scaled_index index;
        if (group->first.insn == insn && run->r->job->form != FORM_ENDS &&
            find_index(run->r, &uses[i], &index) &&
            !(touch(run, index.operand, WAS_READ) & IS_LATE))
            group->index = index;
        size_t number = (size_t)(group - run->groups.items);
        run->group_of[insn - run->first][i] = (uint8_t)number;
        run->groups.count = MAX(run->groups.count, number + 1);
        run->last = insn;
    }
    return true;
}

static void extend(struct run *run) {
    const struct ptx_function *function = run->r->function;
    const struct ptx_insn *end = function->insns.items + function->insns.count;
    for (const struct ptx_insn *insn = run->first; insn < end && insn < run->first + MAX_RUN;
         insn++) {
        if (insn != run->first && (!can_be_copied(insn) || !follows_directly(insn)))
            return;
        if (!add_uses(run, insn) || run->groups.count >= MAX_GROUPS)
            return;
        bool looks_up = needs_lookup(run->r, insn);
        bool can_move = is_pure(insn) && !looks_up && !touch_results(run, insn, 0);
        can_move &= !(touch_sources(run, insn, WAS_READ) & IS_LATE);
        touch_results(run, insn, WAS_WRITTEN | (can_move ? 0 : IS_LATE));
        run->can_move[insn - run->first] = can_move;
        if (looks_up)
            return;
    }
}

static void choose_moves(struct run *run) {
    EACH(group, &run->groups) {
        struct use needed = group->first;
        group_add_limit(run->r, group);
        needed.address = group->index.operand ?: needed.address;
        touch_use(run, &needed, IS_NEEDED);
    }
    for (const struct ptx_insn *insn = run->last; insn >= run->first; insn--) {
        bool moves = run->can_move[insn - run->first] && (touch_results(run, insn, 0) & IS_NEEDED);
        run->moves[insn - run->first] = moves;
        if (moves)
            touch_sources(run, insn, IS_NEEDED);
    }
}

static void put_member(struct run *run, const struct ptx_insn *insn) {
    struct use uses[MAX_USES];
    size_t count = find_checked_uses(run->r, insn, uses);
    if (!count) {
        put_insn(run->r, insn, NULL);
        return;
    }
    put_condition(run->r, insn);
    line(run->r, "mov.pred %%wc_bad, %%wc_ok;");
    for (size_t i = 0; i < count; i++) {
        size_t number = run->group_of[insn - run->first][i];
        put_group_member(run->r, &run->groups.items[number], number, &uses[i]);
    }
    put_skippable_insn(run->r, insn);
}

enum part { PART_MOVED, PART_FAST, PART_CAREFUL };

static void put_part(struct run *run, enum part part) {
    for (const struct ptx_insn *insn = run->first; insn <= run->last; insn++) {
        if (run->moves[insn - run->first] != (part == PART_MOVED))
            continue;
        if (part == PART_CAREFUL && run->r->job->form == FORM_ENDS)
            put_member(run, insn);
        else if (part == PART_CAREFUL)
            put_checked_insn(run->r, insn);
        else
            put_insn(run->r, insn, NULL);
        if (insn != run->last)
            put_bounds_update(run->r, insn);
    }
}

const struct ptx_insn *put_run(struct rewriter *r, const struct ptx_insn *first) {
    struct run run = {r, first, first, .states = NEW_ARRAY(uint8_t, r->function->registers.count)};
    uint32_t label = r->job->label_count++;
    extend(&run);
    choose_moves(&run);
    put_part(&run, PART_MOVED);
    line(r, "mov.pred %%wc_bad, 0;");
    EACH(group, &run.groups)
        put_group_test(r, group);
    put_parting(r);
    line(r, "@%%wc_bad bra $wc_careful%u;", label);
    put_part(&run, PART_FAST);
    // Within braces, the registers would be out of scope at the function's end.
    if (r->depth)
        line(r, "bra $wc_joined%u;", label);
    else
        r->out = &r->cold;
    line(r, "$wc_careful%u:", label);
    for (size_t i = 0; r->job->form == FORM_ENDS && i < run.groups.count; i++)
        put_group_ends(r, &run.groups.items[i], i);
    put_part(&run, PART_CAREFUL);
    line(r, "bra $wc_joined%u;", label);
    r->out = &r->body;
    line(r, "$wc_joined%u:", label);
    put_meeting(r);
    put_bounds_update(r, run.last);
    free(run.states);
    return run.last;
}

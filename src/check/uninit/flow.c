// How taints pass through operations on registers.
#include "check/checks.h"
#include "check/uninit/branches.h"
#include "check/uninit/uninit.h"
#include "cpu/exec/async.h"
#include "cpu/exec/collective.h"
#include "cpu/exec/wide.h"
#include "cpu/memory/access.h"
#include "cpu/scalar/invalid.h"
#include "cpu/scalar/scalar.h"

// One lane's view of an operation.
struct inputs {
    const struct op *op;
    struct scalar values;
    struct taint taints[MAX_SOURCES];
    struct taint any; // all of them merged
};

static struct taint computed(struct taint from, uint64_t bits) {
    return (struct taint){from.bits ? bits : 0, from.cause | CAUSE_COMPUTED};
}

static struct taint with_bits(struct taint from, uint64_t bits) {
    return (struct taint){bits, from.cause};
}

static struct taint rearranged(struct taint from, uint64_t bits) {
    return (struct taint){bits, from.cause & ~CAUSE_SCALED};
}

// Flipping one bit-field only copies its neighbours. Any other xor mixes its sources.
static bool mixes_taints(const struct inputs *in) {
    const struct ptx_operand *flipped = &in->op->insn->operands[2];
    return in->op->insn->opcode == OP_XOR &&
           (flipped->kind != OPERAND_INTEGER || ((uint64_t)flipped->value & in->any.bits));
}

// The bits of the result that change as the meaningless bits of the sources do.
static struct taint through_bitwise(const struct inputs *in) {
    unsigned count = MIN(in->op->source_count, 3);
    uint64_t first = 0, changes = 0;
    for (unsigned choice = 0; choice < 1U << count; choice++) {
        struct scalar trial = in->values;
        for (unsigned i = 0; i < count; i++)
            trial.in[i] = choice >> i & 1 ? trial.in[i] | in->taints[i].bits
                                          : trial.in[i] & ~in->taints[i].bits;
        uint64_t result = in->op->scalar(&trial);
        first = choice ? first : result;
        changes |= result ^ first;
    }
    return mixes_taints(in) ? computed(in->any, changes) : rearranged(in->any, changes);
}

// Applies the instruction to the taints themselves, which moves them as it moves the bits.
static struct taint through_moves(const struct inputs *in, unsigned moved_sources) {
    struct scalar trial = in->values;
    for (unsigned i = 0; i < in->op->source_count; i++) {
        if (i >= moved_sources && in->taints[i].bits)
            return computed(in->any, UINT64_MAX);
        if (i < moved_sources)
            trial.in[i] = in->taints[i].bits;
    }
    uint64_t bits = in->op->scalar(&trial);
    if (in->op->insn->opcode == OP_SHL && (uint32_t)in->values.in[1] % 8)
        return (struct taint){bits, in->any.cause | CAUSE_SCALED};
    return in->op->insn->opcode == OP_CVT ? with_bits(in->any, bits) : rearranged(in->any, bits);
}

// Each half of a pair of floats depends only on the same half of the sources, or on one of two.
static struct taint through_pair(const struct inputs *in, unsigned result) {
    const struct ptx_insn *insn = in->op->insn;
    unsigned width = ptx_bits(insn->types[0]) / 2, source_width = ptx_bits(insn->types[1]) / 2;
    uint64_t bits = 0;
    for (unsigned half = 0; half < 2; half++) {
        uint64_t from = insn->opcode != OP_CVT ? in->any.bits >> half * width & low_bits(width)
                        : insn->types[1] == PTX_F32
                            ? in->taints[1 - half].bits
                            : in->any.bits >> half * source_width & low_bits(source_width);
        bits |= from ? low_bits(width) << half * width : 0;
    }
    return computed(in->any, insn->opcode == OP_SETP ? bits >> result * width & 1 : bits);
}

static bool works_on_pairs(const struct op *op) {
    bool has_predicate = op->source_count > 2 && op->source_widths[2] == WIDTH_PREDICATE;
    return ptx_element_type(op->insn->types[0]) != op->insn->types[0] && !has_predicate;
}

// Compilers test a bit-field by comparing its whole word, so a comparison is tainted only if the
// meaningless bits could change its outcome.
static struct taint through_comparison(const struct inputs *in) {
    const struct ptx_insn *insn = in->op->insn;
    enum ptx_type type = insn->types[insn->opcode == OP_SET];
    uint64_t a = in->taints[0].bits, b = in->taints[1].bits,
             used = low_bits(8 * (uint64_t)ptx_bytes(type));
    if (in->taints[2].bits || ptx_is_float(type))
        return computed(in->any, UINT64_MAX);
    if (ptx_has(insn, MOD(EQ) | MOD(NE))) {
        bool surely_differ = (in->values.in[0] ^ in->values.in[1]) & ~(a | b) & used;
        bool is_settled = surely_differ || !((a | b) & used) ||
                          have_same_gaps(in->taints[0], in->taints[1], used);
        return computed(in->any, is_settled ? 0 : UINT64_MAX);
    }
    uint64_t sign = ptx_is_signed(type) ? used ^ used >> 1 : 0;
    struct scalar apart = in->values, together = in->values;
    apart.in[0] = ((apart.in[0] ^ sign) & ~a) ^ sign;
    apart.in[1] = ((apart.in[1] ^ sign) | b) ^ sign;
    together.in[0] = ((together.in[0] ^ sign) | a) ^ sign;
    together.in[1] = ((together.in[1] ^ sign) & ~b) ^ sign;
    return computed(in->any, in->op->scalar(&apart) == in->op->scalar(&together) &&
                                     apart.second == together.second
                                 ? 0
                                 : UINT64_MAX);
}

static struct taint through_selection(const struct inputs *in) {
    if (in->taints[2].bits)
        return computed(in->any, (in->values.in[0] ^ in->values.in[1]) | in->taints[0].bits |
                                     in->taints[1].bits);
    struct scalar trial = in->values;
    trial.in[0] = 0;
    trial.in[1] = 1;
    return in->taints[in->op->scalar(&trial)];
}

static struct taint through_arithmetic(const struct inputs *in) {
    const struct ptx_insn *insn = in->op->insn;
    enum ptx_type type = insn->types[0];
    bool is_product = insn->opcode == OP_MUL || insn->opcode == OP_MAD;
    bool is_sum = insn->opcode == OP_ADD || insn->opcode == OP_SUB || insn->opcode == OP_NEG;
    if (ptx_is_float(type) || !(is_product || is_sum) ||
        ptx_has(insn, MOD(HI) | MOD(SAT) | MOD(CC)))
        return computed(in->any, UINT64_MAX);
    struct taint any = in->any;
    for (unsigned i = 0; i < 2 && is_product; i++)
        if (!in->taints[i].bits && !extend(type, in->values.in[i]))
            any = in->taints[2];
    // Carries run only upward.
    return computed(any, any.bits | -any.bits);
}

static struct taint through_packing(const struct inputs *in, unsigned result) {
    unsigned bits = 8U * in->op->element_size;
    if (in->op->result_count > 1)
        return with_bits(in->any, in->any.bits >> result * bits & low_bits(bits));
    uint64_t whole = 0;
    for (unsigned i = 0; i < in->op->source_count; i++)
        whole |= (in->taints[i].bits & low_bits(bits)) << i * bits;
    return with_bits(in->any, whole);
}

static struct taint result_taint(const struct inputs *in, unsigned result) {
    const struct op *op = in->op;
    const struct ptx_insn *insn = op->insn;
    if (op->role == ROLE_SELECT)
        return in->taints[2].bits ? computed(in->any, UINT64_MAX) : in->taints[!in->values.in[2]];
    if (op->role != ROLE_INSTRUCTION || insn->opcode == OP_ISSPACEP)
        return op->role == ROLE_COPY ? in->any : computed(in->any, UINT64_MAX);
    if (op->element_size)
        return through_packing(in, result);
    // What hides a racy value in this run, such as a zero factor, may come of the same race.
    if (taint_on_use && (ptx_ops[insn->opcode].flow != FLOW_SELECT || in->taints[2].bits))
        return computed(in->any, UINT64_MAX);
    if (works_on_pairs(op))
        return through_pair(in, result);
    switch (insn->opcode == OP_NOT ? FLOW_BITWISE : ptx_ops[insn->opcode].flow) {
    case FLOW_COPY: return in->any;
    case FLOW_BITWISE: return result ? computed(in->any, 1) : through_bitwise(in);
    case FLOW_MOVE_BITS: return through_moves(in, 1);
    case FLOW_MERGE_BITS: return through_moves(in, 2);
    case FLOW_COMPARE: return through_comparison(in);
    case FLOW_SELECT: return through_selection(in);
    case FLOW_CONVERT:
        if (ptx_is_float(insn->types[0]) || ptx_is_float(insn->types[1]) || insn->modifiers)
            return computed(
                in->any,
                in->any.bits & low_bits(8 * (uint64_t)ptx_bytes(insn->types[1])) ? UINT64_MAX : 0);
        return through_moves(in, 1);
    default: return through_arithmetic(in);
    }
}

// A NaN is followed only while it is one. To test it is to handle it.
static struct taint nan_taint(struct inputs *in, unsigned result) {
    enum { FEWEST_BITS = 15 }; // any less is a part, such as the sign
    const struct op *op = in->op;
    const struct ptx_insn *insn = op->insn;
    enum ptx_flow flow = ptx_ops[insn->opcode].flow;
    enum ptx_type to = insn->types[0],
                  from = insn->types[insn->opcode == OP_CVT || insn->opcode == OP_SET];
    cause_id nan = in->any.cause & ~CAUSE_CONVERTED;
    bool is_converted = in->any.cause & CAUSE_CONVERTED, is_given_nan = false;
    if (op->role == ROLE_INSTRUCTION && !op->element_size && ptx_is_float(from) &&
        flow != FLOW_COPY && flow != FLOW_SELECT) {
        for (unsigned i = 0; i < op->source_count; i++)
            is_given_nan |= in->taints[i].bits && holds_nan(from, in->values.in[i]);
        if (is_given_nan && insn->opcode == OP_CVT && !ptx_is_float(to))
            return (struct taint){UINT64_MAX, nan | CAUSE_CONVERTED};
        if (is_given_nan || !is_converted)
            return (struct taint){is_given_nan && flow != FLOW_COMPARE &&
                                          insn->opcode != OP_TESTP &&
                                          holds_nan(to, op->scalar(&in->values))
                                      ? UINT64_MAX
                                      : 0,
                                  nan};
    }
    struct taint taint = result_taint(in, result);
    bool only_moves = op->role == ROLE_COPY || op->role == ROLE_SELECT || flow == FLOW_COPY ||
                      flow == FLOW_CONVERT || (flow >= FLOW_BITWISE && flow <= FLOW_SELECT);
    return is_converted || (only_moves && __builtin_popcountll(taint.bits) >= FEWEST_BITS)
               ? taint
               : (struct taint){0};
}

// A register that is narrower than its row has loose bits above it, which must not count.
static uint64_t meaningful_bits(const struct op *op, unsigned result) {
    enum width width = op->result_widths[result];
    bool is_short = width == WIDTH_32 && op->role == ROLE_INSTRUCTION &&
                    ptx_bytes(op->insn->types[0]) == 2 && !ptx_has(op->insn, MOD(WIDE)) &&
                    op->insn->opcode != OP_CVT && op->insn->opcode != OP_CVT_PACK &&
                    ptx_ops[op->insn->opcode].unit != UNIT_MATRIX;
    return width == WIDTH_PREDICATE ? 1 : low_bits(is_short ? 16 : 8U * width);
}

static void propagate(struct warp *warp, const struct op *op, uint32_t tainted) {
    EACH_BIT(lane, tainted) {
        struct inputs in = {op, {op->insn, op->insn->types[0]}};
        for (unsigned i = 0; i < op->source_count; i++) {
            in.values.in[i] = op_source(op, warp->rows, i, lane);
            in.taints[i] = row_taint(warp->frame, op->sources[i], lane);
            in.any = taint_merged(in.any, in.taints[i]);
        }
        for (unsigned i = 0; i < op->source_count; i++)
            if ((in.taints[i].cause & ~in.any.cause & CAUSE_NAN) && op->insn->opcode != OP_SELP)
                in.taints[i].bits = 0;
        for (unsigned i = 0; i < op->result_count; i++) {
            struct taint taint =
                in.any.cause & CAUSE_NAN ? nan_taint(&in, i) : result_taint(&in, i);
            set_row_taint(warp, warp->frame, op->results[i], lane,
                          with_bits(taint, taint.bits & meaningful_bits(op, i)));
        }
    }
}

void report_row(struct warp *warp, const struct op *op, uint32_t offset, uint32_t lanes,
                enum taint_use use) {
    EACH_BIT(lane, tainted_lanes(warp->frame, offset) & lanes)
        report_use(warp, op, lane, row_taint(warp->frame, offset, lane).cause, use);
}

static void step_builtin(struct warp *warp, const struct op *op) {
    const struct call *call = op->call;
    for (uint32_t i = 0; i < call->argument_count; i++)
        report_row(warp, op, call->arguments[i].offset, warp->mask, USED_IN_CALL);
    for (uint32_t at = 0; call->result_count && at < call->results->size; at += ROW_BYTES)
        clean_lanes(warp->frame, call->results->offset + at, warp->mask);
}

static void step_branch(struct warp *warp, const struct op *op) {
    uint32_t lanes = tainted_lanes(warp->frame, op->sources[0]) & warp->mask;
    lanes &= lanes ? ~steered_lanes(warp->frame) : 0;
    EACH_BIT(lane, lanes)
        if (is_excused_use(warp, op, row_taint(warp->frame, op->sources[0], lane).cause,
                           USED_IN_BRANCH))
            lanes &= ~lane_bit(lane);
    if (lanes && !tainted_branch_begin(warp, op, lanes))
        report_row(warp, op, op->sources[0], lanes, USED_IN_BRANCH);
}

// A pipeline's last copies are for a tile that does not exist, and are told to read no bytes.
static uint32_t lanes_that_copy_nothing(const struct warp *warp, const struct op *op) {
    uint32_t lanes = 0;
    if (op->run != exec_async_load)
        return 0;
    EACH_BIT(lane, warp->mask & ~tainted_lanes(warp->frame, op->sources[SOURCE_VALUES]))
        lanes |= op_source(op, warp->rows, SOURCE_VALUES, lane) ? 0 : lane_bit(lane);
    return lanes;
}

// What steered code reads of its own locals is tainted at the join anyway.
static void step_address(struct warp *warp, const struct op *op) {
    uint32_t idle = lanes_that_copy_nothing(warp, op),
             lanes = tainted_lanes(warp->frame, op->sources[SOURCE_ADDRESS]) & warp->mask & ~idle;
    struct frame_taint *taint = warp->frame->taint;
    taint->looked_up = 0;
    EACH_BIT(lane, lanes) {
        uint64_t address = generic_address(op, warp, lane);
        if (is_maths_table(memory_find(address))) {
            taint->looked_up |= lane_bit(lane);
            taint->index_cause = row_taint(warp->frame, op->sources[SOURCE_ADDRESS], lane).cause;
        } else if (!IN_WINDOW(address, LOCAL) || !(steered_lanes(warp->frame) >> lane & 1)) {
            continue;
        }
        lanes &= ~lane_bit(lane);
    }
    report_row(warp, op, op->sources[SOURCE_ADDRESS], lanes, USED_AS_ADDRESS);
    // They get zeros, and no access will say so.
    for (unsigned i = 0; idle && i < op->result_count; i++)
        clean_lanes(warp->frame, op->results[i], idle);
}

// Returns whether the operation's results are someone else's concern.
static bool step_special(struct warp *warp, const struct op *op) {
    enum ptx_unit unit = ptx_ops[op->insn->opcode].unit;
    if (unit == UNIT_MATRIX && taint_step_matrix(warp, op))
        return true;
    if (op->size && op->role == ROLE_INSTRUCTION) {
        step_address(warp, op);
        return !op->is_on_mbarrier && unit != UNIT_TEXTURE;
    }
    if ((unit == UNIT_TEXTURE || unit == UNIT_BULK) && op->role == ROLE_INSTRUCTION)
        for (const struct op *part = op; part < wide_end(op); part++)
            for (unsigned i = 0; i < part->source_count; i++)
                report_row(warp, op, part->sources[i], warp->mask, USED_AS_ADDRESS);
    else if (op->role == ROLE_BRANCH)
        step_branch(warp, op);
    else if (unit == UNIT_BLOCK)
        for (unsigned i = 0; i < op->source_count; i++)
            report_row(warp, op, op->sources[i], warp->mask, USED_IN_BRANCH);
    else if (unit == UNIT_WARP && op->source_count)
        report_row(warp, op, op->sources[op->source_count - 1], warp->mask, USED_IN_BRANCH);
    else if (op->role == ROLE_BUILTIN)
        step_builtin(warp, op);
    return unit == UNIT_WARP && op->role == ROLE_INSTRUCTION;
}

void taint_on_step(struct warp *warp, const struct op *op) {
    uint32_t tainted = 0;
    tainted_branch_step(warp, op);
    if (op->insn && op->role != ROLE_BOOKKEEPING) {
        bool is_packing = op->element_size && !op->size;
        bool is_pure = op->role == ROLE_COPY || op->role == ROLE_SELECT ||
                       op->role == ROLE_COMPUTE || is_packing ||
                       (op->role == ROLE_INSTRUCTION && ptx_ops[op->insn->opcode].unit == UNIT_ALU);
        if (!is_pure && step_special(warp, op))
            return;
        for (unsigned i = 0; is_pure && i < op->source_count; i++)
            tainted |= tainted_lanes(warp->frame, op->sources[i]) & warp->mask;
    }
    propagate(warp, op, tainted);
    for (unsigned i = 0; i < op->result_count; i++)
        clean_lanes(warp->frame, op->results[i], warp->mask & ~tainted);
}

// A lane whose operands mean nothing has its cause already.
void taint_on_invalid(struct warp *warp, const struct op *op, uint32_t lanes) {
    enum finding_kind kind =
        ptx_is_float(op->insn->types[0]) ? FINDING_NAN : FINDING_DIVIDE_BY_ZERO;
    if (!(checks.enabled & finding_kinds[kind].check))
        return;
    struct taint taint = {meaningful_bits(op, 0),
                          cause_of_instruction(warp_site(warp, warp->frame, op), kind)};
    EACH_BIT(lane, lanes & ~(warp->is_traced ? tainted_lanes(warp->frame, op->results[0]) : 0))
        set_row_taint(warp, warp->frame, op->results[0], lane, taint);
}

static cause_id cause_of_shuffle(const struct warp *warp, const struct path *path,
                                 unsigned source) {
    const struct site *site = warp_site(warp, path->frame, path->op);
    return warp->index * WARP_SIZE + source < warp->launch->thread_count
               ? cause_of_instruction(site, FINDING_WARP_MASK)
               : cause_of_absent_lane(site, warp->launch->thread_count);
}

static struct taint exchanged(const struct exchange *exchange, const struct path *path,
                              unsigned lane, const struct taint *offered) {
    const struct op *op = path->op;
    uint32_t group = (exchange->members[lane] | lane_bit(lane)) & exchange->lanes;
    struct taint result = {0};
    if (op->insn->opcode == OP_SHFL) {
        unsigned source = exchange->source[lane];
        struct taint choice = taint_merged(row_taint(path->frame, op->sources[1], lane),
                                           row_taint(path->frame, op->sources[2], lane));
        // A caller that its own mask omits has been reported for that.
        if (!(group >> source & 1) && (exchange->members[lane] >> lane & 1) &&
            (checks.enabled & CHECK_BIT(SYNC)))
            return (struct taint){UINT32_MAX, cause_of_shuffle(exchange->warp, path, source)};
        return choice.bits ? computed(choice, UINT32_MAX) : offered[source];
    }
    EACH_BIT(other, group)
        result = taint_merged(result, computed(offered[other], ptx_has(op->insn, MOD(BALLOT))
                                                                   ? lane_bit(other)
                                                                   : meaningful_bits(op, 0)));
    return result;
}

static bool reads_absent_lane(const struct exchange *exchange) {
    uint32_t absent = 0;
    EACH_BIT(lane, exchange->lanes)
        absent |= ~(exchange->members[lane] & exchange->lanes) >> exchange->source[lane];
    return absent & 1;
}

void taint_on_exchange(const struct exchange *exchange) {
    const struct path *paths = exchange->paths, *end = paths + exchange->path_count;
    enum ptx_opcode opcode = paths->op->insn->opcode;
    if (only_meets(paths->op->insn) ||
        !(exchange->warp->is_traced || (opcode == OP_SHFL && reads_absent_lane(exchange))))
        return;
    struct taint offered[WARP_SIZE] = {0};
    for (const struct path *path = paths; path < end; path++)
        EACH_BIT(lane, path->lanes)
            offered[lane] = row_taint(path->frame, path->op->sources[0], lane);
    for (const struct path *path = paths; path < end; path++) {
        EACH_BIT(lane, path->lanes)
            set_row_taint(exchange->warp, path->frame, path->op->results[0], lane,
                          exchanged(exchange, path, lane, offered));
        if (path->op->result_count > 1)
            clean_lanes(path->frame, path->op->results[1], path->lanes);
    }
}

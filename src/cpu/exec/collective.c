#include "cpu/exec/collective.h"

#include "cpu/matrix/matrix.h"

static uint32_t members_named(const struct path *path, unsigned lane) {
    return (uint32_t)op_source(path->op, path->frame->rows, path->op->source_count - 1U, lane);
}

static uint32_t lanes_equal_to(const uint64_t *values, uint32_t group, uint64_t value) {
    uint32_t equal = 0;
    EACH_BIT(lane, group)
        equal |= (uint32_t)(values[lane] == value) << lane;
    return equal;
}

uint32_t vote_outcome(const struct ptx_insn *insn, uint32_t ayes, uint32_t group) {
    switch (ptx_which(insn, MOD_RANGE(ALL, BALLOT))) {
    case MODIFIER_ALL: return ayes == group;
    case MODIFIER_ANY: return ayes != 0;
    case MODIFIER_UNI: return ayes == group || ayes == 0;
    default: return ayes;
    }
}

static uint32_t reduce(const struct ptx_insn *insn, const uint64_t *values, uint32_t group) {
    enum ptx_modifier operation = ptx_which(insn, MOD_RANGE(AND, MAX));
    uint32_t bias = ptx_is_signed(insn->types[0]) ? UINT32_C(1) << 31 : 0;
    uint32_t total = (uint32_t)values[first_lane(group)];
    EACH_BIT(lane, group & (group - 1)) {
        uint32_t value = (uint32_t)values[lane];
        switch (operation) {
        case MODIFIER_AND: total &= value; break;
        case MODIFIER_OR: total |= value; break;
        case MODIFIER_XOR: total ^= value; break;
        case MODIFIER_ADD: total += value; break;
        default:
            total =
                ((value ^ bias) < (total ^ bias)) == (operation == MODIFIER_MIN) ? value : total;
        }
    }
    return total;
}

struct operands {
    uint64_t values[WARP_SIZE];
    uint32_t results[WARP_SIZE], flags;
};

static void combine(const struct ptx_insn *insn, const struct exchange *exchange,
                    struct operands *o) {
    uint32_t last_group = 0, shared_result = 0;
    EACH_BIT(lane, exchange->lanes) {
        uint32_t group = (exchange->members[lane] | lane_bit(lane)) & exchange->lanes;
        if (insn->opcode == OP_ELECT) {
            shared_result = first_lane(group);
            o->flags |= lane_bit(shared_result);
        } else if (insn->opcode == OP_MATCH) {
            shared_result = lanes_equal_to(o->values, group, o->values[lane]);
            o->flags |= (uint32_t)(shared_result == group) << lane;
            if (ptx_has(insn, MOD(ALL)) && shared_result != group)
                shared_result = 0;
        } else if (group != last_group) {
            shared_result = insn->opcode == OP_VOTE
                                ? vote_outcome(insn, lanes_equal_to(o->values, group, 1), group)
                                : reduce(insn, o->values, group);
        }
        last_group = group;
        o->results[lane] = shared_result;
    }
}

static void read_operands(struct exchange *exchange, const struct path *path, struct operands *o) {
    const struct op *op = path->op;
    const uint8_t *rows = path->frame->rows;
    EACH_BIT(lane, path->lanes)
        o->values[lane] = op_source(op, rows, 0, lane);
    if (op->insn->opcode != OP_SHFL)
        return;
    enum ptx_modifier mode = ptx_which(op->insn, MOD_RANGE(UP, IDX));
    const uint32_t *b = (const uint32_t *)(rows + op->sources[1]),
                   *c = (const uint32_t *)(rows + op->sources[2]);
    EACH_BIT(lane, path->lanes)
        o->flags |=
            (uint32_t)shuffle_source(mode, (int)lane, b[lane], c[lane], &exchange->source[lane])
            << lane;
}

static void write_results(const struct path *path, const struct operands *o) {
    const struct op *op = path->op;
    EACH_BIT(lane, path->lanes)
        op_set_result(op, path->frame->rows, 0, lane, o->results[lane]);
    if (op->result_count > 1) {
        uint32_t *flags = (uint32_t *)(path->frame->rows + op->results[1]);
        *flags = (*flags & ~path->lanes) | (o->flags & path->lanes);
    }
}

static void complete(struct exchange *exchange) {
    const struct ptx_insn *insn = exchange->paths[0].op->insn;
    if (only_meets(insn)) {
        exchange->orders_memory = !matrix_is_in_registers(insn);
        NOTIFY(exchange->warp->launch, on_exchange, exchange);
        return;
    }
    struct operands o = {0};
    for (unsigned i = 0; i < exchange->path_count; i++)
        read_operands(exchange, &exchange->paths[i], &o);
    NOTIFY(exchange->warp->launch, on_exchange, exchange);
    if (insn->opcode == OP_SHFL)
        EACH_BIT(lane, exchange->lanes)
            o.results[lane] = (uint32_t)o.values[exchange->source[lane]];
    else
        combine(insn, exchange, &o);
    for (unsigned i = 0; i < exchange->path_count; i++)
        write_results(&exchange->paths[i], &o);
}

static bool is_same_instruction(const struct ptx_insn *a, const struct ptx_insn *b) {
    return a->opcode == b->opcode && a->modifiers == b->modifiers && a->types[0] == b->types[0];
}

// Completes the instruction that one waiting lane is at, if all of its partners wait at the like.
static bool try_group(struct warp *warp, const struct op *op, uint32_t members, uint32_t *tried) {
    struct path group[WARP_SIZE];
    struct exchange exchange = {.warp = warp, .paths = group};
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state != PATH_AT_WARP_SYNC || !is_same_instruction(path->op->insn, op->insn))
            continue;
        struct path part = {path->op, path->frame, 0, PATH_READY, 0};
        EACH_BIT(lane, path->lanes)
            part.lanes |= (exchange.members[lane] = members_named(path, lane)) == members
                              ? lane_bit(lane)
                              : 0;
        if (part.lanes)
            group[exchange.path_count++] = part;
        exchange.lanes |= part.lanes;
    }
    *tried |= exchange.lanes;
    if (!exchange.path_count || (members & warp->live & ~exchange.lanes))
        return false;
    complete(&exchange);
    for (unsigned i = warp->path_count; i--;)
        if (!(warp->paths[i].lanes &= ~exchange.lanes))
            warp->paths[i] = warp->paths[--warp->path_count];
    for (unsigned i = 0; i < exchange.path_count; i++) {
        group[i].op++;
        warp_park(warp, group[i]);
    }
    return true;
}

void collective_retry(struct warp *warp) {
    uint32_t tried = 0;
    for (unsigned i = 0; i < warp->path_count;) {
        const struct path *path = &warp->paths[i];
        if (path->state != PATH_AT_WARP_SYNC || !(path->lanes & ~tried))
            i++;
        else if (try_group(warp, path->op, members_named(path, first_lane(path->lanes & ~tried)),
                           &tried))
            i = 0;
    }
}

const struct op *exec_collective(const struct op *op, struct warp *warp) {
    struct path running = {op, warp->frame, warp->mask, PATH_AT_WARP_SYNC, 0};
    struct exchange exchange = {warp, &running, 1, warp->mask};
    memcpy(exchange.members, warp->rows + op->sources[op->source_count - 1],
           sizeof exchange.members);
    uint32_t named = 0, absent = warp->live & ~warp->mask;
    if (absent)
        EACH_BIT(lane, warp->mask)
            named |= exchange.members[lane];
    if (!(named & absent)) {
        complete(&exchange);
        return op + 1;
    }
    warp_park(warp, running);
    collective_retry(warp);
    return warp_resume(warp);
}

const struct op *exec_activemask(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane, warp->mask);
    return op + 1;
}

#include "check/uninit/branches.h"

#include "base/map.h"
#include "base/spinlock.h"
#include "cpu/exec/warp.h"
#include "cpu/memory/access.h"
#include "cpu/module.h"

enum { LONGEST_REGION = 4096, DEEPEST_CALL = 4 };

// The operations that a branch decides on.
struct branch_region {
    const struct op *join;        // NULL if they do more than compute
    VEC(struct row_span) changes; // of the frame, on any path
};

// The local that an indirect store goes into, or NULL.
static const struct object *local_stored_in(const struct program *program, const struct op *store) {
    uint32_t row = store->sources[SOURCE_ORIGIN];
    for (const struct op *op = store; store->flags & OP_HAS_ORIGIN && op-- > program->ops.items;) {
        if (!op->result_count || op->results[0] != row)
            continue;
        if (op->run == exec_local_address)
            return op->local;
        enum ptx_flow flow = op->insn ? ptx_ops[op->insn->opcode].flow : FLOW_FRESH;
        if (flow != FLOW_COPY && flow != FLOW_SUM)
            return NULL;
        row = op->sources[0];
    }
    return NULL;
}

static struct row_span span_of_local(uint64_t offset, uint64_t size) {
    return (struct row_span){(uint32_t)(offset / 4 * ROW_BYTES),
                             (uint32_t)((offset % 4 + size + 3) / 4 * ROW_BYTES)};
}

static bool only_computes(const struct program *program, const struct op *op, unsigned depth);

static bool is_pure_function(const struct program *caller, const struct ptx_function *callee,
                             unsigned depth) {
    if (is_maths_helper(callee))
        return true;
    const struct program *program = module_program(&caller->module->functions[callee->index]);
    EACH(op, &program->ops)
        if (op->run != exec_return && !only_computes(program, op, depth + 1))
            return false;
    return true;
}

static bool only_computes(const struct program *program, const struct op *op, unsigned depth) {
    if (op->run == exec_call)
        return op->call->callee && depth < DEEPEST_CALL &&
               is_pure_function(program, op->call->callee, depth);
    if (op->run == exec_return || op->run == exec_unsupported || op->role == ROLE_BUILTIN)
        return false;
    if (op->role != ROLE_INSTRUCTION)
        return !op->insn || op->insn->opcode != OP_ACTIVEMASK;
    if (op->insn->opcode == OP_ST)
        return op->local || local_stored_in(program, op);
    return ptx_ops[op->insn->opcode].unit == UNIT_ALU ||
           (op->insn->opcode == OP_LD && !op->ordering);
}

static void note_changes(struct branch_region *region, const struct program *program,
                         const struct op *op) {
    if (op->role == ROLE_BOOKKEEPING)
        return;
    for (unsigned i = 0; i < op->result_count; i++)
        vec_push(&region->changes, (struct row_span){op->results[i], ROW_BYTES});
    if (op->role != ROLE_INSTRUCTION || op->insn->opcode != OP_ST)
        return;
    const struct object *local = op->local ?: local_stored_in(program, op);
    assert(local);
    vec_push(&region->changes, op->local
                                   ? span_of_local(local->offset + (uint64_t)op->offset, op->size)
                                   : span_of_local(local->offset, local->size));
}

static size_t successors_of(const struct op *op, const struct op *two[2], const struct op ***all) {
    two[0] = op->run == exec_branch || op->run == exec_jump || op->run == exec_loop ? op->target
                                                                                    : op + 1;
    two[1] = op->run == exec_branch ? op->otherwise : two[0];
    *all = op->run == exec_switch ? op->targets : two;
    return op->run == exec_switch ? (size_t)op->offset : 2;
}

// Jumps lead forward but for loops, so the join is reached once it is the only way ahead.
static void explore(struct branch_region *region, const struct program *program,
                    const struct op *branch) {
    enum { UNSEEN, AHEAD, PASSED };
    const struct op *ops = program->ops.items, *op = branch, *furthest = branch;
    uint8_t *states = NEW_ARRAY(uint8_t, program->ops.count);
    for (size_t ahead = 1, steps = 0; steps < LONGEST_REGION && only_computes(program, op, 0);
         steps++) {
        const struct op *two[2], **next = NULL, *earliest = op;
        note_changes(region, program, op);
        states[op - ops] = PASSED;
        furthest = MAX(furthest, op);
        ahead--;
        for (size_t i = successors_of(op, two, &next); i--;) {
            earliest = MIN(earliest, next[i]);
            ahead += states[next[i] - ops] == UNSEEN;
            states[next[i] - ops] = MAX(states[next[i] - ops], AHEAD);
        }
        if (!ahead)
            break;
        for (op = earliest; states[op - ops] != AHEAD;)
            op++;
        if (ahead == 1 && op > furthest) {
            region->join = op;
            break;
        }
    }
    free(states);
}

static const struct branch_region *region_of(const struct program *program,
                                             const struct op *branch) {
    static struct spinlock lock;
    static struct map regions;
    spinlock_take(&lock);
    struct branch_region **place =
        (struct branch_region **)map_place(&regions, &branch, sizeof(void *));
    if (!*place)
        explore(*place = NEW(struct branch_region), program, branch);
    const struct branch_region *region = *place;
    spinlock_release(&lock);
    return region;
}

uint32_t steered_lanes(const struct frame *frame) {
    uint32_t lanes = 0;
    for (unsigned depth = 0; frame && depth <= DEEPEST_CALL; frame = frame->caller, depth++)
        lanes |= frame->taint->steered;
    return lanes;
}

bool tainted_branch_begin(struct warp *warp, const struct op *branch, uint32_t lanes) {
    struct frame_taint *taint = warp->frame->taint;
    const struct branch_region *region =
        branch->run == exec_call ? NULL : region_of(warp->frame->program, branch);
    if (!region || !region->join)
        return false;
    taint->steered |= lanes;
    EACH_BIT(lane, lanes)
        taint->steerings[lane] = (struct tainted_branch){
            region, row_taint(warp->frame, branch->sources[0], lane).cause | CAUSE_COMPUTED};
    return true;
}

void tainted_branch_step(struct warp *warp, const struct op *op) {
    struct frame_taint *taint = warp->frame->taint;
    EACH_BIT(lane, taint->steered & warp->mask) {
        struct tainted_branch tainted_branch = taint->steerings[lane];
        if (tainted_branch.region->join != op)
            continue;
        taint->steered &= ~lane_bit(lane);
        EACH(span, &tainted_branch.region->changes)
            for (uint32_t at = 0; at < span->size; at += ROW_BYTES)
                set_row_taint(warp, warp->frame, span->offset + at, lane,
                              (struct taint){UINT64_MAX, tainted_branch.cause});
    }
}

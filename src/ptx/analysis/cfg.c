#include "ptx/analysis/cfg.h"

typedef VEC(int32_t) index_list;

// Blocks are first numbered by where they start: 2i before instruction i's guard, 2i + 1 after it.
struct node {
    struct cfg_block block;
    bool starts_block, seen, is_header;
    int32_t rank;  // in reverse postorder
    int32_t place; // in the final order
    index_list predecessors, members;
};

struct builder {
    const struct ptx_function *function;
    struct node *nodes;
    index_list ranked;
    struct cfg *cfg;
};

static bool is_code_label(const struct ptx_function *function, const struct ptx_symbol *symbol) {
    return symbol->kind == SYMBOL_LABEL && symbol->function == function;
}

bool cfg_is_valid_branch(const struct ptx_function *function, const struct ptx_insn *insn) {
    if (insn->opcode == OP_BRA)
        return is_code_label(function, insn->operands[0].symbol);
    if (insn->opcode != OP_BRX)
        return false;
    EACH(target, &insn->operands[1].symbol->targets)
        if (!is_code_label(function, *target))
            return false;
    return insn->operands[1].symbol->targets.count > 0;
}

static bool ends_flow(const struct ptx_insn *insn) {
    switch (insn->opcode) {
    case OP_BRA:
    case OP_BRX:
    case OP_RET:
    case OP_EXIT:
    case OP_TRAP:
    case OP_BRKPT: return true;
    default: return false;
    }
}

static int32_t label_node(const struct ptx_symbol *label) {
    return 2 * (int32_t)label->position;
}

static void mark_block_starts(struct builder *b) {
    for (size_t i = 0; i < b->function->insns.count; i++) {
        const struct ptx_insn *insn = &b->function->insns.items[i];
        b->nodes[2 * i + 2].starts_block |= insn->guard != PTX_NO_REGISTER;
        if (!cfg_is_valid_branch(b->function, insn))
            continue;
        if (insn->opcode == OP_BRA)
            b->nodes[label_node(insn->operands[0].symbol)].starts_block = true;
        else
            EACH(target, &insn->operands[1].symbol->targets)
                b->nodes[label_node(*target)].starts_block = true;
    }
}

// Ends the block at this instruction if it transfers control.
static bool find_exit(struct builder *b, struct cfg_block *block, bool guard_passed) {
    const struct ptx_insn *insn = &b->function->insns.items[block->end];
    int32_t here = 2 * (int32_t)block->end;
    bool is_branch = cfg_is_valid_branch(b->function, insn),
         is_bra = is_branch && insn->opcode == OP_BRA;
    if (insn->guard != PTX_NO_REGISTER && !guard_passed) {
        block->exit = CFG_BRANCH;
        vec_push(&block->successors, is_bra ? label_node(insn->operands[0].symbol) : here + 1);
        vec_push(&block->successors, here + 2);
    } else if (is_bra) {
        vec_push(&block->successors, label_node(insn->operands[0].symbol));
    } else if (is_branch) {
        block->exit = CFG_SWITCH;
        EACH(target, &insn->operands[1].symbol->targets)
            vec_push(&block->successors, label_node(*target));
    } else if (ends_flow(insn)) {
        block->exit = CFG_STOP;
        block->end++;
    } else {
        return false;
    }
    return true;
}

static void scan_block(struct builder *b, int32_t start) {
    struct cfg_block *block = &b->nodes[start].block;
    *block = (struct cfg_block){
        (uint32_t)start / 2, (uint32_t)start / 2, CFG_JUMP, {0}, CFG_NONE, CFG_NONE};
    b->nodes[start].seen = true;
    for (bool guard_passed = start % 2; block->end < b->function->insns.count;
         guard_passed = false) {
        if (find_exit(b, block, guard_passed))
            return;
        int32_t next = 2 * (int32_t)++block->end;
        if (b->nodes[next].starts_block) {
            vec_push(&block->successors, next);
            return;
        }
    }
    block->exit = CFG_RETURN;
}

static void rank_reachable_blocks(struct builder *b) {
    struct visit {
        int32_t node;
        size_t next;
    };
    VEC(struct visit) stack = {0};
    index_list postorder = {0};
    scan_block(b, 0);
    vec_push(&stack, (struct visit){0, 0});
    while (stack.count) {
        struct visit *top = vec_last(&stack);
        const struct cfg_block *block = &b->nodes[top->node].block;
        if (top->next == block->successors.count) {
            vec_push(&postorder, vec_pop(&stack).node);
            continue;
        }
        int32_t successor = block->successors.items[top->next++];
        vec_push(&b->nodes[successor].predecessors, top->node);
        if (!b->nodes[successor].seen) {
            scan_block(b, successor);
            vec_push(&stack, (struct visit){successor, 0});
        }
    }
    while (postorder.count) {
        int32_t node = vec_pop(&postorder);
        b->nodes[node].rank = (int32_t)b->ranked.count;
        vec_push(&b->ranked, node);
    }
    vec_deinit(&stack);
    vec_deinit(&postorder);
}

// Walks back from the header's back edges. Inner loops are already known and are taken whole.
static void collect_loop(struct builder *b, int32_t header) {
    struct node *head = &b->nodes[header];
    index_list work = {0};
    EACH(from, &head->predecessors)
        if (b->nodes[*from].rank >= head->rank)
            vec_push(&work, *from);
    head->is_header = work.count > 0;
    while (work.count) {
        int32_t at = vec_pop(&work);
        while (b->nodes[at].block.loop != CFG_NONE)
            at = b->nodes[at].block.loop;
        if (b->nodes[at].rank <= head->rank)
            continue;
        b->nodes[at].block.loop = header;
        EACH(from, &b->nodes[at].predecessors)
            vec_push(&work, *from);
    }
    vec_deinit(&work);
}

static void place(struct builder *b, int32_t index) {
    struct node *node = &b->nodes[index];
    node->place = (int32_t)b->cfg->blocks.count;
    vec_push(&b->cfg->blocks, node->block);
    EACH(member, &node->members)
        place(b, *member);
    if (node->is_header)
        b->cfg->blocks.items[node->place].loop_end = (int32_t)b->cfg->blocks.count - 1;
}

static void lay_out(struct builder *b) {
    EACH(index, &b->ranked)
        if (b->nodes[*index].block.loop != CFG_NONE)
            vec_push(&b->nodes[b->nodes[*index].block.loop].members, *index);
    EACH(index, &b->ranked)
        if (b->nodes[*index].block.loop == CFG_NONE)
            place(b, *index);
    EACH(block, &b->cfg->blocks) {
        if (block->loop != CFG_NONE)
            block->loop = b->nodes[block->loop].place;
        EACH(successor, &block->successors)
            *successor = b->nodes[*successor].place;
    }
}

void cfg_init(struct cfg *cfg, const struct ptx_function *function) {
    *cfg = (struct cfg){0};
    struct builder b = {function, NEW_ARRAY(struct node, 2 * function->insns.count + 1), {0}, cfg};
    mark_block_starts(&b);
    rank_reachable_blocks(&b);
    for (size_t i = b.ranked.count; i--;)
        collect_loop(&b, b.ranked.items[i]);
    lay_out(&b);
    EACH(index, &b.ranked) {
        vec_deinit(&b.nodes[*index].predecessors);
        vec_deinit(&b.nodes[*index].members);
    }
    vec_deinit(&b.ranked);
    free(b.nodes);
}

void cfg_deinit(struct cfg *cfg) {
    EACH(block, &cfg->blocks)
        vec_deinit(&block->successors);
    vec_deinit(&cfg->blocks);
}

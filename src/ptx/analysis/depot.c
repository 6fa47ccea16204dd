#include "ptx/analysis/depot.h"

static const struct ptx_variable *depot_behind(const struct depot *depot,
                                               const struct ptx_operand *operand) {
    if (operand->kind == OPERAND_REGISTER)
        return depot->stack_pointers[operand->reg];
    const struct ptx_variable *variable = ptx_operand_variable(operand);
    bool is_depot =
        variable && depot_is_in_frame(variable) && starts_with(variable->name, "__local_depot");
    return is_depot && !operand->value ? variable : NULL;
}

static void find_stack_pointers(struct depot *depot, const struct ptx_function *function) {
    EACH(insn, &function->insns) {
        if ((insn->opcode != OP_MOV && insn->opcode != OP_CVTA) ||
            insn->operands[0].kind != OPERAND_REGISTER)
            continue;
        int32_t reg = insn->operands[0].reg;
        if (starts_with(function->registers.items[reg].name, "%SP"))
            depot->stack_pointers[reg] = depot_behind(depot, &insn->operands[1]);
    }
}

static const struct ptx_variable *offset_taken(const struct depot *depot,
                                               const struct ptx_insn *insn, uint64_t *offset) {
    if (insn->opcode != OP_ADD || insn->operands[2].kind != OPERAND_INTEGER)
        return NULL;
    *offset = (uint64_t)insn->operands[2].value;
    const struct ptx_variable *storage = depot_behind(depot, &insn->operands[1]);
    return storage && *offset < storage->size ? storage : NULL;
}

static int compare_pieces(const void *left, const void *right) {
    const struct depot_piece *a = left, *b = right;
    return a->storage != b->storage ? COMPARE(a->storage->index, b->storage->index)
                                    : COMPARE(a->offset, b->offset);
}

// Sorts the pieces, drops repeats, and ends each where the next begins.
static void measure_pieces(struct depot *depot) {
    vec_sort(&depot->pieces, compare_pieces);
    size_t kept = 0;
    EACH(piece, &depot->pieces) {
        struct depot_piece *previous = kept ? &depot->pieces.items[kept - 1] : NULL;
        if (previous && compare_pieces(previous, piece) == 0)
            continue;
        if (previous && previous->storage == piece->storage)
            previous->size = piece->offset - previous->offset;
        piece->size = piece->storage->size - piece->offset;
        depot->pieces.items[kept++] = *piece;
    }
    depot->pieces.count = kept;
}

static void name_pieces(struct depot *depot, const source_local_list *locals) {
    EACH(piece, &depot->pieces) {
        uint64_t largest = 0; // variables of different scopes may share a place
        EACH(local, locals) {
            if (local->storage != piece->storage || local->offset != piece->offset)
                continue;
            largest = MAX(largest, local->size ? local->size : piece->size);
            piece->name = local->name;
        }
        if (largest)
            piece->size = MIN(piece->size, largest);
    }
}

void depot_init(struct depot *depot, const struct source_map *map,
                const struct ptx_function *function) {
    *depot = (struct depot){NEW_ARRAY(const struct ptx_variable *, function->registers.count), {0}};
    find_stack_pointers(depot, function);
    EACH(variable, &function->variables)
        if (depot_is_in_frame(*variable))
            vec_push(&depot->pieces, (struct depot_piece){.storage = *variable});
    EACH(insn, &function->insns) {
        struct depot_piece piece = {0};
        if ((piece.storage = offset_taken(depot, insn, &piece.offset)))
            vec_push(&depot->pieces, piece);
    }
    source_local_list locals = {0};
    source_locals(map, function, &locals);
    EACH(local, &locals)
        if (local->storage->owner == function && local->offset < local->storage->size &&
            local->size)
            vec_push(&depot->pieces, (struct depot_piece){local->storage, local->offset, 0, NULL});
    measure_pieces(depot);
    name_pieces(depot, &locals);
    vec_deinit(&locals);
}

void depot_deinit(struct depot *depot) {
    free(depot->stack_pointers);
    vec_deinit(&depot->pieces);
}

const struct depot_piece *depot_piece_at(const struct depot *depot,
                                         const struct ptx_variable *storage, uint64_t offset) {
    struct depot_piece key = {storage, offset, 0, NULL};
    if (!depot->pieces.count)
        return NULL;
    return bsearch(&key, depot->pieces.items, depot->pieces.count, sizeof key, compare_pieces);
}

const struct depot_piece *depot_piece_taken(const struct depot *depot,
                                            const struct ptx_insn *insn) {
    uint64_t offset = 0;
    const struct ptx_variable *storage = offset_taken(depot, insn, &offset);
    return storage ? depot_piece_at(depot, storage, offset) : NULL;
}

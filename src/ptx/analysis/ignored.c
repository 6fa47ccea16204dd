#include "ptx/analysis/ignored.h"

struct frame_bytes {
    const struct ptx_variable *storage;
    uint64_t start, size;
};

static const struct ptx_variable *storage_of(const struct depot *depot,
                                             const struct ptx_operand *operand) {
    return operand->kind == OPERAND_REGISTER ? depot->stack_pointers[operand->reg] : NULL;
}

// The bytes that an instruction reads directly, or whose address it takes.
static struct frame_bytes bytes_exposed(const struct depot *depot, const struct ptx_insn *insn) {
    const struct depot_piece *piece = depot_piece_taken(depot, insn);
    if (piece)
        return (struct frame_bytes){piece->storage, piece->offset, piece->size};
    if (!insn->operand_count || storage_of(depot, insn->operands))
        return (struct frame_bytes){0};
    for (unsigned i = 1; i < insn->operand_count; i++) {
        const struct ptx_variable *storage = storage_of(depot, &insn->operands[i]);
        if (storage && insn->opcode == OP_LD)
            return (struct frame_bytes){storage, (uint64_t)insn->operands[i].value,
                                        ptx_items(insn->operands).count *
                                            ptx_bytes(insn->types[0])};
        if (storage)
            return (struct frame_bytes){storage, 0, storage->size};
    }
    return (struct frame_bytes){0};
}

static bool is_dead_store(const struct depot *depot, const struct ptx_function *function,
                          const struct ptx_insn *store, size_t element) {
    uint64_t size = ptx_bytes(store->types[0]),
             start = (uint64_t)store->operands[0].value + element * size;
    const struct ptx_variable *storage = storage_of(depot, store->operands);
    EACH(insn, &function->insns) {
        struct frame_bytes seen = bytes_exposed(depot, insn);
        if (!storage || (seen.storage == storage && seen.start < start + size &&
                         start < seen.start + seen.size))
            return false;
    }
    return true;
}

static bool is_looked_at(const struct depot *depot, const struct ptx_function *function,
                         int32_t reg) {
    EACH(insn, &function->insns) {
        for (unsigned i = 0; i < insn->operand_count; i++) {
            struct ptx_operand_list items = ptx_items(&insn->operands[i]);
            EACH(item, &items)
                if (item->kind == OPERAND_REGISTER && item->reg == reg &&
                    ptx_operand_role(insn, i) != 'd' &&
                    !(insn->opcode == OP_ST && i == 1 &&
                      is_dead_store(depot, function, insn, (size_t)(item - items.items))))
                    return true;
        }
    }
    return false;
}

unsigned ignored_elements(const struct source_map *map, const struct ptx_function *function,
                          const struct ptx_insn *load) {
    if (load->opcode != OP_LD || ptx_has(load, MOD_RANGE(VOLATILE, MMIO)))
        return 0;
    struct depot depot;
    depot_init(&depot, map, function);
    struct ptx_operand_list results = ptx_items(load->operands);
    unsigned ignored = 0;
    EACH(result, &results)
        if (result->kind != OPERAND_REGISTER || !is_looked_at(&depot, function, result->reg))
            ignored |= 1U << (result - results.items);
    depot_deinit(&depot);
    return ignored;
}

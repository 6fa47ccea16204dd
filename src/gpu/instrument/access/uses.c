// The accesses of an instruction, from its row of the table, so that forms which the CPU engine
// does not run, such as Hopper's scopes and vector atomics, are checked all the same.
#include "gpu/instrument/rewriter.h"
#include "ptx/form.h"
#include "ptx/parse/lexer.h"

// cp.async destination, source, size [, bytes to read or whether to read none] [, cache policy]
static size_t find_copy_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]) {
    const struct ptx_operand *operands = insn->operands, *limit = &operands[3];
    if (insn->operand_count < 3)
        return 0;
    uint32_t size = (uint32_t)operands[2].value;
    uses[0] = (struct use){insn, &operands[0], SPACE_SHARED, size, .writes = true};
    uses[1] = (struct use){insn, &operands[1], SPACE_GLOBAL, size, .reads = true};
    if (insn->operand_count - ptx_has(insn, MOD(CACHE_POLICY)) > 3)
        uses[1].limit = limit;
    return uses[1].limit && limit->kind == OPERAND_INTEGER && !limit->value ? 1 : 2;
}

// The size of one of its values; 0 if that is less than a byte.
static uint32_t element_bytes(const struct ptx_insn *insn) {
    size_t count = strnlen((const char *)insn->types, PTX_MAX_TYPES);
    return count ? ptx_bits(insn->types[count - 1]) / 8 : 0;
}

// wmma.load.{a,b,c} or wmma.store.d, with .row or .col and .mMnNkK
static bool describe_tile(const struct ptx_insn *insn, struct use *use) {
    const uint16_t *sizes = insn->shape;
    bool is_by_rows = insn->qualifiers[0] == QUALIFIER_ROW;
    uint32_t height = sizes[insn->row == OP_WMMA_LOAD_B ? 2 : 0],
             width = sizes[insn->row == OP_WMMA_LOAD_A ? 2 : 1];
    use->is_collective = true;
    use->rows = is_by_rows ? height : width;
    use->row_bytes = (is_by_rows ? width : height) * use->size;
    use->stride = insn->operand_count > 2 ? &insn->operands[2] : NULL;
    return sizes[2];
}

// ldmatrix and stmatrix: eight lanes for each matrix give the address of a row.
static bool describe_rows(const struct ptx_insn *insn, struct use *use) {
    enum { ROW_BYTES = 16, ROWS = 8 };
    use->size = ROW_BYTES;
    use->is_collective = true;
    use->lanes = ROWS * (uint32_t)ptx_items(&insn->operands[use->writes]).count;
    return insn->shape[0] == ROWS && insn->shape[1] == ROWS;
}

// The sides of a bulk copy but a tensor's, or the tensor maps that an instruction writes and reads.
static size_t find_range_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]) {
    enum { BULK_ALIGNMENT = 16, TILE_ALIGNMENT = 128 };
    bool is_tensor = ptx_ops[insn->row].addressing == ADDRESSING_TENSOR;
    size_t count = 0;
    for (unsigned side = 0; insn->opcode && side < 2; side++) {
        const struct ptx_operand *address = &insn->operands[side];
        if (address->is_address && address->kind != OPERAND_LIST)
            uses[count++] = (struct use){insn,
                                         address,
                                         side ? insn->source_space : insn->space,
                                         is_tensor ? TILE_ALIGNMENT : BULK_ALIGNMENT,
                                         side,
                                         !side,
                                         .limit = ptx_ops[insn->row].addressing == ADDRESSING_BULK
                                                      ? &insn->operands[2]
                                                      : NULL,
                                         .is_range = true};
    }
    return count;
}

// The copies of later GPUs touch less than their operands say, or something else.
static bool is_hopper_form(const struct ptx_insn *insn) {
    struct ptx_form form = ptx_form_of(insn);
    return form.is_understood && form.architecture <= 90 && !ptx_has(insn, MOD(PART));
}

size_t find_uses(const struct ptx_insn *insn, struct use uses[MAX_USES]) {
    const struct ptx_op_info *row = &ptx_ops[insn->row];
    if (!row->addressing || insn->operand_count < 2)
        return 0;
    if (row->unit == UNIT_BULK)
        return is_hopper_form(insn) ? find_range_uses(insn, uses) : 0;
    struct ptx_form form = ptx_form_of(insn);
    *uses = (struct use){insn,        &insn->operands[row->operands[0] == 'd'],
                         insn->space, element_bytes(insn) * form.elements,
                         row->reads,  row->writes};
    if (!form.is_understood || !uses->address->is_address || uses->address->kind == OPERAND_LIST)
        return 0;
    switch (row->addressing) {
    case ADDRESSING_SCALAR: return uses->size > 0;
    case ADDRESSING_COPY: return find_copy_uses(insn, uses);
    case ADDRESSING_TILE: return uses->size && describe_tile(insn, uses);
    case ADDRESSING_ROWS: return describe_rows(insn, uses);
    default: return 0;
    }
}

static bool needs_check(const struct rewriter *r, struct use *use) {
    const struct ptx_operand *address = use->address;
    struct origin origin = origin_of(&r->origins, address);
    const struct ptx_variable *fixed = address->kind == OPERAND_REGISTER
                                           ? r->depot.stack_pointers[address->reg]
                                           : ptx_operand_variable(address);
    if (fixed && !use->rows && !use->is_range && address->value >= 0 &&
        (uint64_t)address->value + use->size <= fixed->size && address->value % use->size == 0)
        return false;
    // A function's parameters have no address that lasts.
    if (origin.kind == ORIGIN_VARIABLE
            ? origin.variable->space == SPACE_PARAM && depot_is_in_frame(origin.variable)
            : use->space == SPACE_PARAM)
        return false;
    if (address->kind == OPERAND_SYMBOL && fixed)
        use->space = fixed->space;
    if (use->space == SPACE_CONST)
        use->space = SPACE_GLOBAL;
    return address->kind != OPERAND_SPECIAL && (address->kind != OPERAND_SYMBOL || fixed);
}

size_t find_checked_uses(struct rewriter *r, const struct ptx_insn *insn,
                         struct use uses[MAX_USES]) {
    size_t kept = 0;
    size_t count = find_uses(insn, uses);
    if (count && insn->opcode == OP_LD && insn->operands->count == 4 && !r->is_unoptimised &&
        insn->operands->items[3].kind == OPERAND_REGISTER &&
        !r->is_read[insn->operands->items[3].reg])
        uses->spare = uses->size / 4;
    else if (count && may_serve_small_atomic(insn, uses->size, &r->swaps))
        uses->spare = uses->size - 1;
    for (size_t i = 0; i < count; i++)
        if (needs_check(r, &uses[i]) && (uses[i].is_range || !is_provably_sound(r, &uses[i])))
            uses[kept++] = uses[i];
    return kept;
}

// Hardware bounds a texture's fetches, and the hand-over checks mbarriers.
bool is_passed_through(const struct ptx_insn *insn) {
    enum ptx_addressing addressing = ptx_ops[insn->row].addressing;
    struct use uses[MAX_USES];
    if (addressing == ADDRESSING_BARRIER)
        return !ptx_form_of(insn).is_understood;
    return insn->row == OP_UNKNOWN ||
           (addressing && addressing != ADDRESSING_TEXTURE && !find_uses(insn, uses));
}

void note_unchecked(struct checked_code *code, const struct ptx_insn *insn) {
    struct ptx_form form = ptx_form_of(insn);
    struct token whole = lexer_next(insn->text);
    struct text name = {0};
    // An unknown word is the news, unless the table has no words for the instruction.
    if (!insn->row || (!form.is_understood && ptx_ops[insn->row].unit != UNIT_NONE))
        text_printf(&name, "%.*s, ", (int)whole.length, whole.text);
    else
        text_printf(&name, "%s, ", ptx_ops[insn->row].spelling);
    const char *known = text_string(&code->unchecked), *found = strstr(known, name.bytes);
    while (found && found != known && found[-1] != ' ')
        found = strstr(found + 1, name.bytes);
    if (!found)
        text_add(&code->unchecked, name.bytes);
    text_deinit(&name);
}

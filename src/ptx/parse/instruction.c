// Instructions and their operands.
#include "ptx/parse/parser.h"

enum { MAX_OPERANDS = 12 };

static struct ptx_operand parse_operand(struct parser *p);

static struct ptx_operand make_list(struct parser *p, const struct ptx_operand *items,
                                    size_t count) {
    p->unknown_operand |= count > UINT16_MAX;
    return (struct ptx_operand){
        .kind = OPERAND_LIST,
        .count = (uint16_t)count,
        .items = arena_copy(&p->module->arena, items, count * sizeof *items),
    };
}

// A list within the list is spliced in.
static struct ptx_operand parse_list(struct parser *p, const char *closer) {
    VEC(struct ptx_operand) items = {0};
    while (parser_more(p, closer)) {
        struct ptx_operand item = parse_operand(p);
        struct ptx_operand_list parts = ptx_items(&item);
        bool are_coordinates = closer[0] == ']' && items.count == 1;
        p->unknown_operand |= (item.kind == OPERAND_LIST && !are_coordinates) || item.is_address;
        EACH(part, &parts)
            vec_push(&items, *part);
        parser_accept(p, ",");
    }
    struct ptx_operand list = make_list(p, items.items, items.count);
    vec_deinit(&items);
    return list;
}

static bool find_special(const struct token *name, struct ptx_operand *operand) {
    const char *dot = memchr(name->text, '.', name->length);
    size_t stem = dot ? (size_t)(dot - name->text) : name->length;
    if (name->text[0] != '%' || !ptx_lookup_special(name->text, stem, &operand->special))
        return false;
    operand->kind = OPERAND_SPECIAL;
    operand->axis = dot ? (uint8_t)(dot[1] - 'x') : 0;
    return operand->special <= SPECIAL_CLUSTER_NCTAID ? dot && operand->axis < 3 : !dot;
}

// selector: .b or .h, then one to four digits
static bool find_selected_register(struct parser *p, const struct token *name,
                                   struct ptx_operand *operand) {
    const char *dot = memchr(name->text, '.', name->length), *end = name->text + name->length;
    if (!dot || end - dot < 3 || end - dot > 6 || (dot[1] != 'b' && dot[1] != 'h'))
        return false;
    struct ptx_operand found = {OPERAND_REGISTER, .part_bits = dot[1] == 'b' ? 8 : 16};
    for (const char *digit = dot + 2; digit < end; digit++, found.count++) {
        if (*digit < '0' || *digit >= '0' + 64 / found.part_bits)
            return false;
        found.parts = (uint16_t)(found.parts << 4 | (*digit - '0'));
    }
    found.reg = scope_find_register(p, name->text, (size_t)(dot - name->text));
    *operand = found.reg == PTX_NO_REGISTER ? *operand : found;
    return found.reg != PTX_NO_REGISTER;
}

static bool is_at_negated_register(struct parser *p) {
    if (!token_is(&p->token, "-"))
        return false;
    struct token next = lexer_next(p->token.text + 1);
    return next.kind == TOKEN_NAME && !token_is(&next, "WARP_SZ");
}

static struct ptx_operand parse_name(struct parser *p) {
    struct token name = parser_take(p, TOKEN_NAME, "an operand");
    struct ptx_operand operand = {OPERAND_REGISTER,
                                  .reg = scope_find_register(p, name.text, name.length)};
    if (operand.reg != PTX_NO_REGISTER) {
        enum ptx_type type = p->function->registers.items[operand.reg].type;
        p->unknown_operand |= type == PTX_NO_TYPE;
    } else if (token_is(&name, "_")) {
        operand.kind = OPERAND_SINK;
    } else if (!find_special(&name, &operand) && !find_selected_register(p, &name, &operand)) {
        operand.kind = OPERAND_SYMBOL;
        operand.symbol = scope_reference(p, &name);
    }
    if (token_is(&p->token, "+") || token_is(&p->token, "-")) {
        operand.value = parse_integer(p);
    } else if (ptx_operand_variable(&operand) && token_is(&p->token, "[")) {
        p->unknown_operand = true; // an array element by index, which no compiler emits
        parser_advance(p);
        parse_list(p, "]");
    }
    return operand;
}

// operand: [ operand, ... ] | { operand, ... } | [!] NAME [+ expression] [| operand] | literal
static struct ptx_operand parse_operand(struct parser *p) {
    struct ptx_operand operand = {0};
    if (!parser_enter(p))
        return operand;
    if (parser_accept(p, "[")) {
        operand = parse_list(p, "]");
        operand = operand.count == 1 ? operand.items[0] : operand;
        operand.is_address = true;
    } else if (parser_accept(p, "{")) {
        operand = parse_list(p, "}");
    } else if (parser_accept(p, "!")) {
        operand = parse_operand(p);
        operand.negated = !operand.negated;
    } else if (p->token.kind == TOKEN_NAME && !token_is(&p->token, "WARP_SZ")) {
        operand = parse_name(p);
    } else {
        operand = parse_literal(p);
    }
    if (parser_accept(p, "|")) {
        struct ptx_operand items[MAX_OPERANDS];
        struct ptx_operand_list first = ptx_items(&operand);
        size_t count = MIN(first.count, MAX_OPERANDS - 1);
        memcpy(items, first.items, count * sizeof *items);
        items[count] = parse_operand(p);
        p->unknown_operand |= count < first.count || items[count].kind == OPERAND_LIST;
        operand = make_list(p, items, count + 1);
    }
    p->nesting--;
    return operand;
}

// call: [(results),] callee [, (arguments)] [, prototype or targets]
static unsigned parse_call_operands(struct parser *p, struct ptx_operand *operands) {
    operands[0] = operands[2] = (struct ptx_operand){.kind = OPERAND_LIST};
    if (parser_accept(p, "(")) {
        operands[0] = parse_list(p, ")");
        parser_expect(p, ",");
    }
    operands[1] = parse_name(p);
    while (parser_accept(p, ",")) {
        if (parser_accept(p, "("))
            operands[2] = parse_list(p, ")");
        else
            parser_take(p, TOKEN_NAME, "a prototype");
    }
    return 3;
}

static unsigned parse_operands(struct parser *p, enum ptx_opcode opcode,
                               struct ptx_operand *operands) {
    unsigned count = 0;
    if (token_is(&p->token, ";"))
        return 0;
    do {
        bool is_negated = is_at_negated_register(p) && parser_accept(p, "-");
        struct ptx_operand operand = parse_operand(p);
        operand.negated |= is_negated;
        p->unknown_operand |= is_negated && opcode != OP_VMAD;
        p->unknown_operand |= count == MAX_OPERANDS;
        if (count < MAX_OPERANDS)
            operands[count++] = operand;
    } while (parser_accept(p, ","));
    return count;
}

static bool takes_type(enum ptx_opcode opcode, enum ptx_type type) {
    if (type == PTX_B128)
        return opcode == OP_MOV || opcode == OP_LD || opcode == OP_LDU || opcode == OP_ST ||
               opcode == OP_ATOM || opcode == OP_CANCEL_TRY || opcode == OP_CANCEL_QUERY;
    if (type == PTX_U16X2 || type == PTX_S16X2)
        return opcode == OP_ADD || opcode == OP_MIN || opcode == OP_MAX;
    if (type == PTX_E4M3X2 || type == PTX_E5M2X2)
        return opcode == OP_CVT;
    return type <= PTX_PRED || opcode == OP_CVT_PACK || ptx_ops[opcode].unit == UNIT_MATRIX;
}

static bool add_word(struct ptx_insn *insn, const char *text, size_t length) {
    struct ptx_word word = ptx_lookup_word(text, length);
    uint8_t *free_type = memchr(insn->types, PTX_NO_TYPE, PTX_MAX_TYPES);
    if (word.type && free_type)
        *free_type = (uint8_t)word.type;
    if (word.space && insn->space)
        insn->source_space = word.space;
    else if (word.space)
        insn->space = word.space;
    if (word.shape[0])
        memcpy(insn->shape, word.shape, sizeof insn->shape);
    insn->modifiers |= word.modifier;
    uint8_t *free_qualifier = memchr(insn->qualifiers, QUALIFIER_NONE, PTX_MAX_QUALIFIERS);
    if (free_qualifier)
        *free_qualifier = (uint8_t)word.qualifier;
    return (word.type && takes_type(insn->opcode, word.type)) || word.space ||
           (word.modifier & ptx_ops[insn->opcode].allowed);
}

// name: OPCODE (.WORD)...   Returns whether every word is known and fits the opcode.
static bool parse_dotted_name(struct parser *p, struct ptx_insn *insn) {
    struct token name = parser_take(p, TOKEN_NAME, "an instruction");
    size_t taken = 0;
    insn->opcode = ptx_lookup_opcode(name.text, name.length, &taken, &insn->modifiers);
    bool known = true;
    for (const char *dot = name.text + taken, *end = name.text + name.length; dot < end;) {
        const char *next = memchr(dot + 1, '.', (size_t)(end - dot - 1));
        next = next ? next : end;
        known &= add_word(insn, dot + 1, (size_t)(next - dot - 1));
        dot = next;
    }
    for (; p->token.kind == TOKEN_DIRECTIVE; parser_advance(p))
        known &= add_word(insn, p->token.text + 1, p->token.length - 1);
    return known;
}

static bool fits_role(const struct ptx_operand *operand, char role) {
    struct ptx_operand_list list = ptx_items(operand);
    if (role == 'x' || role == 'm')
        return role == 'x' || (operand->is_address && list.count);
    if (operand->is_address != (role == 'a' || role == 't'))
        return false;
    switch (role) {
    case 'd':
        EACH(item, &list)
            if (item->kind != OPERAND_REGISTER && item->kind != OPERAND_SINK)
                return false;
        return list.count > 0;
    case 'a': return operand->kind != OPERAND_LIST;
    case 'l': return operand->kind == OPERAND_SYMBOL;
    case 't':
    case 's': return list.count > 0;
    default: return role == 'v';
    }
}

static bool fits_table(const struct ptx_insn *insn) {
    for (unsigned i = 0; i < insn->operand_count; i++)
        if (!fits_role(&insn->operands[i], ptx_operand_role(insn, i)) ||
            (insn->operands[i].part_bits && !ptx_is_video(insn->opcode)))
            return false;
    return insn->operand_count >= strcspn(ptx_ops[insn->opcode].operands, "?");
}

// instruction: [@[!]PREDICATE] name [operand, ...] ;
void parse_instruction(struct parser *p) {
    struct ptx_insn insn = {.guard = PTX_NO_REGISTER, .location = p->location};
    if (parser_accept(p, "@")) {
        insn.guard_negated = parser_accept(p, "!");
        insn.guard = scope_find_register(p, p->token.text, p->token.length);
        if (insn.guard == PTX_NO_REGISTER ||
            p->function->registers.items[insn.guard].type != PTX_PRED)
            parser_fail(p, "expected a predicate register");
        parser_advance(p);
    }
    insn.text = p->token.text;
    p->unknown_operand = false;
    bool known = parse_dotted_name(p, &insn);
    struct ptx_operand operands[MAX_OPERANDS];
    unsigned count = insn.opcode == OP_CALL ? parse_call_operands(p, operands)
                                            : parse_operands(p, insn.opcode, operands);
    insn.operand_count = (uint8_t)count;
    insn.operands = arena_copy(&p->module->arena, operands, count * sizeof *operands);
    if (p->err)
        return;
    insn.text_length = (uint32_t)(p->token.text - insn.text);
    parser_expect(p, ";");
    insn.row = insn.opcode;
    if (!known || p->unknown_operand || ptx_ops[insn.row].unit == UNIT_NONE || !fits_table(&insn))
        insn.opcode = OP_UNKNOWN;
    vec_push(&p->function->insns, insn);
}

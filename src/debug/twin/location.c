#include "debug/twin/location.h"

#include <dwarf.h>

void locator_init(struct locator *locator, const struct twin *twin, const struct outline *outline) {
    *locator = (struct locator){twin, outline};
    if (!outline)
        return;
    depot_init(&locator->depot, twin->source, outline->function);
    EACH(reg, &outline->function->registers) {
        void **place = map_place_string(&locator->registers, reg->name);
        *place = *place ?: reg;
    }
}

void locator_deinit(struct locator *locator) {
    depot_deinit(&locator->depot);
    map_deinit(&locator->registers);
}

// A register's DWARF number is its name, read as one big-endian integer.
static int32_t read_register(const struct locator *locator, struct cursor *in) {
    char name[sizeof(uint64_t) + 1] = {0}, *start = name + sizeof(uint64_t);
    for (uint64_t code = cursor_uleb(in); code; code >>= 8)
        *--start = (char)code;
    const struct ptx_register *reg = map_get_string(&locator->registers, start);
    return reg ? (int32_t)(reg - locator->outline->function->registers.items) : PTX_NO_REGISTER;
}

static void put_record_field(struct text *out, size_t offset) {
    put_number(out, DW_OP_breg0 + RECORD_REGISTER, 1);
    put_sleb(out, (int64_t)offset);
}

static void put_register(struct text *out, int32_t reg) {
    put_record_field(out, offsetof(struct record, registers) + (size_t)reg * sizeof(uint64_t));
}

static void put_operation(struct text *out, uint8_t operation, uint64_t operand) {
    put_number(out, operation, 1);
    put_uleb(out, operand);
}

static uint64_t take_offset(struct cursor *in) {
    if (!cursor_left(in) || in->data[in->offset] != DW_OP_plus_uconst)
        return 0;
    cursor_uint(in, 1);
    return cursor_uleb(in);
}

// A kernel reads a scalar parameter once, so only that copy is worth changing.
static int32_t register_loaded_from(const struct outline *outline,
                                    const struct ptx_variable *parameter) {
    int32_t found = PTX_NO_REGISTER;
    EACH(insn, &outline->function->insns) {
        if (insn->operand_count < 2 || ptx_operand_variable(&insn->operands[1]) != parameter)
            continue;
        if (found != PTX_NO_REGISTER || insn->opcode != OP_LD ||
            insn->operands[0].kind != OPERAND_REGISTER ||
            ptx_bytes(insn->types[0]) != parameter->size ||
            (size_t)(insn - outline->function->insns.items) >= outline->prologue_end)
            return PTX_NO_REGISTER;
        found = insn->operands[0].reg;
    }
    return found;
}

static bool put_parameter(const struct outline *outline, const struct ptx_variable *parameter,
                          struct text *out) {
    int32_t reg = register_loaded_from(outline, parameter);
    if (reg != PTX_NO_REGISTER) {
        put_register(out, reg);
        return true;
    }
    EACH(each, &outline->function->parameters)
        if (*each == parameter)
            put_operation(out, DW_OP_constu,
                          SLOT_ADDRESS(each - outline->function->parameters.items, PARAMETER));
    return true;
}

static bool put_local(const struct depot *depot, const struct ptx_variable *storage,
                      uint64_t offset, struct text *out) {
    const struct depot_piece *found = NULL;
    EACH(piece, &depot->pieces)
        if (piece->storage == storage && piece->offset <= offset)
            found = piece;
    if (!found)
        return false;
    put_record_field(out, offsetof(struct record, locals));
    put_number(out, DW_OP_deref, 1);
    put_operation(out, DW_OP_plus_uconst,
                  ((uint64_t)(found - depot->pieces.items) << LOCAL_SLOT_BITS) +
                      depot_piece_misalignment(found) + offset - found->offset);
    return true;
}

static bool put_variable(const struct locator *locator, const struct ptx_variable *variable,
                         struct cursor *in, struct text *out) {
    if (depot_is_in_frame(variable))
        return put_local(&locator->depot, variable, take_offset(in), out);
    if (variable->space == SPACE_PARAM)
        return variable->owner && locator->outline &&
               locator->outline->function == variable->owner &&
               put_parameter(locator->outline, variable, out);
    put_operation(out, DW_OP_constu,
                  VARIABLE_TABLE(locator->twin->address) + variable->index * sizeof(uint64_t));
    put_number(out, DW_OP_deref, 1);
    return true;
}

static bool ends_piece(const struct cursor *in) {
    return !cursor_left(in) || in->data[in->offset] == DW_OP_piece ||
           in->data[in->offset] == DW_OP_bit_piece;
}

static bool translate_register(const struct locator *locator, uint8_t operation, struct cursor *in,
                               struct text *out) {
    int32_t reg = read_register(locator, in);
    int64_t offset = operation == DW_OP_bregx ? cursor_sleb(in) : 0;
    bool is_the_place = operation == DW_OP_regx && ends_piece(in);
    if (reg == PTX_NO_REGISTER)
        return is_the_place && cursor_left(in);
    put_register(out, reg);
    if (!is_the_place)
        put_number(out, DW_OP_deref, 1);
    if (offset)
        put_operation(out, DW_OP_plus_uconst, (uint64_t)offset);
    return true;
}

// Steps over the operands of an operation that needs no rewriting.
static bool skip_operands(uint8_t operation, struct cursor *in) {
    switch (operation) {
    case DW_OP_bit_piece:
        cursor_uleb(in);
        cursor_uleb(in);
        return true;
    case DW_OP_consts: cursor_sleb(in); return true;
    case DW_OP_constu:
    case DW_OP_plus_uconst:
    case DW_OP_piece: cursor_uleb(in); return true;
    case DW_OP_deref_size: cursor_uint(in, 1); return true;
    case DW_OP_const1u ... DW_OP_const8s:
        cursor_bytes(in, (size_t)1 << (operation - DW_OP_const1u) / 2);
        return true;
    case DW_OP_deref:
    case DW_OP_dup:
    case DW_OP_swap:
    case DW_OP_abs ... DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_lit0 ... DW_OP_lit31:
    case DW_OP_stack_value: return true;
    default: return false;
    }
}

bool locator_translate(const struct locator *locator, struct dwarf_location location,
                       struct text *out) {
    struct cursor *in = &location.expression;
    bool is_sound = cursor_left(in);
    while (is_sound && cursor_left(in)) {
        size_t start = in->offset;
        uint8_t operation = (uint8_t)cursor_uint(in, 1);
        if (operation == DW_OP_regx || operation == DW_OP_bregx) {
            is_sound = translate_register(locator, operation, in, out);
        } else if (operation == DW_OP_addr) {
            cursor_uint(in, sizeof(uint64_t));
            is_sound = !start && location.symbol && location.symbol->variable &&
                       put_variable(locator, location.symbol->variable, in, out);
        } else if ((is_sound = skip_operands(operation, in) && !in->overrun)) {
            text_append(out, in->data + start, in->offset - start);
        }
    }
    return is_sound && !in->overrun;
}

uint32_t *variables_by_register(const struct twin *twin, const struct outline *outline) {
    uint32_t *variables = NEW_ARRAY(uint32_t, outline->function->registers.count), count = 0;
    struct locator locator;
    locator_init(&locator, twin, outline);
    dwarf_location_list places = {0};
    for (const struct dwarf_entry *entry = outline->subprogram; entry;
         entry = dwarf_next(entry, outline->subprogram)) {
        const struct dwarf_attribute *where = dwarf_find(entry, DW_AT_location);
        places.count = 0;
        if (where && !where->bytes)
            dwarf_locations(outline->function->unit, where, &places);
        count++;
        EACH(place, &places) {
            if (cursor_uint(&place->expression, 1) != DW_OP_regx)
                continue;
            int32_t reg = read_register(&locator, &place->expression);
            if (reg != PTX_NO_REGISTER && !cursor_left(&place->expression) && !variables[reg])
                variables[reg] = count;
        }
    }
    vec_deinit(&places);
    locator_deinit(&locator);
    return variables;
}

void registers_of_variable(const struct twin *twin, const struct outline *outline,
                           const struct dwarf_entry *variable, register_range_list *ranges) {
    const struct dwarf_attribute *where = dwarf_find(variable, DW_AT_location);
    dwarf_location_list places = {0};
    struct locator locator;
    locator_init(&locator, twin, outline);
    if (where)
        dwarf_locations(outline->function->unit, where, &places);
    EACH(place, &places) {
        struct register_range range = {PTX_NO_REGISTER, place->begin ? place->begin->position : 0,
                                       place->end ? place->end->position : SIZE_MAX};
        struct cursor *in = &place->expression;
        for (bool is_sound = true; is_sound && cursor_left(in);) {
            uint8_t operation = (uint8_t)cursor_uint(in, 1);
            if (operation != DW_OP_regx && operation != DW_OP_bregx)
                is_sound = skip_operands(operation, in);
            else if ((range.reg = read_register(&locator, in)) != PTX_NO_REGISTER)
                vec_push(ranges, range);
            if (operation == DW_OP_bregx)
                cursor_sleb(in);
        }
    }
    vec_deinit(&places);
    locator_deinit(&locator);
}

// Decodes the instructions on textures and surfaces.
#include "cpu/decode/decoder.h"
#include "cpu/texture/fetch.h"

// Lists the handle, the layer if there is one, and the coordinates.
static void list_place(struct decoder *d, unsigned operand, enum ptx_type type,
                       struct value_list *sources) {
    struct geometry geometry = geometry_of(d->insn);
    struct ptx_operand_list parts = ptx_items(&d->insn->operands[operand]);
    size_t count = 1 + geometry.is_layered + geometry.axes;
    if (parts.items->kind == OPERAND_SYMBOL)
        refuse(d, "texture and surface references are not supported; use their objects");
    if (parts.count < count)
        refuse(d, UNSUPPORTED_FORM);
    for (size_t i = 0; i < MIN(count, parts.count); i++)
        list_add(d, sources,
                 value_of_source(d, &parts.items[i],
                                 !i                              ? PTX_U64
                                 : i == 1 && geometry.is_layered ? PTX_U32
                                                                 : type),
                 i ? WIDTH_32 : WIDTH_64);
}

static void decode_fetch(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct value_list results = {0}, sources = {0};
    unsigned axes = geometry_of(insn).axes, next = 2;
    list_place(d, 1, insn->types[1], &sources);
    if (insn->opcode == OP_TEX_LEVEL)
        list_operand(d, &sources, next++, 1, insn->types[1]);
    for (unsigned i = 0; insn->opcode == OP_TEX_GRAD && i < 2; i++)
        list_operand(d, &sources, next++, axes, PTX_F32);
    if (next < insn->operand_count && insn->operands[next].kind != OPERAND_LIST)
        refuse(d, "comparing depths in a fetch is not supported");
    else if (next < insn->operand_count)
        list_operand(d, &sources, next, axes, PTX_S32);
    list_operand(d, &results, 0, vector_length(insn), PTX_B32);
    bool is_flat = axes == 2 || geometry_of(insn).is_cubemap;
    if (!axes || (insn->opcode >= OP_TLD4_R && !is_flat) ||
        vector_length(insn) != (insn->types[0] == PTX_F16X2 ? 2 : 4) ||
        (insn->types[1] != PTX_F32 &&
         (insn->types[1] != PTX_S32 || insn->opcode != OP_TEX || geometry_of(insn).is_cubemap)))
        refuse(d, UNSUPPORTED_FORM);
    bool is_plain = insn->opcode == OP_TEX && axes <= 2 && !geometry_of(insn).is_layered &&
                    sources.count == 1 + axes && ptx_bytes(ptx_element_type(insn->types[0])) == 4;
    emit_wide(d, (struct op){is_plain ? d->vector->fetch_texture : exec_texture_fetch}, &results,
              &sources);
    // No array is sparse, so every texel is resident.
    struct ptx_operand_list named = ptx_items(&insn->operands[0]);
    if (named.count > results.count)
        emit_step(d, OP_MOV, PTX_PRED, ROLE_COPY,
                  value_of_result(d, &named.items[results.count], PTX_PRED),
                  (value_id[3]){value_constant(d, WIDTH_PREDICATE, true)});
}

static void decode_query(struct decoder *d) {
    struct value_list results = {0}, sources = {0};
    list_place(d, 1, PTX_U32, &sources);
    if (d->insn->opcode == OP_TXQ_LEVEL)
        list_operand(d, &sources, 2, 1, PTX_S32);
    list_operand(d, &results, 0, 1, PTX_B32);
    if (!ptx_has(d->insn, MOD(QUERY)))
        refuse(d, UNSUPPORTED_FORM);
    emit_wide(d, (struct op){exec_texture_query}, &results, &sources);
}

static void decode_surface(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    bool is_load = insn->opcode == OP_SULD, reduces = insn->opcode == OP_SURED;
    uint8_t element_size = (uint8_t)ptx_bytes(insn->types[0]),
            size = (uint8_t)(element_size * vector_length(insn));
    struct op locate = {exec_surface_address, .role = ROLE_COMPUTE, .offset = size};
    struct op access = {exec_surface_access,
                        .space = SPACE_GLOBAL,
                        .ordering = reduces ? ORDER_STRONG : 0,
                        .element_size = element_size,
                        .size = size,
                        .inner = is_load   ? d->vector->load
                                 : reduces ? d->vector->atomic
                                           : d->vector->store};
    struct value_list place = {0};
    list_place(d, is_load, PTX_S32, &place);
    EACH(value, &place)
        add_source(d, &locate, *value);
    add_result(d, &locate, value_temporary(d, WIDTH_64));
    emit(d, locate);
    add_source(d, &access, locate.results[0]);
    add_source(d, &access, value_constant(d, WIDTH_64, 0));
    add_data(d, &access, is_load);
    if (!size || size > LARGEST_TEXEL || !geometry_of(insn).axes || geometry_of(insn).is_cubemap ||
        (reduces && size < 4))
        refuse(d, UNSUPPORTED_FORM);
    emit(d, access);
}

void decode_texture(struct decoder *d) {
    if (d->insn->opcode <= OP_TLD4_A)
        decode_fetch(d);
    else if (d->insn->opcode <= OP_SUQ)
        decode_query(d);
    else
        decode_surface(d);
}

// Decodes the tensor cores' instructions. Their loads and stores become plain ones, so that every
// check sees them as it sees any other.
#include "cpu/matrix/matrix.h"

#include "cpu/decode/decoder.h"
#include "cpu/scalar/scalar.h"

enum { TILE_ROW_WORDS = 4 };

static enum ptx_type register_type(const struct fragment *f) {
    return f->type == PTX_F64 ? PTX_F64 : f->type == PTX_F32 ? PTX_F32 : PTX_B32;
}

static void emit_meeting(struct decoder *d) {
    struct op op = {exec_matrix_meet, .flags = OP_ENDS_RUN};
    add_source(d, &op, value_constant(d, WIDTH_32, ALL_LANES));
    emit(d, op);
}

static void decode_product(struct decoder *d) {
    struct product *p = ARENA_NEW(&d->program->arena, struct product);
    struct value_list results = {0}, sources = {0};
    if (!matrix_plan_product(d->insn, p)) {
        refuse(d, UNSUPPORTED_FORM);
        return;
    }
    const struct fragment *operands[] = {&p->d, &p->a, &p->b, &p->c};
    for (unsigned i = 0; i < COUNT_OF(operands); i++)
        list_operand(d, i ? &sources : &results, i, operands[i]->registers,
                     register_type(operands[i]));
    if (p->is_sparse)
        list_operand(d, &sources, 4, 1, PTX_B32);
    bool is_fused = p->a.type != PTX_F64 && !p->is_batched;
    emit_wide(d,
              (struct op){is_fused ? d->vector->multiply_matrices : exec_multiply_exactly,
                          .role = ROLE_PRODUCT, .product = p},
              &results, &sources);
}

// A fragment on its way to or from memory, a piece at a time.
struct transfer {
    const struct fragment *fragment;
    bool is_load, is_transposed;
    struct op access;
    unsigned run, pieces;                 // elements in a piece, and pieces in a register
    value_id addresses[MAX_MATRIX_LINES]; // by row or column
};

static struct cell_place place_of_piece(const struct decoder *d, const struct transfer *t,
                                        unsigned piece) {
    return cell_in_memory(d->insn, t->fragment, t->fragment->element_cells[(size_t)piece * t->run]);
}

// They all come first, since a load may overwrite the registers that they are computed from.
static void emit_addresses(struct decoder *d, struct transfer *t) {
    const struct ptx_insn *insn = d->insn;
    const struct fragment *f = t->fragment;
    value_id base = t->access.sources[SOURCE_ADDRESS];
    value_id stride =
        insn->operand_count > 2
            ? value_of_source(d, &insn->operands[2], PTX_U32)
            : value_constant(d, WIDTH_32, matrix_is_column_major(insn, 0) ? f->rows : f->columns);
    for (unsigned piece = 0; piece < f->elements / t->run; piece++) {
        unsigned line = place_of_piece(d, t, piece).line;
        if (t->addresses[line])
            continue;
        struct op op = {d->vector->fragment_address, .role = ROLE_COMPUTE, .offset = line,
                        .fragment = f};
        add_source(d, &op, base);
        add_source(d, &op, stride);
        add_result(d, &op, t->addresses[line] = value_temporary(d, d->values.items[base].width));
        emit(d, op);
    }
}

static void emit_piece(struct decoder *d, const struct transfer *t, unsigned piece,
                       value_id value) {
    struct cell_place place = place_of_piece(d, t, piece);
    struct op op = t->access;
    op.sources[SOURCE_ADDRESS] = t->addresses[place.line];
    op.offset += place.along * ptx_bits(t->fragment->type) / 8;
    (t->is_load ? add_result : add_source)(d, &op, value);
    emit(d, op);
}

static void emit_register(struct decoder *d, const struct transfer *t, unsigned index,
                          value_id whole) {
    if (t->is_transposed) {
        value_id in_memory = value_temporary(d, WIDTH_32);
        struct op turn = {d->vector->spread_matrix};
        add_source(d, &turn, t->is_load ? in_memory : whole);
        add_result(d, &turn, t->is_load ? whole : in_memory);
        if (t->is_load)
            emit_piece(d, t, index, in_memory);
        emit(d, turn);
        if (!t->is_load)
            emit_piece(d, t, index, in_memory);
        return;
    }
    if (t->pieces == 1) {
        emit_piece(d, t, index, whole);
        return;
    }
    struct op packing = {t->is_load ? exec_pack : exec_unpack, .element_size = t->access.size};
    value_id parts[4];
    (t->is_load ? add_result : add_source)(d, &packing, whole);
    for (unsigned i = 0; i < t->pieces; i++)
        (t->is_load ? add_source : add_result)(d, &packing,
                                               parts[i] = value_temporary(d, WIDTH_32));
    if (!t->is_load)
        emit(d, packing);
    for (unsigned i = 0; i < t->pieces; i++)
        emit_piece(d, t, index * t->pieces + i, parts[i]);
    if (t->is_load)
        emit(d, packing);
}

static void decode_transfer(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct fragment *f = ARENA_NEW(&d->program->arena, struct fragment);
    struct transfer t = {f, insn->opcode != OP_WMMA_STORE};
    struct value_list registers = {0};
    if (matrix_plan_transfer(insn, f))
        list_operand(d, &registers, !t.is_load,
                     matrix_registers_named(insn, f, insn->opcode <= OP_WMMA_LOAD_B),
                     register_type(f));
    else
        refuse(d, UNSUPPORTED_FORM);
    if (d->problem)
        return;
    unsigned held = f->elements / f->registers;
    bool is_contiguous = held > 1 && !cell_in_memory(insn, f, f->element_cells[1]).line;
    // A register of halves is an 8x8 tile, which can cross memory's lines as words and be turned.
    t.is_transposed = held == 2 && !is_contiguous;
    for (unsigned lane = 0; t.is_transposed && lane < WARP_SIZE; lane++)
        f->lane_cells[lane] = (uint16_t)(f->lane_cells[lane] % f->columns * f->columns +
                                         f->lane_cells[lane] / f->columns);
    t.run = is_contiguous || t.is_transposed ? held : 1;
    t.pieces = held / t.run;
    t.access =
        memory_op(d, &insn->operands[t.is_load], insn->space, t.run * ptx_bits(f->type) / 8, 1);
    t.access.run = t.is_load ? d->vector->load : d->vector->store;
    t.access.flags &= ~OP_SIGN_EXTENDS;
    emit_addresses(d, &t);
    for (unsigned i = 0; i < f->registers; i++)
        emit_register(d, &t, i, registers.items[i]);
    for (size_t i = f->registers; i < registers.count; i++)
        emit_step(d, OP_MOV, PTX_B32, ROLE_COPY, registers.items[i],
                  (value_id[3]){registers.items[i - f->registers]});
}

static void decode_row_store(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct value_list matrices = {0}, words = {0};
    struct op store = memory_op(d, insn->operands, insn->space, 4, TILE_ROW_WORDS);
    store.run = exec_move_matrix_rows;
    store.inner = d->vector->store;
    list_operand(d, &matrices, 1, count_lanes(matrix_row_lanes(insn)) / 8, PTX_B32);
    while (words.count < TILE_ROW_WORDS)
        add_source(d, &store, words.items[words.count++] = value_temporary(d, WIDTH_32));
    emit_wide(d, (struct op){d->vector->spread_matrix}, &words, &matrices);
    emit(d, store);
}

static void decode_spread(struct decoder *d) {
    const struct ptx_insn *insn = d->insn;
    struct value_list results = {0}, words = {0};
    if (insn->shape[0] != 8 || insn->shape[1] != 8 || insn->types[0] != PTX_B16)
        refuse(d, UNSUPPORTED_FORM);
    if (insn->opcode == OP_STMATRIX) {
        decode_row_store(d);
        return;
    }
    if (insn->opcode == OP_MOVMATRIX) {
        list_operand(d, &words, 1, 1, PTX_B32);
    } else {
        struct op load = memory_op(d, &insn->operands[1], insn->space, 4, TILE_ROW_WORDS);
        load.run = exec_move_matrix_rows;
        load.inner = d->vector->load;
        while (words.count < TILE_ROW_WORDS)
            add_result(d, &load, words.items[words.count++] = value_temporary(d, WIDTH_32));
        emit(d, load);
    }
    list_operand(d, &results, 0, count_lanes(matrix_row_lanes(insn)) / 8, PTX_B32);
    emit_wide(d, (struct op){d->vector->spread_matrix}, &results, &words);
}

// An access is ordered with what the warp's lanes do before and after it, since they make it as
// one.
void decode_matrix(struct decoder *d) {
    emit_meeting(d);
    if (matrix_is_for_warpgroup(d->insn))
        decode_warpgroup(d);
    else if (matrix_is_product(d->insn))
        decode_product(d);
    else if (d->insn->opcode <= OP_WMMA_STORE)
        decode_transfer(d);
    else
        decode_spread(d);
    if (!matrix_is_in_registers(d->insn))
        emit_meeting(d);
}

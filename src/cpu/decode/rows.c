// Gives values their rows in the frame.
//
// Most values live within one straight run of operations, during which no other lanes of the warp
// execute. They share a few rows, which keeps frames in the cache, and are written without a blend.
#include "cpu/decode/decoder.h"

struct life {
    uint32_t run;    // in which it was first seen; 0 if never
    size_t last_use; // index of an operation
    bool outlives_run, is_read;
    bool has_row;
    uint32_t offset;
};

struct allocator {
    struct decoder *decoder;
    struct life *lives;
    VEC(uint32_t) spare[2]; // single and double rows
};

static void see(struct life *life, uint32_t run, size_t index, bool must_outlive) {
    life->outlives_run |= must_outlive || (life->run && life->run != run);
    life->run = life->run ? life->run : run;
    life->last_use = index;
}

static void measure_lives(struct allocator *a, const bool *run_starts) {
    const struct program *program = a->decoder->program;
    uint32_t run = 1;
    for (size_t index = 0; index < program->ops.count; index++) {
        const struct op *op = &program->ops.items[index];
        bool ends_run = op->flags & OP_ENDS_RUN;
        run += run_starts[index];
        for (unsigned i = 0; i < op->source_count; i++) {
            struct life *life = &a->lives[op->sources[i]];
            see(life, run, index, ends_run || !life->run);
            life->is_read = true;
        }
        for (unsigned i = 0; i < op->result_count; i++)
            see(&a->lives[op->results[i]], run, index, ends_run);
        run += ends_run;
    }
}

static uint32_t row_for(struct allocator *a, value_id id) {
    struct program *program = a->decoder->program;
    const struct value *value = &a->decoder->values.items[id];
    struct life *life = &a->lives[id];
    bool is_double = value->width == WIDTH_64;
    if (life->has_row)
        return life->offset;
    life->has_row = true;
    if (!life->outlives_run && a->spare[is_double].count)
        return life->offset = vec_pop(&a->spare[is_double]);
    life->offset = program->frame_bytes;
    uint32_t size = is_double ? 2 * ROW_BYTES : ROW_BYTES;
    program->frame_bytes += size;
    if (value->is_constant)
        vec_push(&program->constants,
                 (struct constant){life->offset, value->width, value->constant});
    else if (life->outlives_run && id < program->function->registers.count &&
             a->decoder->uses.steers[id])
        vec_push(&program->steering, (struct row_span){life->offset, size});
    return life->offset;
}

static void release_if_dead(struct allocator *a, value_id id, size_t index) {
    struct life *life = &a->lives[id];
    if (life->outlives_run || life->last_use != index || !life->has_row)
        return;
    life->has_row = false;
    vec_push(&a->spare[a->decoder->values.items[id].width == WIDTH_64], life->offset);
}

static void keep_registers(struct allocator *a) {
    struct program *program = a->decoder->program;
    size_t count = program->function->registers.count;
    program->registers = ARENA_ARRAY(&program->arena, struct register_row, count);
    for (value_id id = 0; id < count; id++) {
        a->lives[id].outlives_run = a->lives[id].is_read = true;
        program->registers[id] =
            (struct register_row){row_for(a, id), a->decoder->values.items[id].width};
    }
}

void assign_rows(struct decoder *d, const bool *run_starts) {
    struct allocator a = {d, NEW_ARRAY(struct life, d->values.count)};
    measure_lives(&a, run_starts);
    if (program_probes)
        keep_registers(&a);
    for (size_t index = 0; index < d->program->ops.count; index++) {
        struct op *op = &d->program->ops.items[index], named = *op;
        op->flags |= OP_CLOBBERS | OP_RESULT_UNUSED;
        for (unsigned i = 0; i < op->source_count; i++)
            op->sources[i] = row_for(&a, named.sources[i]);
        for (unsigned i = 0; i < op->result_count; i++) {
            op->results[i] = row_for(&a, named.results[i]);
            if (a.lives[named.results[i]].outlives_run)
                op->flags &= ~OP_CLOBBERS;
            if (a.lives[named.results[i]].is_read)
                op->flags &= ~OP_RESULT_UNUSED;
        }
        for (unsigned i = 0; i < op->source_count; i++)
            release_if_dead(&a, named.sources[i], index);
        for (unsigned i = 0; i < op->result_count; i++)
            release_if_dead(&a, named.results[i], index);
    }
    free(a.lives);
    vec_deinit(&a.spare[0]);
    vec_deinit(&a.spare[1]);
}

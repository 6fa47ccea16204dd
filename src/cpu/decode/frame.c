// Where a function's local variables and call parameters lie in its frame.
#include "cpu/decode/decoder.h"

enum { MAX_LOCAL_BYTES = 512 << 10 };

struct object *whole_variable(struct decoder *d, const struct ptx_variable *variable) {
    return map_get(&d->whole_variables, &variable->index, sizeof variable->index);
}

struct row_span variable_span(struct decoder *d, const struct ptx_variable *variable) {
    const struct object *whole = variable ? whole_variable(d, variable) : NULL;
    if (!whole) {
        refuse(d, "arguments and results must be .param variables");
        return (struct row_span){0};
    }
    return (struct row_span){(uint32_t)whole->offset * WARP_SIZE,
                             (uint32_t)round_up(whole->size, 4) * WARP_SIZE};
}

size_t parameter_index(const struct ptx_variable *variable) {
    size_t index = 0;
    while (index + 1 < variable->owner->parameters.count &&
           variable->owner->parameters.items[index] != variable)
        index++;
    return index;
}

static uint64_t place_variables(struct decoder *d, enum ptx_space space, uint64_t end) {
    EACH(each, &d->function->variables) {
        const struct ptx_variable *variable = *each;
        if (variable->space != space || !depot_is_in_frame(variable))
            continue;
        struct object *whole = ARENA_NEW(&d->program->arena, struct object);
        *whole =
            (struct object){.accessible = variable->size,
                            .offset = end,
                            .size = variable->size,
                            .kind = space == SPACE_LOCAL ? OBJECT_FRAME : OBJECT_CALL_PARAMETER};
        *map_place(&d->whole_variables, &variable->index, sizeof variable->index) = whole;
        end += round_up(variable->size, 4);
    }
    return end;
}

static struct row_span *spans_of(struct decoder *d, struct ptx_variable *const *variables,
                                 size_t count) {
    struct row_span *spans = ARENA_ARRAY(&d->program->arena, struct row_span, count);
    for (size_t i = 0; i < count; i++)
        spans[i] = variable_span(d, variables[i]);
    return spans;
}

void lay_out_frame(struct decoder *d) {
    struct program *program = d->program;
    const struct ptx_function *function = d->function;
    uint64_t local_bytes = place_variables(d, SPACE_LOCAL, 0),
             end = place_variables(d, SPACE_PARAM, local_bytes);
    if (end > (uint64_t)2 * MAX_LOCAL_BYTES || local_bytes > MAX_LOCAL_BYTES) {
        refuse(d,
               "the function needs more than the 512 KiB of local memory that a thread can have");
        return;
    }
    program->local_bytes = (uint32_t)local_bytes;
    program->frame_bytes = (uint32_t)end * WARP_SIZE;
    EACH(piece, &d->depot.pieces) {
        struct object object = *whole_variable(d, piece->storage);
        object.base = depot_piece_misalignment(piece);
        object.offset += piece->offset;
        object.size = object.accessible = piece->size;
        object.name = piece->name;
        object.kind = object.kind == OBJECT_FRAME ? OBJECT_LOCAL : object.kind;
        vec_push(&program->locals, object);
    }
    if (!function->is_kernel)
        program->signature = (struct call){
            function,
            spans_of(d, function->parameters.items, function->parameters.count),
            spans_of(d, function->results.items, function->results.count),
            (uint32_t)function->parameters.count,
            (uint32_t)function->results.count,
        };
}

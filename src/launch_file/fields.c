#include "launch_file/fields.h"

#define EACH_CODED(item, coder, of)                                                     \
    (of)->items = (coder)->list(coder, (of)->items, &(of)->count, sizeof *(of)->items); \
    EACH(item, of)
#define CODE_NUMBERS(coder, ...)                       \
    do {                                               \
        uint64_t *numbers[] = {__VA_ARGS__};           \
        for (size_t n = 0; n < COUNT_OF(numbers); n++) \
            (coder)->number(coder, numbers[n]);        \
    } while (0)

static void code_string(struct field_coder *coder, const char **string) {
    struct saved_bytes bytes = {*string ?: "", *string ? strlen(*string) : 0};
    coder->bytes(coder, &bytes);
    *string = bytes.bytes;
}

static void code_stack(struct field_coder *coder, saved_stack *stack) {
    EACH_CODED(frame, coder, stack) {
        code_string(coder, &frame->module);
        code_string(coder, &frame->function);
        code_string(coder, &frame->file);
        CODE_NUMBERS(coder, &frame->module_stamp, &frame->address, &frame->line);
    }
}

static void code_objects(struct field_coder *coder, saved_objects *objects) {
    EACH_CODED(object, coder, objects) {
        CODE_NUMBERS(coder, &object->base, &object->size, &object->kind, &object->is_freed,
                     &object->is_read_only);
        code_string(coder, &object->name);
        code_stack(coder, &object->allocated);
        code_stack(coder, &object->freed);
        EACH_CODED(piece, coder, &object->pieces) {
            coder->number(coder, &piece->offset);
            coder->bytes(coder, &piece->data);
            coder->bytes(coder, &piece->unwritten);
        }
    }
}

static void code_module(struct field_coder *coder, struct saved_launch *launch) {
    EACH_CODED(unit, coder, &launch->units) {
        coder->bytes(coder, unit);
    }
    EACH_CODED(source, coder, &launch->sources) {
        code_string(coder, &source->path);
        coder->bytes(coder, &source->text);
    }
    EACH_CODED(address, coder, &launch->variables) {
        coder->number(coder, address);
    }
    EACH_CODED(function, coder, &launch->functions) {
        CODE_NUMBERS(coder, &function->address, &function->frame_bytes, &function->stack_bytes);
    }
}

void code_launch(struct field_coder *coder, struct saved_launch *launch) {
    code_string(coder, &launch->kernel);
    uint64_t *sizes[] = {launch->grid, launch->shape, launch->cluster};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        CODE_NUMBERS(coder, &sizes[i][0], &sizes[i][1], &sizes[i][2]);
    CODE_NUMBERS(coder, &launch->dynamic_shared_bytes, &launch->is_cooperative, &launch->serial,
                 &launch->multiprocessors, &launch->resident_limit, &launch->heap_limit,
                 &launch->stack_limit, &launch->registers);
    coder->bytes(coder, &launch->arguments);
    code_stack(coder, &launch->stack);
    code_string(coder, &launch->caveat);
    EACH_CODED(finding, coder, &launch->findings) {
        code_string(coder, &finding->kind);
    }
    code_module(coder, launch);
    code_objects(coder, &launch->objects);
    EACH_CODED(pool, coder, &launch->pools) {
        CODE_NUMBERS(coder, &pool->start, &pool->end, &pool->is_librarys);
    }
    code_objects(coder, &launch->regions);
}

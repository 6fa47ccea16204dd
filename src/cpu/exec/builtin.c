#include "cpu/exec/builtin.h"

#include "cpu/memory/access.h"

op_handler *(*builtin_find_more)(const char *name, const struct call *call);

uint64_t builtin_argument(const struct op *op, const struct warp *warp, unsigned index,
                          unsigned lane) {
    struct row_span span = op->call->arguments[index];
    uint64_t value = row_read(warp->rows + span.offset, WIDTH_32, lane);
    if (span.size > ROW_BYTES)
        value |= row_read(warp->rows + span.offset + ROW_BYTES, WIDTH_32, lane) << 32;
    return value;
}

void builtin_give_result(const struct op *op, struct warp *warp, unsigned lane, uint64_t value) {
    if (!op->call->result_count)
        return;
    struct row_span span = op->call->results[0];
    for (uint32_t row = 0; row < span.size; row += ROW_BYTES, value >>= 32)
        row_write(warp->rows + span.offset + row, WIDTH_32, lane, value);
}

static const struct op *exec_printf(const struct op *op, struct warp *warp) {
    struct text out = {0};
    EACH_BIT(lane, warp->mask) {
        int used = device_printf(warp, op, lane, builtin_argument(op, warp, 0, lane),
                                 builtin_argument(op, warp, 1, lane), &out);
        builtin_give_result(op, warp, lane, (uint64_t)used);
    }
    NOTIFY(warp->launch, on_output, warp->block, text_string(&out), out.length, false);
    text_deinit(&out);
    return op + 1;
}

// __assertfail(condition, file, line, function, character size)
static const struct op *exec_assert(const struct op *op, struct warp *warp) {
    const uint32_t *block = warp->block->index;
    EACH_BIT(lane, warp->mask) {
        struct text out = {0}, condition = {0};
        unsigned thread = warp->index * WARP_SIZE + lane;
        device_read_string(warp, op, lane, builtin_argument(op, warp, 0, lane), SIZE_MAX,
                           &condition);
        device_read_string(warp, op, lane, builtin_argument(op, warp, 1, lane), SIZE_MAX, &out);
        text_printf(&out, ":%u: ", (unsigned)builtin_argument(op, warp, 2, lane));
        device_read_string(warp, op, lane, builtin_argument(op, warp, 3, lane), SIZE_MAX, &out);
        text_printf(&out, ": block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                    block[0], block[1], block[2], warp->launch->thread_index[0][thread],
                    warp->launch->thread_index[1][thread], warp->launch->thread_index[2][thread],
                    text_string(&condition));
        NOTIFY(warp->launch, on_output, warp->block, out.bytes, out.length, true);
        warp_fault(
            warp, op,
            (struct fault){FAULT_ASSERT, .lanes = lane_bit(lane), .text = text_string(&condition)});
        text_deinit(&out);
        text_deinit(&condition);
    }
    launch_fail(warp->launch, LAUNCH_ASSERTED);
    return exec_exit(op, warp);
}

uint64_t builtin_allocate(struct warp *warp, const struct op *op, uint64_t size) {
    uint64_t limit = warp->launch->heap_limit;
    bool fits = size <= limit && memory_in_use(OBJECT_HEAP) <= limit - size;
    struct object *object = fits ? memory_allocate(OBJECT_HEAP, size) : NULL;
    if (!object)
        return 0;
    object->device = warp->launch->device;
    object->allocated =
        (struct provenance){warp->launch->host_stack, warp_site(warp, warp->frame, op)};
    NOTIFY(warp->launch, on_heap_allocate, object);
    return object->base;
}

bool builtin_free(struct warp *warp, const struct op *op, unsigned lane, uint64_t address) {
    struct provenance here = {warp->launch->host_stack, warp_site(warp, warp->frame, op)};
    struct place place = place_of(warp, address);
    bool is_block_start =
        place.object && place.object->kind == OBJECT_HEAP && place.base == address;
    if (is_block_start)
        NOTIFY(warp->launch, on_heap_free, place.object);
    if (!address || (is_block_start && memory_free(place.object, here)))
        return true;
    warp_fault(warp, op,
               (struct fault){FAULT_BAD_FREE, .lanes = lane_bit(lane), .address = address,
                              .object = place.object, .object_base = place.base});
    return false;
}

static const struct op *exec_malloc(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        builtin_give_result(op, warp, lane,
                            builtin_allocate(warp, op, builtin_argument(op, warp, 0, lane)));
    warp->block->wrote_global = true;
    return op + 1;
}

static const struct op *exec_free(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        builtin_free(warp, op, lane, builtin_argument(op, warp, 0, lane));
    // Storage is reclaimed between turns, so a warp that frees much must not keep its turn long.
    warp->budget -= warp->budget > 0 ? WARP_BUDGET / 32 : 0;
    warp->block->wrote_global = true;
    return op + 1;
}

op_handler *builtin_find(const char *name, const struct call *call) {
    static const struct {
        const char *name;
        uint32_t argument_count;
        op_handler *run;
    } builtins[] = {
        {"vprintf", 2, exec_printf}, {"__assertfail", 5, exec_assert},
        {"malloc", 1, exec_malloc},  {"__nv_aligned_device_malloc", 2, exec_malloc},
        {"free", 1, exec_free},
    };
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        if (!strcmp(builtins[i].name, name) && builtins[i].argument_count == call->argument_count)
            return builtins[i].run;
    return builtin_find_more ? builtin_find_more(name, call) : NULL;
}

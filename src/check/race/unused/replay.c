#include "check/race/unused/replay.h"

#include "base/monotonic.h"
#include "check/race/unused/undo.h"
#include "check/uninit/uninit.h"
#include "cpu/module.h"

// An object that has been given other storage, whose pages are filled as they are reached.
struct stand_in {
    struct object *object, original;
    bool *is_filled;
};

static struct {
    read_chooser *is_chosen;
    uint64_t blocks_left;
    double deadline;
    bool has_failed;
    VEC(struct stand_in *) stand_ins;
    struct map by_object;
} replay;

static void fail(struct warp *warp) {
    replay.has_failed = true;
    warp->budget = 0;
    launch_fail(warp->launch, LAUNCH_ABANDONED);
}

static const struct stand_in *stand_in_for(struct object *object) {
    struct stand_in **place =
        (struct stand_in **)map_place(&replay.by_object, &object, sizeof(void *));
    if (!*place) {
        *place = ARENA_NEW(&replay.by_object.keys, struct stand_in);
        **place = (struct stand_in){object, *object, sparse_alloc(object->size / PAGE_BYTES + 1)};
        vec_push(&replay.stand_ins, *place);
        object->data = sparse_alloc(object->size);
        object->definedness = NULL;
    }
    return *place;
}

static void restore(struct stand_in *stand_in) {
    struct object *object = stand_in->object;
    sparse_free(object->data, object->size);
    sparse_free(stand_in->is_filled, object->size / PAGE_BYTES + 1);
    definedness_drop(object);
    object->data = stand_in->original.data;
    object->definedness = stand_in->original.definedness;
}

static void before_access(const struct access *access) {
    struct object *object = access->object;
    if (!object_is_global(object) || object == access->warp->launch->workspace)
        return;
    const struct stand_in *stand_in = stand_in_for(object);
    ((struct access *)access)->data = object->data + access->start;
    EACH_BIT(lane, access->lanes) {
        uint64_t start = access->start + access->offsets[lane];
        for (uint64_t page = start / PAGE_BYTES; page * PAGE_BYTES < start + access->size; page++) {
            if (!stand_in->is_filled[page])
                memcpy(object->data + page * PAGE_BYTES,
                       undo_page(&stand_in->original, page * PAGE_BYTES),
                       MIN(PAGE_BYTES, object->size - page * PAGE_BYTES));
            stand_in->is_filled[page] = true;
        }
    }
    if ((access->effects & EFFECT_WRITE) && lanes_storing_taints(access))
        fail(access->warp);
}

static void after_access(const struct access *access) {
    const struct op *op = access->op;
    if (access->effects != EFFECT_READ || op->insn->opcode != OP_LD || access->frame)
        return;
    EACH_BIT(lane, access->lanes) {
        for (unsigned at = 0; at < access->size; at += MIN(op->element_size ?: 4, 4)) {
            if (!replay.is_chosen(access, lane, access->start + access->offsets[lane] + at))
                continue;
            if (!op->result_count)
                fail(access->warp);
            else
                set_row_taint(
                    access->warp, access->warp->frame, op->results[at / op->element_size], lane,
                    (struct taint){UINT64_MAX, cause_of_read(access, 0) | CAUSE_COMPUTED});
        }
    }
}

static void on_block_yield(struct block *block) {
    if (monotonic_seconds() > replay.deadline)
        fail(block->warps);
}

static void on_block_end(struct block *block) {
    if (!block->live_warps && replay.blocks_left && !--replay.blocks_left)
        launch_fail(block->launch, LAUNCH_ABANDONED);
    else if (replay.blocks_left)
        on_block_yield(block);
}

static void on_fault(const struct fault *fault) {
    replay.has_failed |= fault->kind >= FAULT_BAD_CALL && fault->kind != FAULT_FORMAT;
}

// What the heap and the device's runtime do cannot be done on a copy.
static bool calls_runtime(const struct ptx_function *function, struct map *seen) {
    void **place = map_place(seen, &function, sizeof(void *));
    if (*place)
        return false;
    *place = seen;
    EACH(insn, &function->insns) {
        const struct ptx_operand *callee = insn->opcode == OP_CALL ? &insn->operands[1] : NULL;
        if (callee && (callee->kind != OPERAND_SYMBOL || !callee->symbol->function ||
                       calls_runtime(callee->symbol->function, seen)))
            return true;
    }
    return !function->has_body && strcmp(function->name, "vprintf") != 0 &&
           strcmp(function->name, "__assertfail") != 0;
}

bool replay_finds_no_use(const struct launch *launch, uint64_t blocks, double seconds,
                         read_chooser *is_chosen) {
    static const struct observer storage = {.before_access = before_access,
                                            .on_block_yield = on_block_yield,
                                            .on_block_end = on_block_end,
                                            .on_fault = on_fault};
    static const struct observer chooser = {.after_access = after_access};
    struct map seen = {0};
    bool is_possible = !calls_runtime(launch->kernel->function, &seen);
    map_deinit(&seen);
    if (!is_possible)
        return false;

    struct launch again = {.observers = {&storage, &taint_observer, &chooser}};
    memcpy(&again, launch, offsetof(struct launch, observers));
    again.jobs = 1;
    again.may_park = false;
    replay = (__typeof__(replay)){is_chosen, blocks, monotonic_seconds() + seconds};
    unsigned enabled = checks.enabled;
    checks.enabled = 0; // so that nothing else is tainted
    taint_on_use = fail;
    launch_run(&again);
    taint_on_use = NULL;
    checks.enabled = enabled;

    EACH(stand_in, &replay.stand_ins)
        restore(*stand_in);
    vec_deinit(&replay.stand_ins);
    map_deinit(&replay.by_object);
    return !replay.has_failed && !replay.blocks_left;
}

#include "cpu/bulk/bulk.h"

#include "cpu/exec/async.h"
#include "cpu/exec/mbarrier.h"
#include "cpu/exec/warp.h"
#include "cpu/exec/wide.h"
#include "cpu/scalar/scalar.h"

static uint64_t in_rank(uint64_t address, uint64_t rank) {
    return (address & ~((uint64_t)UINT8_MAX << RANK_SHIFT)) | rank << RANK_SHIFT;
}

static uint8_t write_effects(const struct op *op) {
    return ptx_has(op->insn, MOD_RANGE(AND, DEC)) ? EFFECT_READ | EFFECT_WRITE : EFFECT_WRITE;
}

bool bulk_repeats(struct warp *warp, const struct op *op, unsigned lane) {
    uint32_t before = warp->mask & (lane_bit(lane) - 1);
    if (!before || ptx_has(op->insn, MOD(SIGNALS)) || write_effects(op) != EFFECT_WRITE)
        return false;
    for (const struct op *part = op; part < wide_end(op); part++)
        for (unsigned i = 0; i < part->source_count; i++)
            if (op_source(part, warp->rows, i, lane) !=
                op_source(part, warp->rows, i, first_lane(before)))
                return false;
    async_join_group(warp, QUEUE_BULK_READ, lane_bit(lane));
    return true;
}

void bulk_begin(struct bulk_copy *copy, struct warp *warp, const struct op *op, unsigned lane,
                uint64_t target) {
    copy->warp = warp;
    copy->op = op;
    copy->lane = lane;
    copy->type = op->insn->types[0];
    copy->flushes = false;
    copy->target_count = 0;
    copy->read = (struct row_access){
        {warp, op + PART_SOURCE, .lanes = lane_bit(lane), .effects = EFFECT_READ | EFFECT_STAGED}};
    copy->write = (struct row_access){{warp, op + PART_TARGET, .lanes = lane_bit(lane),
                                       .effects = write_effects(op) | EFFECT_STAGED}};
    if (!ptx_has(op->insn, MOD(SIGNALS))) {
        copy->read_ticket = async_join_group(warp, QUEUE_BULK_READ, lane_bit(lane));
        copy->targets[copy->target_count++] = (struct bulk_target){{0}, target, copy->read_ticket};
        copy->targets->ticket.queue = QUEUE_BULK_WRITE;
    } else if (!ptx_has(op->insn, MOD(MULTICAST))) {
        copy->read_ticket = async_signal_ticket(warp);
        copy->targets[copy->target_count++] = (struct bulk_target){{0}, target, copy->read_ticket};
    } else {
        copy->read_ticket = async_signal_ticket(warp);
        EACH_BIT(rank, (uint16_t)op_source(op, warp->rows, BULK_RANKS, lane))
            copy->targets[copy->target_count++] =
                (struct bulk_target){{0}, in_rank(target, rank), async_signal_ticket(warp)};
    }
}

void bulk_admit_targets(struct bulk_copy *copy, uint64_t size, uint64_t alignment) {
    const struct op *part = copy->op + PART_TARGET;
    uint64_t origin = origin_of_lane(part, copy->warp, copy->lane);
    for (struct bulk_target *t = copy->targets; t < copy->targets + copy->target_count; t++) {
        if (IN_WINDOW(origin, SHARED))
            origin = in_rank(origin, (uint32_t)t->address >> RANK_SHIFT);
        t->place = access_admit(copy->warp, part, copy->lane,
                                (struct extent){t->address, origin, size, alignment},
                                write_effects(copy->op));
    }
}

void bulk_end(struct bulk_copy *copy, uint32_t bytes) {
    struct warp *warp = copy->warp;
    const struct op *part = copy->op + PART_BARRIER;
    for (unsigned i = 0; ptx_has(part->insn, MOD(SIGNALS)) && i < copy->target_count; i++) {
        uint64_t barrier = generic_address(part, warp, copy->lane);
        if (ptx_has(part->insn, MOD(MULTICAST))) {
            barrier = in_rank(barrier, (uint32_t)copy->targets[i].address >> RANK_SHIFT);
            NOTIFY(warp->launch, on_phase,
                   &(struct phase_event){PHASE_SIGNAL, warp, part, barrier, ALL_LANES,
                                         copy->read_ticket});
        }
        warp->ticket = copy->targets[i].ticket;
        mbarrier_signal(warp, part, copy->lane, barrier, bytes);
    }
}

static uint8_t *bytes_of(const struct access *access) {
    return access->data + access->offsets[first_lane(access->lanes)];
}

// The row is in the second half of the scratch. The first has a write's bytes in memory's order.
static uint8_t *row_of(const struct warp *warp) {
    return (uint8_t *)warp->scratch + BULK_ROW_BYTES;
}

static void stage(const struct access *access) {
    const struct row_access *read = (const struct row_access *)access;
    for (unsigned at = 0; at < access->size; at += BULK_UNIT)
        memcpy(row_of(access->warp) + read->position + (at ^ read->twist), bytes_of(access) + at,
               MIN(access->size - at, BULK_UNIT));
}

static void store(const struct access *access) {
    memcpy(bytes_of(access), access->warp->scratch, access->size);
}

// Other workers may be adding to the same words.
static void reduce(const struct access *access) {
    const struct bulk_copy *copy =
        (const void *)((const char *)access - offsetof(struct bulk_copy, write));
    enum ptx_modifier operation = ptx_which(access->op->insn, MOD_RANGE(AND, DEC));
    unsigned size = ptx_bytes(copy->type);
    for (unsigned at = 0; at < access->size; at += size) {
        uint8_t *cell = bytes_of(access) + at;
        uint64_t *word = (uint64_t *)((uintptr_t)cell & -sizeof *word), given = 0, whole = *word,
                 next = 0;
        unsigned shift = (uintptr_t)cell % sizeof *word * 8;
        uint64_t mask = low_bits(8 * (uint64_t)size);
        memcpy(&given, access->warp->scratch + at, size);
        do {
            uint64_t value = atomic_updated(operation, copy->type, copy->flushes,
                                            whole >> shift & mask, given, 0);
            next = (whole & ~(mask << shift)) | (value & mask) << shift;
        } while (!__atomic_compare_exchange_n(word, &whole, next, false, __ATOMIC_RELAXED,
                                              __ATOMIC_RELAXED));
    }
    access->warp->block->wrote_global |= object_is_global(access->object);
}

static void aim(struct row_access *row, struct place place, struct row_part part) {
    access_aim(&row->access, place, part.address, (uint8_t)part.size);
    row->position = (uint8_t)part.position;
    row->twist = (uint8_t)part.twist;
}

void bulk_read(struct bulk_copy *copy, struct place place, struct row_part part) {
    aim(&copy->read, place, part);
    copy->warp->ticket = copy->read_ticket;
    access_perform(&copy->read.access, stage);
}

void bulk_write(struct bulk_copy *copy, const struct bulk_target *target, struct row_part part,
                bool is_read) {
    struct warp *warp = copy->warp;
    if (!target->place.object)
        return;
    for (unsigned at = 0; at < part.size; at += BULK_UNIT)
        memcpy(warp->scratch + at, row_of(warp) + part.position + (at ^ part.twist), BULK_UNIT);
    aim(&copy->write, target->place, part);
    copy->write.source = is_read ? &copy->read : NULL;
    warp->ticket = target->ticket;
    access_perform(&copy->write.access, copy->write.access.effects & EFFECT_READ ? reduce : store);
}

static void copy_range(struct bulk_copy *copy, uint32_t size, uint64_t alignment) {
    const struct op *part = copy->op + PART_SOURCE;
    struct warp *warp = copy->warp;
    uint64_t address = generic_address(part, warp, copy->lane);
    struct extent extent = {address, origin_of_lane(part, warp, copy->lane), size, alignment};
    struct place source = access_admit(warp, part, copy->lane, extent, EFFECT_READ);
    // Of a source that only ends too soon, what exists is copied.
    uint64_t readable = size;
    if (!source.object) {
        source = place_of(warp, address);
        bool is_inside = source.data && address - source.base < source.object->accessible;
        readable = is_inside ? MIN(size, source.object->size - (address - source.base)) : 0;
    }
    bulk_admit_targets(copy, size, alignment);
    for (uint32_t at = 0; at < size; at += BULK_ROW_BYTES) {
        unsigned length = MIN(size - at, BULK_ROW_BYTES);
        if (at + length > readable)
            memset(row_of(warp), 0, BULK_ROW_BYTES);
        if (at < readable)
            bulk_read(copy, source,
                      (struct row_part){address + at, (unsigned)MIN(length, readable - at)});
        for (struct bulk_target *t = copy->targets; t < copy->targets + copy->target_count; t++)
            bulk_write(copy, t, (struct row_part){t->address + at, length}, at < readable);
    }
}

const struct op *exec_bulk_copy(const struct op *op, struct warp *warp) {
    enum { LARGEST_COPY = 1 << 20 }; // more than fits in shared memory, and quick to skip
    EACH_BIT(lane, warp->mask) {
        if (bulk_repeats(warp, op, lane))
            continue;
        struct bulk_copy copy;
        uint32_t size = (uint32_t)op_source(op, warp->rows, BULK_SIZE, lane);
        bulk_begin(&copy, warp, op, lane, generic_address(op + PART_TARGET, warp, lane));
        if (size % BULK_UNIT)
            warp_fault(warp, op,
                       (struct fault){FAULT_MISALIGNED, .lanes = lane_bit(lane), .size = size,
                                      .effects = EFFECT_WRITE,
                                      .text = "a bulk copy's size is not a multiple of 16 bytes"});
        else if (size)
            copy_range(&copy, MIN(size, LARGEST_COPY), BULK_UNIT);
        bulk_end(&copy, size);
    }
    return wide_end(op);
}

// One lane does it for the warp.
const struct op *exec_map_copy(const struct op *op, struct warp *warp) {
    unsigned lane = first_lane(warp->mask);
    struct bulk_copy copy = {warp, op, lane, .target_count = 1};
    copy.targets->address = generic_address(op + PART_TARGET, warp, lane);
    copy.read.access = (struct access){warp, op + PART_SOURCE, .lanes = lane_bit(lane),
                                       .effects = EFFECT_READ | EFFECT_STAGED};
    copy.write.access = (struct access){warp, op + PART_TARGET, .lanes = lane_bit(lane),
                                        .effects = EFFECT_WRITE | EFFECT_STAGED};
    copy_range(&copy, TENSOR_MAP_BYTES, BULK_UNIT);
    return wide_end(op);
}

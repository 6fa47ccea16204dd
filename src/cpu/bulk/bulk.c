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
        EACH_BIT(rank, op->insn->opcode == OP_CANCEL_TRY
                           ? (uint16_t)low_bits(warp->launch->cluster_size)
                           : (uint16_t)op_source(op, warp->rows, BULK_RANKS, lane))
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

static void stage(const struct access *access) {
    const struct row_access *read = (const struct row_access *)access;
    for (unsigned at = 0; at < access->size; at += BULK_UNIT)
        memcpy(bulk_row(access->warp) + read->position + (at ^ read->twist), bytes_of(access) + at,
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
        memcpy(warp->scratch + at, bulk_row(warp) + part.position + (at ^ part.twist), BULK_UNIT);
    aim(&copy->write, target->place, part);
    copy->write.source = is_read ? &copy->read : NULL;
    warp->ticket = target->ticket;
    access_perform(&copy->write.access, copy->write.access.effects & EFFECT_READ ? reduce : store);
}

// Reads the bytes from `first` to `end`, and writes zeros for the rest.
static void copy_range(struct bulk_copy *copy, uint32_t size, uint32_t first, uint32_t end) {
    const struct op *part = copy->op + PART_SOURCE;
    struct warp *warp = copy->warp;
    uint64_t address = generic_address(part, warp, copy->lane);
    struct extent extent = {address + first, origin_of_lane(part, warp, copy->lane), end - first,
                            address % BULK_UNIT ? BULK_UNIT : 1};
    struct place source = access_admit(warp, part, copy->lane, extent, EFFECT_READ);
    // Of a source that only ends too soon, what exists is copied.
    if (!source.object) {
        source = place_of(warp, extent.address);
        bool is_inside = source.data && extent.address - source.base < source.object->accessible;
        end = is_inside ? (uint32_t)MIN(end, source.base + source.object->size - address) : 0;
    }
    bulk_admit_targets(copy, size, BULK_UNIT);
    for (uint32_t at = 0; at < size; at += BULK_ROW_BYTES) {
        unsigned length = MIN(size - at, BULK_ROW_BYTES);
        uint32_t from = MAX(at, first), to = MIN(at + length, end);
        if (to - from != length)
            memset(bulk_row(warp), 0, BULK_ROW_BYTES);
        if (from < to)
            bulk_read(copy, source, (struct row_part){address + from, to - from, from - at});
        for (struct bulk_target *t = copy->targets; t < copy->targets + copy->target_count; t++)
            bulk_write(copy, t, (struct row_part){t->address + at, length}, from < to);
    }
}

// Each run of the mask's bytes is a copy of its own.
static void copy_masked(struct bulk_copy *copy, uint32_t size, uint32_t mask) {
    const struct op *part = copy->op + PART_SOURCE;
    struct warp *warp = copy->warp;
    uint64_t address = generic_address(part, warp, copy->lane), target = copy->targets->address;
    struct extent extent = {address, origin_of_lane(part, warp, copy->lane), size, BULK_UNIT};
    struct place source = access_admit(warp, part, copy->lane, extent, EFFECT_READ);
    if (!source.object || !mask)
        return;
    unsigned skipped = first_lane(mask), spared = (unsigned)__builtin_clz(mask) - BULK_UNIT;
    copy->targets->address += target % BULK_UNIT ? 0 : skipped;
    bulk_admit_targets(copy, size - skipped - spared, target % BULK_UNIT ? BULK_UNIT : 1);
    for (uint32_t at = 0; at < size; at += BULK_UNIT) {
        for (uint32_t left = mask; left;) {
            unsigned start = first_lane(left), length = first_lane(~(left >> start));
            bulk_read(copy, source, (struct row_part){address + at + start, length});
            bulk_write(copy, copy->targets, (struct row_part){target + at + start, length}, true);
            left &= ~(uint32_t)low_bits(start + length);
        }
    }
}

static void copy_as_qualified(struct bulk_copy *copy, uint32_t size) {
    const struct op *op = copy->op;
    uint32_t given[2] = {0};
    for (unsigned i = BULK_OFFSETS; i < op->source_count; i++)
        given[i - BULK_OFFSETS] = (uint32_t)op_source(op, copy->warp->rows, i, copy->lane);
    if (op->insn->qualifiers[0] == QUALIFIER_MASKED)
        copy_masked(copy, size, (uint16_t)given[0]);
    else
        copy_range(copy, size, given[0] % BULK_UNIT,
                   MAX(size - given[1] % BULK_UNIT, given[0] % BULK_UNIT));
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
            copy_as_qualified(&copy, MIN(size, LARGEST_COPY));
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
    copy_range(&copy, TENSOR_MAP_BYTES, 0, TENSOR_MAP_BYTES);
    return wide_end(op);
}

// Copies between a tensor's box and shared memory, and changes to tensor maps.
#include "cpu/bulk/bulk.h"
#include "cpu/exec/floats.h"
#include "cpu/exec/warp.h"
#include "cpu/exec/wide.h"

enum { BOX_ALIGNMENT = 128 };

struct tensor_copy {
    struct bulk_copy bulk;
    struct tensor_map map;
    bool is_load, has_faulted;
    const struct op *tensor_part;
    int64_t start[MAX_TENSOR_RANK], offsets[MAX_TENSOR_RANK];
    struct bulk_target tile; // that a store reads
    uint32_t row_bytes, row_count, pitch;
    uint64_t region_end; // of the object inside an allocation that the map starts at, if any
};

static void read_map(const struct access *access) {
    memcpy(access->warp->scratch, access->data + access->offsets[first_lane(access->lanes)],
           TENSOR_MAP_BYTES);
}

// Leaves the map in the warp's scratch.
static bool access_map(struct warp *warp, const struct op *op, unsigned lane, uint8_t effects,
                       access_transfer *transfer) {
    struct row_access row = {
        {warp, op, .lanes = lane_bit(lane), .effects = effects | EFFECT_STAGED}};
    struct extent extent = {generic_address(op, warp, lane), origin_of_lane(op, warp, lane),
                            TENSOR_MAP_BYTES, TENSOR_MAP_ALIGNMENT};
    struct place place = access_admit(warp, op, lane, extent, effects);
    if (!place.object)
        return false;
    access_aim(&row.access, place, extent.address, TENSOR_MAP_BYTES);
    access_perform(&row.access, transfer);
    return true;
}

static void replace_field(const struct access *access) {
    const struct op *op = access->op;
    struct warp *warp = access->warp;
    unsigned lane = first_lane(access->lanes);
    if (!tensor_map_replace(access->data + access->offsets[lane], op->insn->qualifiers[0],
                            (unsigned)op_source(op, warp->rows, SOURCE_VALUES, lane),
                            op_source(op, warp->rows, SOURCE_VALUES + 1, lane))) {
        warp_fault(warp, op,
                   (struct fault){FAULT_UNSUPPORTED,
                                  .text = "that value of the field came with Blackwell"});
        launch_fail(warp->launch, LAUNCH_UNSUPPORTED);
    }
}

const struct op *exec_map_replace(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask)
        access_map(warp, op, lane, EFFECT_WRITE, replace_field);
    return op + 1;
}

// The next part of a row that lies whole in shared memory, though perhaps in another order.
static struct row_part tile_part(const struct tensor_copy *c, uint64_t address, unsigned position,
                                 unsigned left) {
    unsigned span = c->map.swizzle;
    if (!span)
        return (struct row_part){address, left, position};
    unsigned twist = (unsigned)(address >> 7 << 4) & (span - 1);
    return address % span == 0 && left >= span
               ? (struct row_part){address, span, position, twist}
               : (struct row_part){address ^ twist, BULK_UNIT, position};
}

static uint8_t *staged_row(const struct tensor_copy *c) {
    return c->bulk.warp->scratch + BULK_ROW_BYTES;
}

static void round_to_tf32(uint8_t *bytes, unsigned size) {
    for (uint32_t *word = (uint32_t *)bytes; word < (uint32_t *)(bytes + size); word++)
        *word =
            (*word << 1 > 0xff000000 ? INT32_MAX : *word + 0xfff + (*word >> 13 & 1)) & ~0x1fffU;
}

// Only a copy's first fault is reported.
static struct place admit_elements(struct tensor_copy *c, struct row_part part) {
    struct warp *warp = c->bulk.warp;
    struct place place = place_of(warp, c->map.address);
    uint64_t offset = part.address - place.base;
    if (place.object && object_is_global(place.object) && offset < place.object->accessible &&
        part.size <= place.object->accessible - offset &&
        part.address + part.size <= c->region_end && (c->is_load || !is_read_only(place.object)))
        return place;
    if (c->has_faulted)
        return (struct place){0};
    place = access_admit(warp, c->tensor_part, c->bulk.lane,
                         (struct extent){part.address, c->map.address, part.size, 1},
                         c->is_load ? EFFECT_READ : EFFECT_WRITE);
    c->has_faulted = !place.object;
    return place;
}

// `inside` is the part of these bytes of the tile that the tensor has.
static void load_piece(struct tensor_copy *c, uint64_t tile_offset, unsigned size,
                       struct row_part inside) {
    struct place place = inside.size ? admit_elements(c, inside) : (struct place){0};
    for (unsigned at = 0; (!place.object || inside.size < size) && at < size;
         at += sizeof(uint16_t))
        *(uint16_t *)(staged_row(c) + at) = c->map.fills_with_nan ? OUT_OF_BOUNDS_NAN : 0;
    if (place.object)
        bulk_read(&c->bulk, place, inside);
    if (place.object && c->map.rounds_to_tf32)
        round_to_tf32(staged_row(c) + inside.position, inside.size);
    for (unsigned i = 0; i < c->bulk.target_count; i++) {
        const struct bulk_target *target = &c->bulk.targets[i];
        struct row_part part = {0};
        for (unsigned at = 0; at < size; at += part.size)
            bulk_write(&c->bulk, target,
                       part = tile_part(c, target->address + tile_offset + at, at, size - at),
                       place.object);
    }
}

static void store_piece(struct tensor_copy *c, uint64_t tile_offset, unsigned size,
                        struct row_part inside) {
    struct row_part part = {0};
    if (!inside.size || !c->tile.place.object ||
        !(c->bulk.targets->place = admit_elements(c, inside)).object)
        return;
    // Hardware stores 16 bytes at a time, even past the end of a row that is no multiple of that.
    const struct place *place = &c->bulk.targets->place;
    inside.size = (unsigned)MIN(round_up(inside.size, BULK_UNIT),
                                place->base + place->object->size - inside.address);
    for (unsigned at = 0; at < inside.position + inside.size; at += part.size) {
        part = tile_part(c, c->tile.address + tile_offset + at, at, size - at);
        unsigned from = MAX(at, inside.position),
                 to = MIN(at + part.size, inside.position + inside.size);
        if (from >= to)
            continue;
        bulk_read(&c->bulk, c->tile.place, part);
        bulk_write(&c->bulk, c->bulk.targets,
                   (struct row_part){inside.address + from - inside.position, to - from, from},
                   true);
    }
}

// `at` has the row's coordinates, with the first element's in the innermost dimension.
static void move_row(struct tensor_copy *c, uint64_t tile_offset, const int64_t *at) {
    const struct tensor_map *map = &c->map;
    uint64_t address = map->address;
    bool exists = true;
    for (unsigned i = 1; i < map->rank; i++) {
        exists &= (uint64_t)at[i] < map->sizes[i];
        address += (uint64_t)at[i] * map->strides[i];
    }
    int64_t unit = (int64_t)map->strides[0], step = map->interleave ? map->steps[0] : 1;
    unsigned most = step > 1 ? (unsigned)unit : BULK_ROW_BYTES;
    for (unsigned done = 0; done < c->row_bytes; done += most) {
        unsigned size = MIN(c->row_bytes - done, most);
        int64_t first = at[0] * unit + done * step;
        int64_t low = MAX(first, 0), high = MIN(first + size, (int64_t)map->sizes[0] * unit);
        struct row_part inside = {0};
        if (exists && low < high)
            inside = (struct row_part){address + (uint64_t)low, (unsigned)(high - low),
                                       (unsigned)(low - first)};
        (c->is_load ? load_piece : store_piece)(c, tile_offset + done, size, inside);
    }
}

static void advance_in_box(const struct tensor_copy *c, int64_t *at) {
    for (unsigned i = 1; i < c->map.rank; i++) {
        at[i] += c->map.steps[i];
        if (at[i] < c->start[i] + (int64_t)tensor_box_count(&c->map, i) * c->map.steps[i])
            return;
        at[i] = c->start[i];
    }
}

// A filter's base goes through the box between the corners, and then on to the next image.
static void advance_in_images(const struct tensor_copy *c, int64_t *at) {
    const struct tensor_map *map = &c->map;
    for (unsigned i = 1; i < map->rank; i++) {
        at[i] += map->steps[i];
        if (i + 1 == map->rank || at[i] - c->offsets[i] < (int64_t)map->sizes[i] + map->upper[i])
            return;
        at[i] = map->lower[i] + c->offsets[i];
    }
}

// What hardware would stop at as an illegal instruction.
static const char *flaw_of(const struct tensor_copy *c) {
    const struct tensor_map *map = &c->map;
    if (!map->type || map->rank != c->tensor_part->source_count ||
        map->is_im2col != ptx_has(c->bulk.op->insn, MOD(IM2COL) | MOD(NO_OFFSETS)))
        return "the tensor map is not one of this instruction's rank and mode";
    if (map->address % BULK_UNIT || c->row_bytes % BULK_UNIT)
        return "the tensor map's address, or the width of its box, is not a multiple of 16 bytes";
    return NULL;
}

// Hardware stops at this too, but here the copy can go ahead, which spares later findings.
static const char *flaw_of_start(const struct tensor_copy *c) {
    return c->start[0] * (int64_t)c->map.strides[0] % BULK_UNIT
               ? "the box's first coordinate does not fall on a multiple of 16 bytes"
               : NULL;
}

static void measure(struct tensor_copy *c) {
    const struct tensor_map *map = &c->map;
    c->row_bytes = tensor_box_count(map, 0) * (uint32_t)map->strides[0];
    c->pitch = map->interleave ? c->row_bytes : MAX(c->row_bytes, map->swizzle);
    c->row_count = map->is_im2col ? map->box[1] : 1;
    for (unsigned i = 1; !map->is_im2col && i < MIN(map->rank, MAX_TENSOR_RANK); i++)
        c->row_count = (uint32_t)MIN((uint64_t)c->row_count * tensor_box_count(map, i), UINT16_MAX);
}

static void move_box(struct tensor_copy *c) {
    struct bulk_copy *bulk = &c->bulk;
    uint64_t size = round_up((uint64_t)c->row_count * c->pitch, MAX(c->map.swizzle, 1));
    const struct op *tile = bulk->op + PART_SOURCE;
    if (c->is_load) {
        bulk_admit_targets(bulk, size, BOX_ALIGNMENT);
    } else {
        c->tile.address = generic_address(tile, bulk->warp, bulk->lane);
        c->tile.place = access_admit(bulk->warp, tile, bulk->lane,
                                     (struct extent){c->tile.address,
                                                     origin_of_lane(tile, bulk->warp, bulk->lane),
                                                     size, BOX_ALIGNMENT},
                                     EFFECT_READ);
    }
    const struct launch *launch = bulk->warp->launch;
    struct object region;
    c->region_end = launch->find_region && launch->find_region(c->map.address, &region)
                        ? region.base + region.size
                        : UINT64_MAX;
    int64_t at[MAX_TENSOR_RANK];
    for (unsigned i = 0; i < MAX_TENSOR_RANK; i++)
        at[i] = c->start[i] + c->offsets[i];
    for (uint64_t row = 0; row < c->row_count; row++) {
        move_row(c, row * c->pitch, at);
        (c->map.is_im2col ? advance_in_images : advance_in_box)(c, at);
    }
}

const struct op *exec_tensor_copy(const struct op *op, struct warp *warp) {
    EACH_BIT(lane, warp->mask) {
        if (bulk_repeats(warp, op, lane))
            continue;
        struct tensor_copy c = {.is_load = ptx_has(op->insn, MOD(SIGNALS))};
        c.tensor_part = op + (c.is_load ? PART_SOURCE : PART_TARGET);
        if (!access_map(warp, op + PART_MAP, lane, EFFECT_READ, read_map))
            return launch_fail(warp->launch, LAUNCH_TRAPPED), exec_exit(op, warp);
        c.map = tensor_map_decode(warp->scratch);
        for (unsigned i = 0; i < c.tensor_part->source_count; i++)
            c.start[i] = (int32_t)op_source(c.tensor_part, warp->rows, i, lane);
        for (unsigned i = BULK_OFFSETS; i < op->source_count; i++)
            c.offsets[1 + i - BULK_OFFSETS] = (uint16_t)op_source(op, warp->rows, i, lane);
        bulk_begin(&c.bulk, warp, op, lane,
                   c.is_load ? generic_address(op + PART_TARGET, warp, lane) : 0);
        c.bulk.type = c.map.type;
        c.bulk.flushes = c.map.flushes;
        measure(&c);
        const char *flaw = flaw_of(&c) ?: flaw_of_start(&c);
        if (flaw)
            warp_fault(warp, op,
                       (struct fault){FAULT_MISALIGNED, .lanes = lane_bit(lane),
                                      .address = c.map.address, .size = c.row_bytes,
                                      .effects = c.is_load ? EFFECT_READ : EFFECT_WRITE,
                                      .text = flaw});
        if (!flaw_of(&c))
            move_box(&c);
        bulk_end(&c.bulk, c.row_count * c.row_bytes);
    }
    return wide_end(op);
}

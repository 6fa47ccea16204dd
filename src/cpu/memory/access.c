#include "cpu/memory/access.h"

#include "cpu/memory/widened.h"

// Offsets are 32 bits wide, so a huge object is seen through a window that starts on such a step.
static const uint64_t WINDOW_STEP = UINT64_C(1) << 31;

struct place place_in_frames(const struct warp *warp, uint64_t address) {
    if (IN_WINDOW(address, PARAMETER)) {
        const struct kernel *kernel = warp->launch->kernel;
        if (SLOT_OF(address, PARAMETER) >= kernel->function->parameters.count)
            return (struct place){0};
        struct object *object = &kernel->parameters[SLOT_OF(address, PARAMETER)];
        return (struct place){object, object->base,
                              (uint8_t *)warp->launch->arguments + object->offset, NULL};
    }
    uint64_t slot = SLOT_OF(address, LOCAL);
    for (struct frame *frame = warp->frame; frame; frame = frame->caller) {
        if (slot - frame->first_slot < frame->program->locals.count) {
            struct object *object = &frame->program->locals.items[slot - frame->first_slot];
            return (struct place){object, SLOT_ADDRESS(slot, LOCAL) + object->base, NULL, frame};
        }
    }
    return (struct place){0};
}

static void describe_dead_local(const struct warp *warp, struct fault *fault) {
    uint64_t slot = SLOT_OF(fault->address, LOCAL);
    fault->kind = FAULT_RETURNED;
    for (unsigned i = 0; i < MIN(warp->returned_count, RETURNED_FRAMES_KEPT); i++) {
        const struct returned_frame *frame = &warp->returned[i];
        if (slot - frame->first_slot < frame->program->locals.count) {
            fault->function = frame->program->function;
            fault->object = &frame->program->locals.items[slot - frame->first_slot];
            fault->object_base = SLOT_ADDRESS(slot, LOCAL) + fault->object->base;
        }
    }
}

static bool holds(struct place place, uint64_t address, uint64_t size) {
    return place.object && size <= place.object->size &&
           address - place.base <= place.object->size - size;
}

// Returns whether the access is sound. If not, completes the fault, which has its address and size.
static bool judge(const struct warp *warp, struct place place, uint64_t origin,
                  enum ptx_space space, uint64_t alignment, struct fault *fault) {
    struct place source = origin && origin != place.base ? place_of(warp, origin) : place;
    if (source.base != place.base && holds(source, origin, 0)) {
        fault->landed_in = holds(place, fault->address, 1) ? place.object : NULL;
        place = source;
    }
    fault->object = place.object;
    fault->object_base = place.base;
    if (!place.object && IN_WINDOW(fault->address, LOCAL))
        describe_dead_local(warp, fault);
    else if (!place.object)
        fault->kind = FAULT_WILD;
    else if (place.object->is_freed)
        fault->kind = FAULT_FREED;
    else if (holds(place, fault->address, 1) && (fault->address & (alignment - 1)))
        fault->kind = FAULT_MISALIGNED;
    else if (!holds(place, fault->address, fault->size))
        fault->kind = FAULT_OUTSIDE;
    else if (!space_holds(space, place.object))
        fault->kind = FAULT_WRONG_SPACE;
    else if ((fault->effects & EFFECT_WRITE) && is_read_only(place.object))
        fault->kind = FAULT_READ_ONLY;
    else
        return true;
    return false;
}

// Adds a lane to the access. Returns false if it belongs in another.
static inline bool join(struct access *access, struct place place, uint64_t address,
                        unsigned lane) {
    assert(place.object);
    uint64_t offset = address - place.base, window = offset / WINDOW_STEP * WINDOW_STEP;
    uint64_t start = place.object->offset + window;
    if (access->lanes &&
        (access->object != place.object || access->frame != place.frame || access->start != start))
        return false;
    access->object = place.object;
    access->frame = place.frame;
    access->data = place.frame ? NULL : place.data + window;
    access->start = start;
    access->lanes |= lane_bit(lane);
    access->offsets[lane] = (uint32_t)(offset - window);
    return true;
}

static void report(const struct access *access, struct fault *fault) {
    const struct op *op = access->op;
    if (!fault->lanes || (access->effects & EFFECT_CONFIRMED))
        return;
    warp_fault(access->warp, op, *fault);
    for (unsigned i = 0; i < op->result_count; i++)
        EACH_BIT(lane, fault->lanes)
            op_set_result(op, access->warp->rows, i, lane, 0);
}

// Lanes that fault in the same way, one after another, are reported together.
static void add_fault(const struct access *access, struct fault *pending,
                      const struct fault *fault) {
    if (pending->lanes && pending->kind == fault->kind && pending->object == fault->object) {
        int64_t distance = (int64_t)(fault->address - pending->address);
        pending->lanes |= fault->lanes;
        pending->lowest = MIN(pending->lowest, distance);
        pending->highest = MAX(pending->highest, distance);
    } else {
        report(access, pending);
        *pending = *fault;
    }
}

// A shortcut past `judge`, for an access inside the live buffer that its pointer came from.
static inline bool is_plainly_sound(const struct op *op, const struct object *object, uint8_t size,
                                    uint64_t address, uint64_t origin) {
    return object && object->kind == OBJECT_DEVICE &&
           (op->space == SPACE_GLOBAL || op->space == SPACE_GENERIC) &&
           address - object->base < object->accessible &&
           size <= object->accessible - (address - object->base) && !(address & (op->size - 1U)) &&
           (!origin || origin - object->base < object->size);
}

// Lanes in different objects miss the cache one after another, unless all are asked for first.
// Returns whether all are plainly sound, with where they are.
static bool look_ahead(struct scattered_read *read, uint8_t size) {
    const struct op op = *read->op; // a copy stays in registers
    const struct warp *warp = read->warp;
    EACH_BIT(lane, read->lanes) {
        uint64_t address = generic_address(&op, warp, lane);
        struct object *object = read->objects[lane] = memory_find(address);
        if (!is_plainly_sound(&op, object, size, address, origin_of_lane(&op, warp, lane)) ||
            address - object->base >= WINDOW_STEP)
            return false;
        read->offsets[lane] = (uint32_t)(address - object->base);
        __builtin_prefetch(object->data + (address - object->base));
    }
    return true;
}

// Returns the lanes that are done.
static uint32_t read_scattered(struct scattered_read *read) {
    uint32_t words[WARP_SIZE], *result = (uint32_t *)(read->warp->rows + read->op->results[0]);
    const struct launch *launch = read->warp->launch;
    bool is_watched = launch->watches_memory;
    uint32_t *into = is_watched ? words : result;
    EACH_BIT(lane, read->lanes)
        memcpy(&into[lane], read->objects[lane]->data + read->offsets[lane], sizeof *words);
    if (!is_watched)
        return read->lanes;
    for (const struct observer *const *each = launch->observers; *each; each++)
        if ((*each)->on_scattered_read && read->lanes)
            read->lanes &= (*each)->on_scattered_read(read);
    EACH_BIT(lane, read->lanes)
        result[lane] = words[lane];
    return read->lanes;
}

static bool is_last_word_of_small_atomics(const struct warp *warp, const struct op *op,
                                          struct place place, struct fault fault) {
    uint64_t size = fault.size;
    fault.size = 1;
    return fault.kind == FAULT_OUTSIDE && fault.object == place.object && !place.frame &&
           judge(warp, place, 0, op->space, op->size, &fault) &&
           may_hold_small_atomic(warp, op, (unsigned)size);
}

void access_each_lane(struct warp *warp, const struct op *op, uint32_t lanes, uint8_t size,
                      uint8_t effects, access_transfer *transfer) {
    struct access request = {warp, op, .size = size, .effects = effects};
    struct scattered_read read;
    read.warp = warp;
    read.op = op;
    read.lanes = lanes;
    if (look_ahead(&read, size) && transfer == transfer_load && access_loads_one_word(&request) &&
        warp->launch->takes_scattered_reads && !op->ordering)
        lanes &= ~read_scattered(&read);
    struct fault pending = {0};
    EACH_BIT(lane, lanes) {
        uint64_t address = generic_address(op, warp, lane);
        uint64_t origin = origin_of_lane(op, warp, lane);
        struct place place = place_of(warp, address);
        if (!is_plainly_sound(op, place.object, size, address, origin)) {
            struct fault fault = {
                .lanes = lane_bit(lane), .address = address, .size = size, .effects = effects};
            if (!judge(warp, place, origin, op->space, op->size, &fault) &&
                !is_last_word_of_small_atomics(warp, op, place, fault)) {
                struct access three = {warp, op, .size = (uint8_t)(size / 4 * 3),
                                       .effects = effects};
                if (is_only_widened(warp, op, &fault) && join(&three, place, address, lane))
                    access_perform(&three, transfer);
                else
                    add_fault(&request, &pending, &fault);
                continue;
            }
        }
        if (!join(&request, place, address, lane)) {
            access_perform(&request, transfer);
            request.lanes = 0;
            join(&request, place, address, lane);
        }
    }
    if (request.lanes)
        access_perform(&request, transfer);
    report(&request, &pending);
}

// A run can be longer than any padding, and would then spoil the objects that follow.
static bool leaves_region(const struct launch *launch, struct extent extent,
                          struct object *region) {
    return launch->find_region && extent.origin && extent.address >= extent.origin &&
           launch->find_region(extent.origin, region) &&
           !holds((struct place){region, region->base}, extent.address, extent.size);
}

struct place access_admit(struct warp *warp, const struct op *op, unsigned lane,
                          struct extent extent, uint8_t effects) {
    struct fault fault = {.lanes = lane_bit(lane),
                          .address = extent.address,
                          .size = extent.size,
                          .alignment = (unsigned)extent.alignment,
                          .effects = effects};
    struct place place = place_of(warp, extent.address);
    struct object region;
    if (leaves_region(warp->launch, extent, &region)) {
        fault.kind = FAULT_OUTSIDE;
        fault.object = &region;
        fault.object_base = region.base;
    } else if (judge(warp, place, extent.origin, op->space, extent.alignment, &fault)) {
        if (!place.frame)
            return place;
        fault.kind = FAULT_WRONG_SPACE;
    }
    warp_fault(warp, op, fault);
    return (struct place){0};
}

static bool admit_lane(struct access *access, unsigned lane, uint64_t address, unsigned alignment) {
    struct fault fault = {.lanes = lane_bit(lane),
                          .address = address,
                          .size = access->size,
                          .effects = access->effects,
                          .alignment = alignment};
    struct place place = place_of(access->warp, address);
    if (judge(access->warp, place, 0, SPACE_GENERIC, alignment, &fault))
        return join(access, place, address, lane);
    warp_fault(access->warp, access->op, fault);
    return false;
}

bool access_read(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                 void *bytes, uint8_t size) {
    struct access access = {warp, op, .size = size, .effects = EFFECT_READ | EFFECT_CONSUMED};
    if (!admit_lane(&access, lane, address, 1)) {
        memset(bytes, 0, size);
        return false;
    }
    access_perform(&access, transfer_nothing);
    access_loaded_bytes(&access, lane, bytes);
    return true;
}

bool access_write(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                  const void *bytes, uint8_t size) {
    struct access access = {warp, op, .size = size, .effects = EFFECT_WRITE};
    if (!admit_lane(&access, lane, address, size))
        return false;
    memcpy(warp->scratch, bytes, size);
    access_perform(&access, transfer_store);
    return true;
}

void access_gather(struct access *request, const uint64_t addresses[WARP_SIZE],
                   uint8_t texels[WARP_SIZE][LARGEST_TEXEL]) {
    for (uint32_t left = request->lanes; left;) {
        unsigned lead = first_lane(left);
        request->lanes = 0;
        if (!admit_lane(request, lead, addresses[lead], request->size)) {
            memset(texels[lead], 0, LARGEST_TEXEL);
            left &= ~lane_bit(lead);
            continue;
        }
        uint64_t origin = addresses[lead] - request->offsets[lead];
        uint64_t room = request->object->size - (request->start - request->object->offset);
        uint64_t last = MIN(room, WINDOW_STEP) - request->size;
        EACH_BIT(lane, left) {
            request->offsets[lane] = (uint32_t)(addresses[lane] - origin);
            request->lanes |= (uint32_t)(addresses[lane] - origin <= last) << lane;
        }
        access_perform(request, transfer_nothing);
        EACH_BIT(lane, request->lanes)
            access_loaded_bytes(request, lane, texels[lane]);
        left &= ~request->lanes;
    }
}

const struct op *exec_confirm_load(const struct op *op, struct warp *warp) {
    uint32_t lanes = *(const uint32_t *)(warp->rows + op->sources[SOURCE_VALUES]) & warp->mask;
    if (lanes && warp->launch->watches_memory)
        access_each_lane(warp, op, lanes, op->size, EFFECT_READ | EFFECT_CONFIRMED,
                         transfer_nothing);
    return op + 1;
}

const struct op *exec_fence(const struct op *op, struct warp *warp) {
    if (warp->launch->is_parallel)
        atomic_thread_fence(memory_order_seq_cst);
    NOTIFY(warp->launch, on_fence, warp, op);
    return op + 1;
}

const struct op *exec_local_address(const struct op *op, struct warp *warp) {
    const struct frame *frame = warp->frame;
    uint64_t slot = frame->first_slot + (uint64_t)(op->local - frame->program->locals.items);
    uint64_t *result = (uint64_t *)(warp->rows + op->results[0]);
    uint64_t address = SLOT_ADDRESS(slot, LOCAL) + op->local->base + (uint64_t)op->offset;
    EACH_LANE(lane)
        result[lane] = warp->mask >> lane & 1 ? address : result[lane];
    return op + 1;
}

const struct op *exec_widen_local_address(const struct op *op, struct warp *warp) {
    uint64_t near = SLOT_ADDRESS(warp->frame->first_slot, LOCAL);
    EACH_BIT(lane, warp->mask)
        op_set_result(op, warp->rows, 0, lane,
                      near + (uint64_t)(int32_t)(op_source(op, warp->rows, 0, lane) - near));
    return op + 1;
}

#include "debug/view.h"

#include "cpu/memory/access.h"

#include <sys/mman.h>

enum direction { TO_GDB, FROM_GDB };

static struct frame *innermost; // of the view that is open

static struct window {
    uint64_t address;
    unsigned bits;
    uint8_t *alias;
} windows[] = {{VIEW_WINDOW, VIEW_BITS},
               {LOCAL_WINDOW, LOCAL_BITS},
               {SHARED_WINDOW, SHARED_BITS},
               {PARAMETER_WINDOW, PARAMETER_BITS}};

// Where Linux would put them, these terabytes cover the addresses that a real GPU gives out, and
// that a saved launch needs again.
static uint8_t *move_aside(uint8_t *alias, uint64_t size) {
    static uint64_t next = UINT64_C(0x580000000000);
    void *room =
        mmap((void *)next, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    next += size;
    if (room != MAP_FAILED)
        room = mremap(alias, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, room);
    return room == MAP_FAILED ? alias : room;
}

bool view_init(void) {
    for (struct window *window = windows; window < windows + COUNT_OF(windows); window++) {
        uint64_t size = UINT64_C(1) << window->bits;
        if (!(window->alias = memory_map_twice(window->address, size)))
            return false;
        window->alias = move_aside(window->alias, size);
    }
    return true;
}

void *view_alias(uint64_t address) {
    const struct window *window = windows;
    while ((address - window->address) >> window->bits)
        window++;
    return window->alias + (address - window->address);
}

void view_list_variables(const struct module_twin *twin) {
    uint64_t *table = view_alias(VARIABLE_TABLE(twin->twin.address));
    for (size_t i = 0; i < twin->module->ptx->variables.count; i++)
        table[i] = twin->module->variables[i].address;
}

// In the flat layout, where a shared variable is depends on the kernel and on the block's rank.
static void place_shared_variables(const struct block *block) {
    const struct module *module = block->launch->kernel->module;
    if (!block->launch->flat_shared)
        return;
    uint64_t *table = view_alias(VARIABLE_TABLE(loaded_twins_find(module)->twin.address));
    for (size_t i = 0; i < module->ptx->variables.count; i++)
        if (IN_WINDOW(module->variables[i].address, SHARED))
            table[i] =
                flat_address_of(block, (uint32_t)SLOT_OF(module->variables[i].address, SHARED));
}

static struct builtins builtins_of(struct thread thread) {
    const struct launch *launch = thread.warp->launch;
    struct builtins builtins = {.warp_size = WARP_SIZE};
    for (size_t axis = 0; axis < 3; axis++) {
        builtins.thread[axis] = launch->thread_index[axis][thread_number(thread)];
        builtins.block[axis] = thread.warp->block->index[axis];
        builtins.shape[axis] = launch->shape[axis];
        builtins.grid[axis] = launch->grid[axis];
    }
    return builtins;
}

static void copy_bytes(enum direction direction, uint64_t address, uint8_t *bytes, size_t size) {
    uint8_t *copy = view_alias(address);
    memcpy(direction == TO_GDB ? copy : bytes, direction == TO_GDB ? bytes : copy, size);
}

static void copy_launch_memory(enum direction direction, const struct warp *warp) {
    const struct launch *launch = warp->launch;
    size_t count = launch->flat_shared ? (size_t)launch->flat_count * launch->cluster_size
                                       : launch->kernel->module->shared_slots;
    for (size_t i = 0; i < count; i++) {
        struct place place = place_in_shared(warp, launch->flat_shared ? launch->flat_shared[i].base
                                                                       : SLOT_ADDRESS(i, SHARED));
        if (place.object)
            copy_bytes(direction, place.base, place.data, place.object->size);
    }
    for (size_t i = 0; i < launch->kernel->function->parameters.count; i++) {
        struct place place = place_in_frames(warp, SLOT_ADDRESS(i, PARAMETER));
        copy_bytes(direction, place.base, place.data, place.object->size);
    }
}

static void copy_locals(enum direction direction, struct frame *frame, unsigned lane) {
    EACH(local, &frame->program->locals) {
        uint64_t slot = frame->first_slot + (uint64_t)(local - frame->program->locals.items);
        uint8_t *copy = view_alias(SLOT_ADDRESS(slot, LOCAL) + local->base);
        for (uint64_t i = 0; i < local->size; i++) {
            uint8_t *byte = &frame->rows[local_byte(local->offset + i, lane)];
            *(direction == TO_GDB ? copy + i : byte) = direction == TO_GDB ? *byte : copy[i];
        }
    }
}

static size_t register_count(const struct program *program) {
    enum { ROOM = ((1 << RECORD_BITS) - sizeof(struct record)) / sizeof(uint64_t) };
    return program->registers ? MIN(program->function->registers.count, ROOM) : 0;
}

static uint64_t read_register(const struct frame *frame, size_t reg, unsigned lane) {
    struct register_row row = frame->program->registers[reg];
    return row_read(frame->rows + row.offset, row.width, lane);
}

// At a join the compiler holds a variable in several registers at once, and the DWARF names one.
static void set_variable(struct frame *frame, size_t changed, unsigned lane, uint64_t *copies) {
    const struct program *program = frame->program;
    const uint32_t *variables =
        loaded_twins_find(program->module)->variables_by_register[program->function->index];
    uint64_t old = read_register(frame, changed, lane);
    for (size_t reg = 0; reg < register_count(program); reg++) {
        bool is_twin = variables[changed] && variables[reg] == variables[changed];
        if (reg != changed && !(is_twin && read_register(frame, reg, lane) == old))
            continue;
        struct register_row row = program->registers[reg];
        row_write(frame->rows + row.offset, row.width, lane, copies[reg] = copies[changed]);
    }
}

static struct record *open_record(unsigned bank, uint32_t depth, const struct view_caller *caller) {
    struct record *record = view_alias(RECORD_ADDRESS(bank, depth));
    record->identity = caller->identity - 1 - depth;
    record->caller = caller->record;
    record->returns_to = caller->registers;
    return record;
}

uint64_t view_open(struct thread thread, unsigned bank, const struct view_caller *caller) {
    innermost = live_threads_position(thread).frame;
    assert(innermost);
    uint64_t top = RECORD_ADDRESS(bank, innermost->depth);
    *(struct builtins *)view_alias(BUILTINS_ADDRESS) = builtins_of(thread);
    place_shared_variables(thread.warp->block);
    copy_launch_memory(TO_GDB, thread.warp);
    for (struct frame *frame = innermost; frame; frame = frame->caller) {
        struct record *record = open_record(bank, frame->depth, caller);
        record->locals = SLOT_ADDRESS(frame->first_slot, LOCAL);
        if (frame->caller) {
            const struct frame *called = frame_as_called(frame);
            const struct program *program = called->caller->program;
            record->caller = RECORD_ADDRESS(bank, called->caller->depth);
            record->returns_to.rip =
                instruction_address(outline_of(program), instruction_index(program, called->call)) +
                STUB_RETURNED;
        }
        for (size_t reg = 0; reg < register_count(frame->program); reg++)
            record->registers[reg] = read_register(frame, reg, thread.lane);
        copy_locals(TO_GDB, frame, thread.lane);
    }
    return top;
}

uint64_t view_open_host(unsigned bank, const struct view_caller *caller) {
    open_record(bank, 0, caller);
    return RECORD_ADDRESS(bank, 0);
}

void view_close(struct thread thread, unsigned bank) {
    copy_launch_memory(FROM_GDB, thread.warp);
    for (struct frame *frame = innermost; frame; frame = frame->caller) {
        struct record *record = view_alias(RECORD_ADDRESS(bank, frame->depth));
        for (size_t reg = 0; reg < register_count(frame->program); reg++)
            if (record->registers[reg] != read_register(frame, reg, thread.lane))
                set_variable(frame, reg, thread.lane, record->registers);
        copy_locals(FROM_GDB, frame, thread.lane);
    }
}

static bool peek_record(struct thread thread, uint64_t offset, uint64_t *value) {
    const struct frame *frame = thread.warp->frame;
    uint64_t reg = (offset - offsetof(struct record, registers)) / sizeof(uint64_t);
    if (offset == offsetof(struct record, locals))
        *value = SLOT_ADDRESS(frame->first_slot, LOCAL);
    else if (offset % sizeof(uint64_t) == 0 && reg < register_count(frame->program))
        *value = read_register(frame, reg, thread.lane);
    else
        return false;
    return true;
}

static bool peek_object(struct thread thread, uint64_t address, size_t size, uint8_t *bytes) {
    struct place place = place_of(thread.warp, address);
    uint64_t offset = address - place.base;
    if (!place.object || offset >= place.object->accessible ||
        size > place.object->accessible - offset)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] =
            place.frame
                ? place.frame->rows[local_byte(place.object->offset + offset + i, thread.lane)]
                : place.data[offset + i];
    return true;
}

bool view_peek(struct thread thread, uint64_t address, size_t size, uint64_t *value) {
    uint64_t whole = 0;
    if (address - BUILTINS_ADDRESS <= sizeof(struct builtins) - size) {
        struct builtins builtins = builtins_of(thread);
        memcpy(&whole, (uint8_t *)&builtins + (address - BUILTINS_ADDRESS), size);
    } else if (address - VARIABLE_TABLE(TWIN_WINDOW) <=
               TWIN_WINDOW - VARIABLE_TABLE(TWIN_WINDOW) - size) {
        place_shared_variables(thread.warp->block);
        memcpy(&whole, view_alias(address), size);
    } else if (!((address - RECORD_ADDRESS(0, 0)) >> RECORD_BITS
                     ? peek_object(thread, address, size, (uint8_t *)&whole)
                     : peek_record(thread, address - RECORD_ADDRESS(0, 0), &whole))) {
        return false;
    }
    *value = 0;
    memcpy(value, &whole, size);
    return true;
}

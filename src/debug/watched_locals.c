#include "debug/watched_locals.h"

#include "debug/history/history.h"
#include "debug/stop_requests.h"
#include "debug/twin/location.h"
#include "debug/view.h"

#include <dwarf.h>

// Where the variables of one name are kept in one function.
struct homes {
    register_range_list registers;
    VEC(const struct object *) locals;
};

// watchpoints.py has the same.
static uint64_t hash_of_name(const char *name) {
    uint64_t hash = 0;
    for (; name && *name; name++)
        hash = hash * 31 + (uint8_t)*name;
    return hash;
}

static const struct homes *homes_of(const struct program *program, uint64_t name) {
    static struct map known;
    uint64_t key[] = {program->id, name};
    struct homes **place = (struct homes **)map_place(&known, key, sizeof key);
    if (*place)
        return *place;
    struct homes *homes = *place = NEW(struct homes);
    const struct outline *outline = outline_of(program);
    for (const struct dwarf_entry *entry = outline->subprogram; entry;
         entry = dwarf_next(entry, outline->subprogram))
        if (hash_of_name(dwarf_string(entry, DW_AT_name)) == name)
            registers_of_variable(&loaded_twins_find(program->module)->twin, outline, entry,
                                  &homes->registers);
    EACH(local, &program->locals)
        if (hash_of_name(local->name) == name)
            vec_push(&homes->locals, local);
    return homes;
}

static uint64_t hash_local(uint64_t hash, const struct frame *frame, uint64_t offset, uint64_t size,
                           unsigned lane) {
    for (uint64_t at = offset; at < offset + size; at++)
        hash = hash * 257 + frame->rows[local_byte(at, lane)];
    return hash;
}

static uint64_t hash_variables(uint64_t hash, const struct frame *frame, size_t index,
                               uint64_t name, unsigned lane) {
    const struct homes *homes = homes_of(frame->program, name);
    EACH(range, &homes->registers) {
        struct register_row row = frame->program->registers[range->reg];
        if (index >= range->first && index < range->end)
            hash =
                hash * 0x9e3779b97f4a7c15 + row_read(frame->rows + row.offset, row.width, lane) + 1;
    }
    EACH(local, &homes->locals)
        hash = hash_local(hash, frame, (*local)->offset, (*local)->size, lane);
    return hash;
}

uint64_t watched_locals_fingerprint(struct thread thread) {
    uint64_t hash = 0;
    EACH(watched, &stop_requests.locals) {
        const struct frame *frame = live_threads.frame;
        size_t index = live_threads.index;
        for (; frame->depth > watched->depth; frame = frame->caller)
            index = instruction_index(frame->caller->program, frame->call);
        if (frame->depth < watched->depth || index < outline_of(frame->program)->prologue_end)
            continue;
        hash = watched->name
                   ? hash_variables(hash * 31 + 1, frame, index, watched->name, thread.lane)
                   : hash + history.time;
        uint64_t byte = 0;
        for (uint64_t i = 0; i < watched->size && view_peek(thread, watched->address + i, 1, &byte);
             i++)
            hash = hash * 257 + byte;
    }
    return hash;
}

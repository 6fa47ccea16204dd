#include "ptx/inlining.h"

#include "base/map.h"

// An inlined call, for which there may be many locations. The key has no padding.
struct instance {
    struct instance_key {
        uint64_t file, line, column;
        const struct instance *caller;
    } key;
    const struct ptx_location *location;
    const struct instance *previous; // at the same place, under another caller
    size_t settled_below, first_use; // instruction indices
};

struct survey {
    struct ptx_function *function;
    struct arena arena;
    struct map by_location, by_key, by_place;
    struct map with_code; // locations of instructions, which unrolling repeats without a new call
};

static struct instance *known_instance(const struct survey *s, const struct ptx_location *call) {
    return map_get(&s->by_location, &call, sizeof(void *));
}

static void hand_back(struct survey *s, struct instance *from, size_t last) {
    for (; from->settled_below <= last; from->settled_below++)
        for (struct ptx_location *location =
                 (struct ptx_location *)s->function->insns.items[from->settled_below].location;
             location && location->caller; location = (struct ptx_location *)location->caller)
            if (known_instance(s, location->caller) == from) {
                location->caller = from->previous->location;
                break;
            }
}

static struct instance *visit_call(struct survey *s, const struct ptx_location *call,
                                   struct instance *caller, size_t index) {
    struct instance_key key = {call->file, call->line, call->column, caller}, other = key;
    struct instance *instance = map_get(&s->by_key, &key, sizeof key);
    if (!instance) {
        void **latest = map_place(&s->by_place, &key, offsetof(struct instance_key, caller));
        struct instance created = {key, call, *latest, index, index};
        *latest = instance = arena_copy(&s->arena, &created, sizeof created);
        *map_place(&s->by_key, &key, sizeof key) = instance;
    } else if (caller && (other.caller = caller->previous) &&
               !map_get(&s->by_key, &other, sizeof other) &&
               !map_get(&s->with_code, &call, sizeof(void *))) {
        hand_back(s, caller, instance->first_use);
    }
    *map_place(&s->by_location, &call, sizeof(void *)) = instance;
    return instance;
}

// A .loc is repeated only when something about it has changed. If a new call has had no other line
// yet, and it broke into the one before, that one is going on.
static void resume_interrupted_call(const struct survey *s, size_t index) {
    const struct ptx_insn *insns = s->function->insns.items;
    struct ptx_location *now = (struct ptx_location *)insns[index].location;
    const struct ptx_location *last = insns[index - 1].location;
    const struct instance *call = known_instance(s, now->caller);
    if (!call || !call->previous || !call->first_use || !last || last->caller != now->caller ||
        last->line != now->line || last->column != now->column ||
        insns[call->first_use].location != last)
        return;
    const struct ptx_location *before = insns[call->first_use - 1].location;
    if (before && known_instance(s, before->caller) == call->previous)
        now->caller = call->previous->location;
}

void untangle_inlined_calls(struct ptx_function *function) {
    struct survey s = {function};
    VEC(const struct ptx_location *) unseen = {0};
    for (size_t i = 0; i < function->insns.count; i++) {
        const struct ptx_location *call = function->insns.items[i].location;
        if (!call || (i && call == function->insns.items[i - 1].location))
            continue;
        if (i)
            resume_interrupted_call(&s, i);
        struct instance *caller = NULL;
        if (call->caller)
            *map_place(&s.with_code, &call, sizeof(void *)) = function;
        while ((call = call->caller) && !(caller = known_instance(&s, call)))
            vec_push(&unseen, call);
        while (unseen.count)
            caller = visit_call(&s, vec_pop(&unseen), caller, i);
    }
    vec_deinit(&unseen);
    map_deinit(&s.by_location);
    map_deinit(&s.by_key);
    map_deinit(&s.by_place);
    map_deinit(&s.with_code);
    arena_deinit(&s.arena);
}

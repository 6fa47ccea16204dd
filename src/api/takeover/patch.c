#include "api/takeover/patch.h"

#include "base/vec.h"
#include "image/host_file.h"
#include "loader/stubs.h"
#include "loader/symbols.h"

#include <sys/mman.h>

// The runtime's functions start on such boundaries, so even the shortest has room for a jump.
enum { FUNCTION_ALIGNMENT = 16 };

struct patch {
    const char *name;
    uintptr_t address;
    bool has_room;
    const void *target; // NULL leaves the function alone
};

struct patches {
    VEC(struct patch) list;
    struct arena arena;
    const struct link_map *object;
};

// A name with a dot is that of a piece that the compiler split off a function.
static void note_function(const char *name, uint64_t address, uint64_t size, void *context) {
    struct patches *patches = context;
    if (!starts_with(name + strspn(name, "_"), "cuda") || strchr(name, '.'))
        return;
    struct patch patch = {arena_strdup(&patches->arena, name), patches->object->l_addr + address,
                          size >= sizeof(struct jump) || address % FUNCTION_ALIGNMENT == 0};
    vec_push(&patches->list, patch);
}

static struct patches patches_find(const struct link_map *object) {
    struct patches patches = {.object = object};
    visit_functions(object_path(object), SHT_SYMTAB, note_function, &patches);
    return patches;
}

static void patches_deinit(struct patches *patches) {
    vec_deinit(&patches->list);
    arena_deinit(&patches->arena);
}

static bool has_function(const struct patches *patches, const char *name) {
    EACH(patch, &patches->list)
        if (!strcmp(patch->name, name))
            return true;
    return false;
}

static void choose_targets(struct patches *patches, const struct map *core, const char *prefix) {
    EACH(patch, &patches->list)
        patch->target =
            map_get_string(core, arena_printf(&patches->arena, "%s%s", prefix, patch->name));
}

struct span {
    uintptr_t low, high;
};

static struct span span_of_targets(const struct patches *patches) {
    struct span span = {UINTPTR_MAX, 0};
    EACH(patch, &patches->list) {
        if (patch->target)
            span = (struct span){MIN(span.low, patch->address),
                                 MAX(span.high, patch->address + sizeof(struct jump))};
    }
    return span;
}

// The program's own functions may have such names too, but the runtime is one object file.
static bool is_inside_runtime(const struct patch *patch, struct span known) {
    return patch->name[0] != '_' && patch->address > known.low && patch->address < known.high;
}

// Leads functions that have no target yet to `refuse`.
static void add_refusals(struct patches *patches, const void *refuse) {
    struct span span = span_of_targets(patches);
    EACH(patch, &patches->list)
        if (refuse && !patch->target && patch->has_room && is_inside_runtime(patch, span))
            patch->target = stub_create(FIRST_ARGUMENT, xstrdup(patch->name), refuse);
}

static void apply(const struct patches *patches) {
    EACH(patch, &patches->list)
        if (patch->target && !patch->has_room)
            return;
    struct span span = span_of_targets(patches);
    span.low -= span.low % PAGE_BYTES;
    if (!span.high || mprotect((void *)span.low, span.high - span.low, PROT_READ | PROT_WRITE))
        return;
    EACH(patch, &patches->list)
        if (patch->target)
            *(struct jump *)patch->address = jump_to(patch->target);
    mprotect((void *)span.low, span.high - span.low, PROT_READ | PROT_EXEC);
}

void patch_static_runtime(const struct link_map *object, const struct map *core) {
    struct patches patches = patches_find(object);
    bool is_13 = has_function(&patches, CUDA_13_MARKER);
    if (has_function(&patches, RUNTIME_MARKER) &&
        (is_13 || has_function(&patches, CUDA_12_MARKER))) {
        choose_targets(&patches, core, is_13 ? "" : "warpcheck_cuda12_");
        add_refusals(&patches, map_get_string(core, REFUSE_CUDA_CALL));
        apply(&patches);
    }
    patches_deinit(&patches);
}

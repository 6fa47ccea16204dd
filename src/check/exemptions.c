#include "check/exemptions.h"

#include <unistd.h>

#include "base/map.h"
#include "base/spinlock.h"
#include "cpu/module.h"
#include "finding/link.h"
#include "ptx/analysis/dependence.h"
#include "ptx/analysis/ignored.h"

enum { IS_KNOWN = 1 << 16 };

// Worked out only once a load is in a race, as few ever are.
static unsigned ignored_by(const struct site *site) {
    static struct spinlock lock;
    static struct map known; // by operation
    spinlock_take(&lock);
    void **place = map_place(&known, &site->op, sizeof(void *));
    if (!*place)
        *place = (void *)(uintptr_t)(IS_KNOWN | ignored_elements(&site->program->module->source,
                                                                 site->program->function,
                                                                 site->op->insn));
    unsigned ignored = (unsigned)(uintptr_t)*place;
    spinlock_release(&lock);
    return ignored;
}

bool is_idle_read(const struct site *site, uint64_t address) {
    const struct ptx_insn *insn = site ? site->op->insn : NULL;
    return insn && insn->opcode == OP_LD && site->op->size &&
           (ignored_by(site) >> address % site->op->size / ptx_bytes(insn->types[0]) & 1);
}

// With -G, libcu++'s first guess is loaded some calls away from its swap.
static bool is_part_of_swap(const struct site *site) {
    if (is_swap(site->op) || (site->op->flags & OP_POLLS && site->op->insn->opcode == OP_LD))
        return true;
    for (; site; site = site->caller)
        if (strstr(site->program->function->name, "__cuda_atomic_fetch_update") ||
            strstr(site->program->function->name, "__cuda_atomic_compare_exchange"))
            return true;
    return false;
}

bool is_swap_and_neighbour(const struct site *a, const struct site *b) {
    return a && b && MIN(a->op->size, b->op->size) < 4 && MAX(a->op->size, b->op->size) == 4 &&
           is_part_of_swap(a->op->size == 4 ? a : b);
}

static const struct dependences *dependences_in(const struct ptx_function *function) {
    static struct spinlock lock;
    static struct map known;
    spinlock_take(&lock);
    void **place = map_place(&known, &function, sizeof(void *));
    if (!*place)
        dependences_init(*place = NEW(struct dependences), function);
    const struct dependences *found = *place;
    spinlock_release(&lock);
    return found;
}

static unsigned dependence_at(const struct site *site, unsigned operand) {
    return dependence_of(dependences_in(site->program->function),
                         &site->op->insn->operands[operand]);
}

bool is_store_for_poll(const struct site *store, const struct site *atomic) {
    const struct op *op = atomic->op;
    return store->op->insn->opcode == OP_ST && (store->op->ordering & ORDER_VOLATILE) &&
           !(op->ordering & ORDER_VOLATILE) && ptx_ops[op->insn->opcode].writes &&
           (op->insn->opcode == OP_ST || !(op->flags & OP_RESULT_UNUSED));
}

bool stores_copies(const struct access *write) {
    return object_is_shared(write->object) &&
           ptx_find_symbol(write->warp->frame->program->function->unit, "global_smem");
}

bool is_equal_by_chance(const struct site *write, enum thread_group group) {
    static const unsigned DIFFERING[] = {
        [GROUP_WARP] = ON_LANE, [GROUP_BLOCK] = ON_WARP, [GROUP_GRID] = ON_BLOCK};
    return write && write->op->insn->opcode == OP_ST &&
           (dependence_at(write, 1) & DIFFERING[group]) &&
           (group == GROUP_GRID || !(dependence_at(write, 1) & ON_OTHERS)) &&
           !(dependence_at(write, 0) & (DIFFERING[group] | ON_MEMORY | ON_UNKNOWN));
}

bool is_test_of_flag(const struct site *read, const struct site *write, bool is_guarded) {
    const struct ptx_insn *load = read->op->insn;
    return !checks.is_strict && load->opcode == OP_LD && (read->op->ordering & ORDER_VOLATILE) &&
           load->operands->kind == OPERAND_REGISTER &&
           !dependences_in(read->program->function)->is_data[load->operands->reg] &&
           (is_guarded || !(write->op->ordering & ORDER_VOLATILE) ||
            !(dependence_at(write, 1) & ~ON_UNKNOWN));
}

bool may_leave_output_unwritten(const struct kernel *kernel) {
    return dependences_in(kernel->function)->filters_stores;
}

bool is_maths_helper(const struct ptx_function *function) {
    return starts_with(function->name, "__internal_");
}

bool is_maths_table(const struct object *object) {
    return object && object->name && starts_with(object->name, "__cudart_");
}

static bool is_in_library_namespace(const char *name) {
    name += starts_with(name, "_ZNK")  ? strlen("_ZNK")
            : starts_with(name, "_ZN") ? strlen("_ZN")
                                       : 0;
    return starts_with(name, "3cub") || starts_with(name, "6thrust");
}

// A library's folder is known by its version header. If the program was built elsewhere, only the
// library's own subfolders can tell.
static bool lies_in_library(const char *path) {
    static const struct {
        const char *folder, *landmark;
    } PARTS[] = {{"/cub/agent/", "cub/version.cuh"},  {"/cub/block/", "cub/version.cuh"},
                 {"/cub/detail/", "cub/version.cuh"}, {"/cub/device/", "cub/version.cuh"},
                 {"/cub/thread/", "cub/version.cuh"}, {"/cub/util_", "cub/version.cuh"},
                 {"/cub/warp/", "cub/version.cuh"},   {"/thrust/system/cuda/", "thrust/version.h"}};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        const char *folder = strstr(path, PARTS[i].folder);
        if (!folder)
            continue;
        struct text landmark = {0};
        text_printf(&landmark, "%.*s/%s", (int)(folder - path), path, PARTS[i].landmark);
        bool is_anchored = !access(landmark.bytes, F_OK) || access(path, F_OK);
        text_deinit(&landmark);
        return is_anchored;
    }
    return false;
}

static bool is_library_code(const struct ptx_function *function, const struct ptx_insn *insn) {
    static struct spinlock lock;
    static struct map verdicts; // by path
    if (!insn || !insn->location)
        return is_in_library_namespace(function->name);
    const char *path = ptx_file_path(function->unit, insn->location->file) ?: "";
    spinlock_take(&lock);
    void **verdict = map_place(&verdicts, &path, sizeof path);
    *verdict = *verdict ?: (void *)(IS_KNOWN + (uintptr_t)lies_in_library(path));
    bool is_library = (uintptr_t)*verdict & 1;
    spinlock_release(&lock);
    return is_library;
}

static bool is_library_function(const struct ptx_function *function) {
    return is_in_library_namespace(function->name) &&
           is_library_code(function, function->insns.count ? vec_last(&function->insns) : NULL);
}

enum birthplace birthplace_of(const struct access *read) {
    const struct program *program = read->warp->frame->program;
    if (object_is_global(read->object))
        return BORN_IN_BUFFER;
    if (!is_library_function(read->warp->launch->kernel->function))
        return BORN_IN_BLOCK;
    // Only -G keeps the locals of the program's operators in frames of their own.
    bool is_owned = !read->frame || (program->module->source.dwarf
                                         ? is_library_function(read->frame->program->function)
                                         : is_library_code(program->function, read->op->insn));
    return is_owned ? BORN_IN_LIBRARY : BORN_IN_BLOCK;
}

// The program's own kernels give partial tiles to block-wide algorithms too. There, any result that
// is kept is still reported when it reaches global memory.
bool forgives_use_of_padding(enum birthplace birthplace, const struct warp *warp,
                             const struct op *op, enum taint_use use) {
    bool is_padding = birthplace == BORN_IN_LIBRARY
                          ? use == USED_IN_BRANCH || use == USED_IN_STORE
                          : birthplace == BORN_IN_BLOCK && use == USED_IN_BRANCH &&
                                is_library_code(warp->frame->program->function, op->insn);
    if (is_padding && !checks.is_strict)
        ++*link_counter(COUNTER_EXEMPTED);
    return is_padding && !checks.is_strict;
}

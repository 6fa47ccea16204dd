#include "api/kernel/resources.h"

#include "cpu/memory/address.h"

enum { WIDEST_ACCESS = 16 };

static bool is_static_shared(const struct ptx_variable *variable) {
    return variable->space == SPACE_SHARED && !variable->is_extern && !variable->is_superseded;
}

// Optimised code does not name its variables, but they are packed in the order of their
// declaration. Returns the bytes that they take, and moves each to its alignment there if `module`
// is given.
static uint64_t pack_shared(const struct ptx_function *kernel, struct module *module) {
    uint64_t end = 0;
    EACH(each, &kernel->unit->variables) {
        const struct ptx_variable *variable = *each;
        if (variable->owner != kernel || !is_static_shared(variable))
            continue;
        end = round_up(end, variable->align);
        if (module)
            module->variables[variable->index].address += end % WIDEST_ACCESS;
        end += variable->size;
    }
    return end;
}

void resources_apply(const struct machine_code *code, struct module *module) {
    EACH(each, &module->ptx->functions) {
        const struct machine_function *needs = map_get_string(&code->functions, (*each)->name);
        struct module_function *function = &module->functions[(*each)->index];
        if (!needs)
            continue;
        function->registers = needs->registers;
        function->frame_bytes = needs->frame_bytes;
        function->stack_bytes = needs->stack_bytes;
        if (!(*each)->is_kernel || !needs->shared_bytes || code->shared_offsets.count)
            continue;
        // Any other total means that variables from outside the kernel lie among them.
        uint64_t packed = pack_shared(*each, NULL);
        if (needs->shared_bytes == packed || needs->shared_bytes == packed + RESERVED_SHARED_BYTES)
            pack_shared(*each, module);
    }
    EACH(each, &module->ptx->variables) {
        uintptr_t offset = (uintptr_t)map_get_string(&code->shared_offsets, (*each)->name);
        if (offset && is_static_shared(*each) && (*each)->owner && (*each)->owner->is_kernel)
            module->variables[(*each)->index].address += (offset - 1) % WIDEST_ACCESS;
    }
}

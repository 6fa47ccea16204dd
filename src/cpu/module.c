#include "cpu/module.h"

#include "base/shortage.h"
#include "base/text.h"
#include "cpu/memory/shared_layout.h"

#include <stdatomic.h>

enum { MAX_FUNCTIONS = 1 << 22, MAX_SUSPENDED_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module_function **functions_by_slot;
static _Atomic uint64_t function_count;
static struct map aliases;

// A kernel's own variables come last, where every kernel can use the same slots.
static void place_shared_in(struct module *module, bool in_kernels) {
    uint32_t first = module->shared_slots, next = first;
    const struct ptx_function *owner = NULL;
    EACH(each, &module->ptx->variables) {
        const struct ptx_variable *variable = *each;
        if (variable->space != SPACE_SHARED || variable->is_superseded ||
            (variable->owner && variable->owner->is_superseded) ||
            (variable->owner && variable->owner->is_kernel) != in_kernels)
            continue;
        if (in_kernels && variable->owner != owner)
            next = first;
        owner = variable->owner;
        module->variables[variable->index].address =
            SLOT_ADDRESS(variable->is_extern ? SHARED_SLOT_DYNAMIC : next++, SHARED);
        module->shared_slots = MAX(module->shared_slots, next);
    }
}

static struct err *place_shared_variables(struct module *module) {
    module->shared_slots = SHARED_SLOT_FIRST_STATIC;
    place_shared_in(module, false);
    place_shared_in(module, true);
    if (module->shared_slots > SLOT_COUNT(SHARED))
        return err_create(ERR_UNSUPPORTED,
                          "it has more than %s __shared__ variables in one kernel or outside "
                          "kernels; split the source file",
                          GROUPED(SLOT_COUNT(SHARED) - SHARED_SLOT_FIRST_STATIC));
    return NULL;
}

static struct err *place_functions(struct module *module) {
    if (function_count + module->ptx->functions.count > MAX_FUNCTIONS)
        return err_create(ERR_UNSUPPORTED,
                          "the program has loaded more than %s device functions; try a shorter run",
                          GROUPED(MAX_FUNCTIONS));
    if (!functions_by_slot)
        functions_by_slot = sparse_alloc(MAX_FUNCTIONS * sizeof(void *));
    EACH(function, &module->ptx->functions) {
        struct module_function *placed = &module->functions[(*function)->index];
        *placed = (struct module_function){module, *function,
                                           SLOT_ADDRESS(function_count, FUNCTION), NULL, NULL};
        functions_by_slot[function_count] = placed;
        function_count++;
    }
    return NULL;
}

uint64_t module_relocated_value(const struct module *module,
                                const struct ptx_relocation *relocation) {
    const struct ptx_symbol *symbol = relocation->symbol;
    uint64_t address = 0;
    if (symbol->kind == SYMBOL_FUNCTION)
        address = module->functions[symbol->function->index].address;
    else if (symbol->variable)
        address = module->variables[symbol->variable->index].address;
    return (address + (uint64_t)relocation->addend) >> 8 * relocation->shift;
}

static void initialise(const struct module *module, const struct ptx_data *initial, uint8_t *data) {
    if (initial->bytes.count)
        memcpy(data, initial->bytes.items, initial->bytes.count);
    EACH(relocation, &initial->relocations) {
        uint64_t value = module_relocated_value(module, relocation);
        memcpy(data + relocation->offset, &value, relocation->size);
    }
}

static struct object *own_object(const struct module *module, size_t index) {
    return module->variables[index].is_borrowed ? NULL : module->variables[index].object;
}

static struct err *create_variables(struct module *module, const struct module *sibling) {
    EACH(each, &module->ptx->variables) {
        const struct ptx_variable *variable = *each;
        if ((variable->space != SPACE_GLOBAL && variable->space != SPACE_CONST) ||
            variable->is_extern || variable->is_superseded)
            continue;
        if (sibling && variable->is_managed) {
            module->variables[variable->index] = sibling->variables[variable->index];
            module->variables[variable->index].is_borrowed = true;
            continue;
        }
        enum object_kind kind = variable->space == SPACE_CONST ? OBJECT_CONSTANT
                                : variable->is_managed         ? OBJECT_MANAGED_VARIABLE
                                                               : OBJECT_VARIABLE;
        struct object *object = memory_allocate(kind, variable->size);
        if (!object)
            return err_create(ERR_OS, "out of memory for the %s bytes of the variable %s: %s",
                              GROUPED(variable->size), variable->name,
                              shortage_of_memory(variable->size).text);
        object->name = variable->name;
        module->variables[variable->index] = (struct module_variable){object->base, object};
    }
    EACH(each, &module->ptx->variables)
        if (own_object(module, (*each)->index))
            initialise(module, &(*each)->initial, module->variables[(*each)->index].object->data);
    return NULL;
}

struct err *module_load(struct ptx_module *ptx, const struct module *sibling, struct module **ret) {
    struct module *module = NEW(struct module);
    module->ptx = ptx;
    module->has_flat_shared = shared_layout_must_be_flat(ptx);
    module->functions = ARENA_ARRAY(&ptx->arena, struct module_function, ptx->functions.count);
    module->variables = ARENA_ARRAY(&ptx->arena, struct module_variable, ptx->variables.count);
    ptx_require_initial_values(ptx);
    struct err *err = place_shared_variables(module);
    pthread_mutex_lock(&lock);
    uint64_t functions_before = function_count;
    err = err ? err : place_functions(module);
    err = err ? err : create_variables(module, sibling);
    if (err) {
        module_free_variables(module, (struct provenance){0});
        function_count = functions_before;
        ptx_module_destroy(ptx);
        free(module);
    } else {
        source_map_init(&module->source, ptx);
        *ret = module;
    }
    pthread_mutex_unlock(&lock);
    return err;
}

void module_reset_variables(struct module *module) {
    EACH(each, &module->ptx->variables) {
        const struct object *object = own_object(module, (*each)->index);
        if (object)
            initialise(module, &(*each)->initial, memset(object->data, 0, object->size));
    }
}

void module_free_variables(struct module *module, struct provenance where) {
    for (size_t i = 0; i < module->ptx->variables.count; i++) {
        if (own_object(module, i))
            memory_free(module->variables[i].object, where);
        module->variables[i].object = NULL;
    }
}

bool module_suspend(struct module *module) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < module->ptx->variables.count; i++) {
        const struct object *object = own_object(module, i);
        if (object &&
            (object_is_host_visible(object) || (bytes += object->size) > MAX_SUSPENDED_BYTES))
            return false;
    }
    for (size_t i = 0; i < module->ptx->variables.count; i++) {
        if (own_object(module, i))
            memory_set_dormant(own_object(module, i), true, (struct provenance){0});
        if (own_object(module, i) && memory_on_reclaim)
            memory_on_reclaim(own_object(module, i));
    }
    return true;
}

void module_resume(struct module *module) {
    for (size_t i = 0; i < module->ptx->variables.count; i++)
        if (own_object(module, i))
            memory_set_dormant(own_object(module, i), false, (struct provenance){0});
    module_reset_variables(module);
}

struct object *module_global(const struct module *module, const char *name) {
    const struct ptx_symbol *symbol = ptx_find_symbol(module->ptx, name);
    return symbol && symbol->variable ? module->variables[symbol->variable->index].object : NULL;
}

struct module_function *module_function_at(uint64_t address) {
    if (aliases.count && map_get(&aliases, &address, sizeof address))
        return map_get(&aliases, &address, sizeof address);
    uint64_t slot = SLOT_OF(address, FUNCTION);
    if (slot >= function_count || address != SLOT_ADDRESS(slot, FUNCTION))
        return NULL;
    // No code has taken the address of a function that is still deferred.
    return functions_by_slot[slot]->function->is_deferred ? NULL : functions_by_slot[slot];
}

void module_alias_function(struct module_function *function, uint64_t address) {
    function->address = address;
    *map_place(&aliases, &address, sizeof address) = function;
}

const struct program *module_program(struct module_function *function) {
    static uint32_t program_count;
    struct program *program = atomic_load_explicit(&function->program, memory_order_acquire);
    if (program)
        return program;
    pthread_mutex_lock(&lock);
    if (!(program = function->program)) {
        program = program_decode(function->module, function->function);
        program->id = program_count++;
        function->program = program;
    }
    pthread_mutex_unlock(&lock);
    return program;
}

#include "gpu/code/libraries.h"

#include "check/exemptions.h"
#include "gpu/instrument/instrument.h"
#include "gpu/memory/own_memory.h"
#include "ptx/link.h"

enum { GAP_BYTES = 32 };

struct gpu_allocation *track_variable(enum object_kind kind, const char *name, uint64_t address,
                                      uint64_t size) {
    struct gpu_allocation *known = allocation_at(address);
    if (known && known->source == SOURCE_MODULE && !known->object.is_freed &&
        known->object.base == address && known->object.size == size)
        return known;
    struct gpu_allocation *variable = allocations_add(SOURCE_MODULE, kind, address, size, 0);
    variable->object.name = xstrdup(name);
    variable->context = context_current();
    return variable;
}

static struct err *parse(const struct instance *instance, struct ptx_module **ptx) {
    const struct gpu_library *library = instance->library;
    unsigned architecture = instance->context->architecture;
    if (library->linked.units.count)
        return ptx_parse_and_link(library->linked.units.items, library->linked.units.count, ptx);
    struct image_ptx image;
    struct err *err = image_extract_ptx(library->image, IMAGE_SIZE_UNKNOWN, architecture, &image);
    if (err && err->code == ERR_UNSUPPORTED) {
        err_destroy(err);
        return err_create(ERR_UNSUPPORTED, NO_PTX);
    }
    if (err)
        return err;
    if (image.architecture > architecture)
        err = err_create(ERR_UNSUPPORTED, "its only PTX is for sm_%u", image.architecture);
    else
        err = ptx_parse_and_link(image.units.items, image.units.count, ptx);
    image_ptx_deinit(&image);
    return err;
}

static bool is_in_device_memory(const struct ptx_variable *variable) {
    return (variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST) &&
           !variable->is_extern && !variable->is_superseded;
}

// The driver knows a variable by name, which the private ones of linked units may share.
static bool has_unique_name(const struct ptx_module *ptx, const struct ptx_variable *variable) {
    size_t namesakes = 0;
    EACH(unit, &ptx->units) {
        const struct ptx_symbol *symbol = ptx_find_symbol(*unit, variable->name);
        if (symbol && symbol->variable && symbol->variable != variable)
            namesakes++;
    }
    return !namesakes;
}

// Empty if the driver does not know the name.
static struct range global_named(const struct gpu_library *library, const char *name,
                                 bool is_managed) {
    CUdeviceptr address = 0;
    size_t size = 0;
    CUresult result = library->is_module
                          ? driver.cuModuleGetGlobal(&address, &size, library->handle, name)
                      : is_managed && !driver.is_virtual
                          ? driver.cuLibraryGetManaged(&address, &size, library->handle, name)
                          : driver.cuLibraryGetGlobal(&address, &size, library->handle, name);
    return result ? (struct range){0} : (struct range){address, address + size};
}

static uint64_t original_address(const struct instance *instance,
                                 const struct ptx_variable *variable) {
    if (!has_unique_name(instance->module->ptx, variable))
        return 0;
    struct range found = global_named(instance->library, variable->name, variable->is_managed);
    return found.end - found.start < variable->size ? 0 : found.start;
}

void library_track_globals(struct instance *instance) {
    if (instance->has_sought_globals || !instance->library->image)
        return;
    instance->has_sought_globals = true;
    struct machine_code code = {0};
    bool knows_all = true;
    image_read_machine_code(instance->library->image, IMAGE_SIZE_UNKNOWN,
                            instance->context->architecture, false, &code);
    for (size_t i = 0; code.globals.count && i < code.globals.capacity; i++) {
        const char *name = code.globals.entries[i].value;
        struct range found =
            name ? global_named(instance->library, name, false) : (struct range){0};
        if (found.end)
            vec_push(&instance->variables,
                     track_variable(OBJECT_VARIABLE, name, found.start, found.end - found.start));
        knows_all &= !name || found.end || *name == '$'; // a literal, which nothing may write
    }
    EACH(variable, &instance->variables)
        (*variable)->has_known_neighbours = knows_all;
    machine_code_deinit(&code);
}

// A table of function pointers shows what values the original gives them.
static void learn_function_addresses(struct instance *instance, const struct ptx_variable *variable,
                                     bool *is_learnt) {
    struct module *module = instance->module;
    EACH(relocation, &variable->initial.relocations) {
        const struct ptx_symbol *symbol = relocation->symbol;
        uint64_t value = 0;
        if (symbol->kind != SYMBOL_FUNCTION || relocation->shift ||
            is_learnt[symbol->function->index] ||
            relocation->offset + sizeof value > variable->size ||
            !context_copy(instance->context, (uint64_t)&value,
                          module->variables[variable->index].address + relocation->offset,
                          sizeof value) ||
            !value)
            continue;
        is_learnt[symbol->function->index] = true;
        module_alias_function(&module->functions[symbol->function->index], value);
    }
}

static bool initialise(const struct instance *instance, const struct ptx_variable *variable) {
    const struct module *module = instance->module;
    size_t size = variable->initial.bytes.count;
    if (!size)
        return true;
    uint8_t *bytes = memcpy(xcalloc(size, 1), variable->initial.bytes.items, size);
    EACH(relocation, &variable->initial.relocations) {
        uint64_t value = module_relocated_value(module, relocation);
        memcpy(bytes + relocation->offset, &value, relocation->size);
    }
    bool is_copied = context_copy(instance->context, module->variables[variable->index].address,
                                  (uint64_t)bytes, size);
    free(bytes);
    return is_copied;
}

// A variable that the driver cannot name is beyond the host's reach too, so a copy of it will do.
static bool place_variables(struct instance *instance) {
    struct module *module = instance->module;
    VEC(const struct ptx_variable *) copies = {0};
    bool *is_learnt = NEW_ARRAY(bool, module->ptx->functions.count), has_room = true;
    module_free_variables(module, (struct provenance){0});
    EACH(each, &module->ptx->variables) {
        const struct ptx_variable *variable = *each;
        if (!is_in_device_memory(variable))
            continue;
        uint64_t *address = &module->variables[variable->index].address;
        if ((*address = original_address(instance, variable))) {
            learn_function_addresses(instance, variable, is_learnt);
        } else {
            uint64_t room =
                own_device_memory(instance->context, variable->size + variable->align + GAP_BYTES);
            *address = round_up(room, variable->align);
            vec_push(&copies, variable);
        }
        if (!(has_room = *address))
            break;
        enum object_kind kind = variable->space == SPACE_CONST ? OBJECT_CONSTANT
                                : variable->is_managed         ? OBJECT_MANAGED_VARIABLE
                                                               : OBJECT_VARIABLE;
        vec_push(&instance->variables,
                 track_variable(kind, variable->name, *address, variable->size));
        (*vec_last(&instance->variables))->object.kind = kind;
    }
    EACH(variable, &copies)
        has_room = has_room && initialise(instance, *variable);
    vec_deinit(&copies);
    free(is_learnt);
    return has_room;
}

// A stand-in has more stack than its original, so only a hand-over can tell that the original's
// would overflow.
static void read_frames(struct instance *instance) {
    struct module *module = instance->module;
    struct machine_code code = {0};
    bool has_calls = false;
    EACH(function, &module->ptx->functions)
        has_calls |=
            !(*function)->is_kernel && (*function)->has_body && !is_maths_helper(*function);
    if (has_calls && instance->library->image)
        image_read_machine_code(instance->library->image, IMAGE_SIZE_UNKNOWN,
                                instance->context->architecture, true, &code);
    EACH(function, &module->ptx->functions) {
        const struct machine_function *needs = map_get_string(&code.functions, (*function)->name);
        module->functions[(*function)->index].frame_bytes = needs ? needs->frame_bytes : 0;
        module->functions[(*function)->index].stack_bytes = needs ? needs->stack_bytes : 0;
    }
    machine_code_deinit(&code);
}

static void load(struct instance *instance) {
    struct ptx_module *ptx = NULL;
    struct err *err = parse(instance, &ptx) ?: module_load(ptx, NULL, &instance->module);
    if (!err && !place_variables(instance))
        err = err_create(ERR_OS, "the device had no memory left for its variables");
    if (err) {
        instance->module = NULL;
        instance->problem = xstrdup(err->text);
        err_destroy(err);
        return;
    }
    EACH(function, &ptx->functions)
        instance->launches_from_device |=
            !(*function)->has_body && strstr((*function)->name, "LaunchDevice");
    instance->needs_every_kernel = instrument_needs_every_kernel(ptx);
    read_frames(instance);
}

struct instance *library_instance(struct gpu_library *library, struct gpu_context *context) {
    EACH(known, &library->instances)
        if ((*known)->context == context)
            return *known;
    struct instance *instance = NEW(struct instance);
    *instance = (struct instance){library, context};
    vec_push(&library->instances, instance);
    if (library->image || library->linked.units.count)
        load(instance);
    else
        instance->problem = "its code was not loaded through the public API";
    return instance;
}

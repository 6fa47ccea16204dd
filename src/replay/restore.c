#include "replay/restore.h"

#include "check/host_stack.h"
#include "ptx/link.h"
#include "replay/captured.h"

#include <inttypes.h>

static struct arena kept;

// Another build of the program would give its own lines to the old addresses.
const struct host_stack *restore_stack(saved_stack saved) {
    if (!saved.count)
        return NULL;
    struct host_stack *stack =
        arena_alloc(&kept, sizeof *stack + saved.count * sizeof(struct host_frame));
    EACH(frame, &saved) {
        struct host_frame restored = {.function = *frame->function ? frame->function : NULL,
                                      *frame->file ? frame->file : NULL,
                                      (uint32_t)frame->line};
        if (frame->module_stamp && frame->module_stamp == stamp_of_file(frame->module))
            restored = (struct host_frame){frame->module, frame->address};
        else if (!restored.function)
            restored.function =
                arena_printf(&kept, "%s+%#" PRIx64, path_basename(frame->module), frame->address);
        stack->frames[stack->count++] = restored;
    }
    return stack;
}

static struct err *load_code(const struct saved_launch *saved, bool is_for_debugger,
                             struct module **module) {
    struct text *texts = ARENA_ARRAY(&kept, struct text, saved->units.count);
    for (size_t i = 0; i < saved->units.count; i++)
        texts[i] = (struct text){(char *)saved->units.items[i].bytes, saved->units.items[i].size};
    struct ptx_module *ptx = NULL;
    return (is_for_debugger ? ptx_parse_and_link : ptx_link_lazily)(texts, saved->units.count, &ptx)
               ?: module_load(ptx, NULL, module);
}

static bool place_code(const struct saved_launch *saved, struct module *module) {
    size_t placed = 0;
    module_free_variables(module, (struct provenance){0});
    memory_reclaim();
    EACH(variable, &module->ptx->variables)
        if (is_saved_variable(*variable) && placed++ < saved->variables.count)
            module->variables[(*variable)->index].address = saved->variables.items[placed - 1];
    if (placed != saved->variables.count || saved->functions.count != module->ptx->functions.count)
        return false;
    EACH(each, &saved->functions) {
        struct module_function *function = &module->functions[each - saved->functions.items];
        module_alias_function(function, each->address);
        function->frame_bytes = (uint32_t)each->frame_bytes;
        function->stack_bytes = (uint32_t)each->stack_bytes;
    }
    return true;
}

struct err *restore_launch(const struct saved_launch *saved, bool is_for_debugger,
                           struct launch *launch) {
    struct module *module = NULL;
    struct err *err =
        restore_memory(saved, is_for_debugger) ?: load_code(saved, is_for_debugger, &module);
    if (err)
        return err;
    struct kernel *kernel = place_code(saved, module) ? module_kernel(module, saved->kernel) : NULL;
    if (!kernel || kernel->parameter_bytes != saved->arguments.size)
        return err_create(ERR_MALFORMED, "%s",
                          module->ptx->late_error ? module->ptx->late_error->text
                                                  : "its PTX is not that of its kernel");
    module->functions[kernel->function->index].registers = (uint32_t)saved->registers;
    *launch = (struct launch){
        .kernel = kernel,
        .dynamic_shared_bytes = (uint32_t)saved->dynamic_shared_bytes,
        // The engine reads parameters a word at a time.
        .arguments = memcpy(xaligned(saved->arguments.size + sizeof(uint64_t)),
                            saved->arguments.bytes, saved->arguments.size),
        .is_cooperative = saved->is_cooperative,
        .serial = saved->serial,
        .multiprocessors = (unsigned)saved->multiprocessors,
        .resident_limit = saved->resident_limit,
        .heap_limit = saved->heap_limit,
        .stack_limit = saved->stack_limit,
        .host_stack = restore_stack(saved->stack),
        .observers = {&unsaved_memory_observer},
    };
    for (size_t axis = 0; axis < 3; axis++) {
        launch->grid[axis] = (uint32_t)saved->grid[axis];
        launch->shape[axis] = (uint32_t)saved->shape[axis];
        launch->cluster[axis] = (uint32_t)saved->cluster[axis];
    }
    return NULL;
}

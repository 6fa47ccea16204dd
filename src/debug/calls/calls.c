#include "debug/calls/calls.h"

#include "base/mangling.h"
#include "debug/calls/trial.h"
#include "debug/show.h"
#include "debug/twin/language/language.h"

// gdb builds its temporaries on the stack, just above the arguments.
enum { TEMPORARIES_REACH = 1 << 20, LARGEST_TEMPORARY = 1 << 16 };

struct reader {
    struct host_call *call;
    size_t integers, floats, rest; // how many have been taken
    struct trial trial;
    struct arena arena;
    VEC(uint64_t) origins; // of the temporaries
};

static uint64_t aimed_at;

void calls_aim(uint64_t stub) {
    aimed_at = stub;
}

static uint64_t take_word(struct reader *r, const struct dwarf_entry *type) {
    if (type && (is_small_float(type) || dwarf_number(type, DW_AT_encoding) == DW_ATE_float))
        return r->floats < FLOAT_ARGUMENTS ? r->call->floats[r->floats++]
                                           : r->call->rest[r->rest++];
    return r->integers < INTEGER_ARGUMENTS ? r->call->integers[r->integers++]
                                           : r->call->rest[r->rest++];
}

static const void *readable(uint64_t address) {
    return is_in_view(address) ? view_alias(address) : (const void *)address;
}

static uint64_t add_temporary(struct reader *r, uint64_t address, size_t size) {
    vec_push(&r->origins, address);
    vec_push(&r->trial.temporaries,
             (struct bytes){arena_copy(&r->arena, readable(address), size), size});
    return trial_address_of(&r->trial, r->origins.count - 1);
}

static bool is_only_gdbs(const struct reader *r, uint64_t address) {
    return (address >= VIEW_WINDOW && address < TWIN_WINDOW) ||
           address - (uintptr_t)r->call < TEMPORARIES_REACH;
}

static bool is_indirect(const struct dwarf_entry *type) {
    return type && (type->tag == DW_TAG_pointer_type || type->tag == DW_TAG_reference_type ||
                    type->tag == DW_TAG_rvalue_reference_type);
}

// A twin tells gdb to pass every aggregate by its address.
static bool read_argument(struct reader *r, const struct dwarf_entry *parameter,
                          const struct ptx_variable *slot, struct bytes *argument) {
    const struct dwarf_entry *type = dwarf_plain_type(parameter);
    uint64_t word = take_word(r, type), size = dwarf_size_of(is_indirect(type) ? type : parameter);
    *argument = (struct bytes){arena_alloc(&r->arena, slot->size + sizeof word), slot->size};
    if (is_shown_as_aggregate(type)) {
        memcpy(argument->data, readable(word), MIN(size, slot->size));
        return size == slot->size || slot->size <= sizeof(uint32_t);
    }
    if (is_indirect(type) && is_only_gdbs(r, word)) {
        if (size > LARGEST_TEMPORARY)
            return false;
        word = add_temporary(r, word, size);
    }
    memcpy(argument->data, &word, sizeof word);
    return slot->size <= sizeof word;
}

static bool read_arguments(struct reader *r, const struct dwarf_entry *function,
                           const struct ptx_function *callee) {
    size_t count = 0;
    r->trial.arguments = ARENA_ARRAY(&r->arena, struct bytes, callee->parameters.count + 1);
    EACH_CHILD(parameter, function) {
        if (parameter->tag != DW_TAG_formal_parameter)
            continue;
        if (count >= callee->parameters.count ||
            !read_argument(r, parameter, callee->parameters.items[count],
                           &r->trial.arguments[count]))
            return false;
        count++;
    }
    return count == callee->parameters.count;
}

// Its offset from where objects point, or -1 if the method is not virtual.
static int64_t place_in_vtables(const struct module_function *method) {
    EACH(variable, &method->module->ptx->variables) {
        if (!starts_with(without_static_prefix((*variable)->name), "_ZTV"))
            continue;
        uint64_t start = 0, next = 0;
        EACH(entry, &(*variable)->initial.relocations) {
            // Each base's table follows at least two words that are no addresses.
            start = entry->offset >= next + 2 * sizeof(uint64_t) ? entry->offset : start;
            next = entry->offset + sizeof(uint64_t);
            if (entry->symbol->function == method->function)
                return (int64_t)(entry->offset - start);
        }
    }
    return -1;
}

static bool peek_word(const struct reader *r, uint64_t address, uint64_t *word) {
    for (size_t i = 0; i < r->origins.count; i++) {
        if (address == trial_address_of(&r->trial, i)) {
            memcpy(word, r->trial.temporaries.items[i].data,
                   MIN(sizeof *word, r->trial.temporaries.items[i].size));
            return true;
        }
    }
    struct thread thread = r->trial.thread;
    struct frame *running = thread.warp->frame;
    thread.warp->frame = live_threads_position(thread).frame;
    bool is_known = view_peek(thread, address, sizeof *word, word);
    thread.warp->frame = running;
    return is_known;
}

// gdb is not told that a method is virtual, since it could not follow the device's vtables.
static const struct module_function *overrider(const struct reader *r) {
    const struct module_function *method = r->trial.callee;
    int64_t place = place_in_vtables(method);
    if (place < 0)
        return method;
    uint64_t word = 0;
    memcpy(&word, r->trial.arguments[0].data, sizeof word);
    const struct module_function *found =
        peek_word(r, word, &word) && peek_word(r, word + (uint64_t)place, &word)
            ? module_function_at(word)
            : NULL;
    return found && found->function->parameters.count == method->function->parameters.count ? found
                                                                                            : NULL;
}

static void deliver(struct reader *r, const struct dwarf_entry *type) {
    struct bytes result = r->trial.result;
    uint64_t word = 0;
    if (is_shown_as_aggregate(type))
        memcpy((void *)(word = r->call->integers[0]), result.data, result.size);
    else
        memcpy(&word, result.data, MIN(result.size, sizeof word));
    for (size_t i = 0; is_indirect(type) && i < r->origins.count; i++)
        if (word - trial_address_of(&r->trial, i) < r->trial.temporaries.items[i].size)
            word += r->origins.items[i] - trial_address_of(&r->trial, i);
    r->call->result = word;
}

static const char *make_call(struct reader *r) {
    if (!aimed_at)
        return "while a kernel is stopped, only the device functions of its module can be called";
    if (!(r->trial.thread = show_settle()).warp)
        return "device functions can be called only while a kernel is stopped";
    const struct module *module = live_threads.launch->kernel->module;
    const struct outline *outline = NULL;
    EACH(each, &loaded_twins_find(module)->twin.order)
        outline = (*each)->address == aimed_at ? *each : outline;
    if (!outline || !outline->subprogram || outline->function->is_kernel)
        return "it is not a device function that the running kernel's module describes";
    const struct ptx_function *callee = outline->function;
    const struct dwarf_entry *function = outline->subprogram, *type = dwarf_plain_type(function);
    r->integers = is_shown_as_aggregate(type);
    r->trial.callee = &module->functions[callee->index];
    r->trial.result.size = callee->results.count ? callee->results.items[0]->size : 0;
    r->trial.result.data = arena_alloc(&r->arena, r->trial.result.size + 1);
    if (!read_arguments(r, function, callee) ||
        (is_shown_as_aggregate(type) ? r->trial.result.size != dwarf_size_of(function)
                                     : r->trial.result.size > sizeof(uint64_t)))
        return "it passes its values in a way that the debugger does not follow";
    if (class_of_method(function) && !(r->trial.callee = overrider(r)))
        return "it is virtual, and the object has not been constructed on the device";
    const char *problem = trial_run(&r->trial);
    if (!problem)
        deliver(r, type);
    return problem;
}

bool calls_answer(struct host_call *call) {
    struct reader reader = {call};
    const char *problem = make_call(&reader);
    if (problem)
        tell_user("cannot make that call: %s", problem);
    vec_deinit(&reader.trial.temporaries);
    vec_deinit(&reader.origins);
    arena_deinit(&reader.arena);
    return !problem;
}

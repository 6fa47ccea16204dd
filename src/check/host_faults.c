// Findings about host code that touches what it must not.
#include "check/faults.h"

#include <dlfcn.h>
#include <link.h>

static bool is_inside(const struct host_frame *frame, const char *function) {
    const char *code = dlsym(RTLD_DEFAULT, function), *module = code ? host_module_at(code) : NULL;
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;
    return module && frame->module && !strcmp(module, frame->module) &&
           dladdr1(code, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           frame->address - symbol->st_value < symbol->st_size;
}

// The C library faults on the size that it expects just before a block of its own.
static bool report_if_freeing(const struct object *object, uint64_t address,
                              const struct host_stack *stack) {
    const char *function = !stack->count                                ? NULL
                           : is_inside(stack->frames, "__libc_free")    ? "free or delete"
                           : is_inside(stack->frames, "__libc_realloc") ? "realloc"
                                                                        : NULL;
    struct finding_builder builder;
    if (!function || !object)
        return false;
    if (builder_begin(&builder, (struct occurrence){FINDING_INVALID_FREE, stack, .count = 1})) {
        describe_bad_free(&builder, function, address + sizeof(size_t), object, object->base);
        builder_add_host(&builder, "free", "freed", stack)->is_culprit = true;
        builder_add_history(&builder, object);
        builder_send(&builder);
    }
    return true;
}

static void report_access(const struct object *object, uint64_t address, bool is_write,
                          const struct host_stack *stack) {
    bool was_visible = object && object_is_host_visible(object);
    enum finding_kind kind = !was_visible       ? FINDING_HOST_ACCESS
                             : object->is_freed ? FINDING_USE_AFTER_FREE
                                                : FINDING_OUT_OF_BOUNDS;
    struct finding_builder builder;
    if (!builder_begin(&builder, (struct occurrence){kind, stack, .count = 1}))
        return;
    const char *verb = is_write ? "write" : "read";
    const char *position =
        object ? builder_position(&builder, object, (int64_t)(address - object->base), 1)
               : "through a pointer to memory";
    const char *ending = !was_visible       ? " that only the device can use"
                         : object->is_freed ? " that has been freed"
                                            : "";
    builder.message.finding.message =
        builder_printf(&builder, "host %s %s%s", verb, position, ending);
    if (!was_visible)
        builder.message.finding.advice =
            "copy the data with cudaMemcpy, or allocate it with cudaMallocManaged";
    builder_add_host(&builder, verb, verb, stack)->is_culprit = true;
    builder_add_history(&builder, object);
    builder_send(&builder);
}

void report_host_access(uint64_t address, bool is_write) {
    report_host_access_to(memory_find(address), address, is_write);
}

void report_host_access_to(const struct object *object, uint64_t address, bool is_write) {
    const struct host_stack *stack = host_stack_capture_fault();
    if (!report_if_freeing(object, address, stack))
        report_access(object, address, is_write, stack);
}

void report_system_call(uint64_t address, uint64_t size, bool is_write) {
    const struct object *object = memory_find(address);
    if (object && object_is_host_visible(object) && address - object->base < object->accessible) {
        if (size <= object->base + object->size - address)
            return;
        address = object->base + object->size;
    }
    report_access(object, address, is_write, host_stack_capture(NULL));
}

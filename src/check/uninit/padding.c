#include "check/uninit/padding.h"

static bool is_library_function(const struct ptx_function *function) {
    return starts_with(function->name, "_ZN3cub") || starts_with(function->name, "_ZNK3cub") ||
           starts_with(function->name, "_ZN6thrust") || starts_with(function->name, "_ZNK6thrust");
}

static bool is_library_code(const struct program *program, const struct op *op) {
    if (!op->insn || !op->insn->location)
        return is_library_function(program->function);
    const char *path = ptx_file_path(program->function->unit, op->insn->location->file) ?: "";
    return strstr(path, "/cub/") || strstr(path, "/thrust/system/cuda/");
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
                                         : is_library_code(program, read->op));
    return is_owned ? BORN_IN_LIBRARY : BORN_IN_BLOCK;
}

// The program's own kernels give partial tiles to block-wide algorithms too. There, any result that
// is kept is still reported when it reaches global memory.
bool is_use_of_padding(enum birthplace birthplace, const struct warp *warp, const struct op *op,
                       enum taint_use use) {
    if (birthplace == BORN_IN_LIBRARY)
        return use == USED_IN_BRANCH || use == USED_IN_STORE;
    return birthplace == BORN_IN_BLOCK && use == USED_IN_BRANCH &&
           is_library_code(warp->frame->program, op);
}

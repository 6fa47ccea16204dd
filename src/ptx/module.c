#include "ptx/module.h"

static void data_deinit(struct ptx_data *data) {
    vec_deinit(&data->bytes);
    vec_deinit(&data->relocations);
}

static void unit_deinit(struct ptx_module *module) {
    EACH(function, &module->functions) {
        vec_deinit(&(*function)->results);
        vec_deinit(&(*function)->parameters);
        EACH(variable, &(*function)->variables)
            data_deinit(&(*variable)->initial);
        vec_deinit(&(*function)->variables);
        vec_deinit(&(*function)->registers);
        vec_deinit(&(*function)->insns);
    }
    EACH(variable, &module->variables)
        data_deinit(&(*variable)->initial);
    EACH(symbol, &module->all_symbols)
        vec_deinit(&(*symbol)->targets);
    for (size_t i = 0; i < module->sections.capacity; i++)
        if (module->sections.entries[i].value)
            data_deinit(module->sections.entries[i].value);
}

void ptx_module_destroy(struct ptx_module *module) {
    if (!module)
        return;
    EACH(unit, &module->units) {
        if (*unit == module)
            unit_deinit(module);
        else
            ptx_module_destroy(*unit);
    }
    err_destroy(module->late_error);
    vec_deinit(&module->units);
    vec_deinit(&module->functions);
    vec_deinit(&module->variables);
    vec_deinit(&module->files);
    vec_deinit(&module->all_symbols);
    map_deinit(&module->symbols);
    map_deinit(&module->sections);
    arena_deinit(&module->arena);
    free(module);
}

const struct ptx_symbol *ptx_find_symbol(const struct ptx_module *module, const char *name) {
    return map_get_string(&module->symbols, name);
}

const char *ptx_file_path(const struct ptx_module *module, uint32_t number) {
    EACH(file, &module->files)
        if (file->number == number)
            return file->path;
    return NULL;
}

char ptx_operand_role(const struct ptx_insn *insn, unsigned index) {
    for (const char *role = ptx_ops[insn->opcode].operands; *role; role++)
        if (*role != '?' && index-- == 0)
            return *role;
    return '\0';
}

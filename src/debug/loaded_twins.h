// loaded_twins.h: the twins of the modules that this process has loaded.
#pragma once

#include "cpu/module.h"
#include "debug/twin/twin.h"

struct module_twin {
    struct twin twin;
    const struct module *module;
    uint32_t **variables_by_register; // by function index
    struct module_twin *next;
};

// Plans the twin, the first time. Any thread may call this.
struct module_twin *loaded_twins_find(const struct module *module);
// Also has gdb load it. Its address stays 0 if that fails, which gdb has then told the user.
struct module_twin *loaded_twins_show(const struct module *module);

// The same for any twin. Returns its address, or 0.
uint64_t loaded_twins_show_twin(struct twin *twin);

static inline const struct outline *outline_of(const struct program *program) {
    return &loaded_twins_find(program->module)->twin.outlines[program->function->index];
}

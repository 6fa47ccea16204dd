// location.h: rewrites nvcc's DWARF locations, which name PTX registers and variables, into ones
// that lead from a frame's record to the copies that gdb can read and write.
#pragma once

#include "debug/twin/sections.h"
#include "ptx/analysis/depot.h"

struct locator {
    const struct twin *twin;
    const struct outline *outline; // NULL outside functions
    struct depot depot;
    struct map registers; // by name
};

void locator_init(struct locator *locator, const struct twin *twin, const struct outline *outline);
void locator_deinit(struct locator *locator);

// Returns false if the place cannot be shown, which gdb calls optimised out.
bool locator_translate(const struct locator *locator, struct dwarf_location location,
                       struct text *out);

// Gives each register the number of a variable that moves through it, or 0. The caller frees it.
uint32_t *variables_by_register(const struct twin *twin, const struct outline *outline);

// Appends the registers that a variable's value depends on, with the instructions where it does.
typedef VEC(struct register_range {
    int32_t reg;
    size_t first;
    size_t end;
}) register_range_list;
void registers_of_variable(const struct twin *twin, const struct outline *outline,
                           const struct dwarf_entry *variable, register_range_list *ranges);

// definitions.h: which instructions set which registers.
#pragma once

#include "ptx/module.h"

// What an instruction sets; not every item is a register. One that is not in the tables is taken
// to set its first operand, unless that is an address.
struct ptx_operand_list ptx_results(const struct ptx_insn *insn);
bool ptx_sets(const struct ptx_insn *insn, int32_t reg);
// Fills in, for each register, the instruction that sets it, or NULL unless there is just one.
void ptx_find_definitions(const struct ptx_function *function, const struct ptx_insn **definitions);

// form.h: what the tables say of an instruction, even one that the CPU engine cannot run.
#pragma once

#include "ptx/module.h"

struct ptx_form {
    unsigned architecture; // the first to have it
    unsigned elements;     // of its vector, or 1
    bool is_understood;    // its opcode and every word are in the tables
};

struct ptx_form ptx_form_of(const struct ptx_insn *insn);

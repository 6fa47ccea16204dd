// link.h: joins the PTX of separately compiled source files, as the device linker joins their
// machine code.
//
// The units stay whole, each with its own text, file table and debug sections. Their references to
// other units lead to the definition that won. What no unit defines stays a function without a body
// or an undefined symbol, which is an error only for code that reaches it.
#pragma once

#include "base/text.h"
#include "ptx/module.h"

// One text gives what ptx_parse gives. Destroying the result destroys its units.
struct err *ptx_parse_and_link(const struct text *texts, size_t count, struct ptx_module **ret);
// The same with ptx_parse_lazily.
struct err *ptx_link_lazily(const struct text *texts, size_t count, struct ptx_module **ret);

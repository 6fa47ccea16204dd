// foreign.h: refusing code that needs NVIDIA's own driver: its libraries, whose kernels are machine
// code, and copies of the runtime that were not taken over.
#pragma once

#include "api/call.h"

status foreign_refuse_call(const char *function);
bool foreign_has_refused(void);

// thunks.h: the sizes on which thunks.S and forward.c must agree.
#pragma once

#define ENTRY_BYTES 40
#define THUNK_BYTES 16
#define SPARE_THUNKS 4096

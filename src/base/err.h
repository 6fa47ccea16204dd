// err.h: input that we cannot handle. NULL is success; otherwise return the error or destroy it.
#pragma once

#include "base/alloc.h"

enum err_code { ERR_OS, ERR_MALFORMED, ERR_UNSUPPORTED };

struct err {
    enum err_code code;
    char text[]; // the cause, then the remedy if there is one
};

struct err *err_create(enum err_code code, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((returns_nonnull, warn_unused_result));
void err_destroy(struct err *err);

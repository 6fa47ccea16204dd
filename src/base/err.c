#include "base/err.h"

#include "base/text.h"

struct err *err_create(enum err_code code, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    struct err *err = xcalloc(1, sizeof *err + text.length + 1);
    err->code = code;
    memcpy(err->text, text_string(&text), text.length);
    text_deinit(&text);
    return err;
}

void err_destroy(struct err *err) {
    free(err);
}

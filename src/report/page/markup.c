#include "report/page/markup.h"

#include "report/printable.h"

static void add_escaped(struct text *out, const char *text) {
    struct text safe = {0};
    printable_add(&safe, text);
    for (const char *c = text_string(&safe); *c; c++) {
        if (strchr("<>&\"'", *c))
            text_printf(out, "&#%d;", *c);
        else
            text_append(out, c, 1);
    }
    text_deinit(&safe);
}

void markup(struct page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *c = format; *c; c++) {
        if (*c != '%' || *++c == '%')
            text_append(&page->out, c, 1);
        else if (*c == 's')
            add_escaped(&page->out, va_arg(arguments, const char *));
        else if (*c == 'u')
            text_printf(&page->out, "%u", va_arg(arguments, unsigned));
        else
            text_printf(&page->out, "%.2f", va_arg(arguments, double));
    }
    va_end(arguments);
}

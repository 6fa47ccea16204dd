// Device printf. As on hardware, the host's C library formats each conversion.
#include "cpu/exec/builtin.h"
#include "cpu/memory/access.h"

enum { MAX_FIELD = 1 << 20 };

struct printer {
    struct warp *warp;
    const struct op *op;
    unsigned lane;
    uint64_t next_argument;
    int used;
    struct text *out;
};

void device_read_string(struct warp *warp, const struct op *op, unsigned lane, uint64_t address,
                        size_t limit, struct text *out) {
    // Literals are most of what is read, and nothing can be wrong with one that ends in bounds.
    struct place place = place_of(warp, address);
    const struct object *object = place.object;
    if (object && object->kind == OBJECT_VARIABLE && starts_with(object->name, "$str") &&
        address - place.base < object->accessible) {
        const char *text = (const char *)place.data + (address - place.base);
        text_append(out, text,
                    strnlen(text, MIN(limit, object->accessible - (address - place.base))));
        return;
    }
    for (char c = 0; limit && access_read(warp, op, lane, address, &c, 1) && c; address++, limit--)
        text_append(out, &c, 1);
}

static uint64_t take(struct printer *p, uint8_t size) {
    uint64_t value = 0;
    p->next_argument = round_up(p->next_argument, size);
    access_read(p->warp, p->op, p->lane, p->next_argument, &value, size);
    p->next_argument += size;
    p->used++;
    return value;
}

// field: DIGITS | *
static int parse_field(struct printer *p, const char **at) {
    if (**at == '*') {
        ++*at;
        int value = (int)take(p, 4);
        return MAX(MIN(value, MAX_FIELD), -MAX_FIELD);
    }
    int value = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        value = MIN(10 * value + **at - '0', MAX_FIELD);
    return value;
}

struct conversion {
    char prefix[16]; // "%", the flags, and "*.*"
    int width, precision;
    const char *length;
    size_t length_size;
    char letter;
};

static void print_string(struct printer *p, const struct conversion *c, const char *format) {
    uint64_t address = take(p, 8);
    struct text string = {0};
    if (address)
        device_read_string(p->warp, p->op, p->lane, address,
                           c->precision < 0 ? SIZE_MAX : (size_t)c->precision, &string);
    text_printf(p->out, format, c->width, c->precision, address ? text_string(&string) : "(null)");
    text_deinit(&string);
}

static void print_value(struct printer *p, const struct conversion *c) {
    bool is_integer = strchr("diouxX", c->letter), is_short = c->length_size && c->length[0] == 'h';
    bool is_long = is_integer && c->length_size && !is_short;
    struct text format = {0};
    text_printf(&format, "%s%s%c", c->prefix,
                is_long                    ? "ll"
                : !is_integer || !is_short ? ""
                : c->length_size > 1       ? "hh"
                                           : "h",
                c->letter);
    if (c->letter == 's') {
        print_string(p, c, format.bytes);
    } else if (is_long || c->letter == 'p') {
        text_printf(p->out, format.bytes, c->width, c->precision, take(p, 8));
    } else if (is_integer || c->letter == 'c') {
        text_printf(p->out, format.bytes, c->width, c->precision, (int)take(p, 4));
    } else {
        uint64_t bits = take(p, 8);
        double value = 0;
        memcpy(&value, &bits, sizeof value);
        text_printf(p->out, format.bytes, c->width, c->precision, value);
    }
    text_deinit(&format);
}

static void warn_of_conversion(const struct printer *p, const char *start, const char *end) {
    struct text spelling = {0};
    text_append(&spelling, start, (size_t)(end - start));
    warp_fault(p->warp, p->op,
               (struct fault){FAULT_FORMAT, .lanes = lane_bit(p->lane), .text = spelling.bytes});
    text_deinit(&spelling);
}

// conversion: % FLAGS [field] [. field] LENGTH LETTER.  Returns where the plain text goes on.
static const char *print_conversion(struct printer *p, const char *start) {
    struct conversion c = {.prefix = "%", .precision = -1};
    const char *at = start + 1;
    for (; *at && strchr("#0- +", *at); at++)
        if (!strchr(c.prefix, *at))
            c.prefix[strlen(c.prefix)] = *at;
    memcpy(c.prefix + strlen(c.prefix), "*.*", sizeof "*.*");
    c.width = parse_field(p, &at);
    bool hardware_lacks_it = at[0] == '.' && at[1] == '*';
    if (*at == '.') {
        at++;
        c.precision = parse_field(p, &at);
    }
    c.length = at;
    c.length_size = strspn(at, "hlzjt");
    hardware_lacks_it |= starts_with(at, "hh") || strspn(at, "zjt");
    at += c.length_size;
    c.letter = *at;
    if (!c.letter || !strchr("diouxXcspfFeEgGaA", c.letter)) {
        text_append(p->out, start, c.letter == '%' ? 1 : (size_t)(at - start));
        return at + (c.letter == '%');
    }
    if (hardware_lacks_it)
        warn_of_conversion(p, start, at + 1);
    print_value(p, &c);
    return at + 1;
}

int device_printf(struct warp *warp, const struct op *op, unsigned lane, uint64_t format,
                  uint64_t arguments, struct text *out) {
    if (!format)
        return -1;
    struct printer printer = {warp, op, lane, arguments, 0, out};
    struct text text = {0};
    device_read_string(warp, op, lane, format, SIZE_MAX, &text);
    for (const char *at = text_string(&text); *at;) {
        size_t plain = strcspn(at, "%");
        text_append(out, at, plain);
        at += plain;
        if (*at)
            at = print_conversion(&printer, at);
    }
    text_deinit(&text);
    return printer.used;
}

// The forms, oldest first:
//   Host Frame:MODULE [0xADDRESS]
//   Host Frame:MODULE (NAME + 0xOFFSET) [0xADDRESS]
//   Host Frame:WHAT [0xADDRESS]   and on a later line:   in MODULE
//   Host Frame: WHAT [0xADDRESS] in MODULE
// where WHAT is nothing, NAME, FILE:LINE:NAME or NAME in FILE:LINE. And glibc's:
//   MODULE(NAME+0xOFFSET)[0xADDRESS]   where the brackets, or NAME, or both parts may be missing
#include "report/logs/frames.h"

#include <ctype.h>

#define HOST_FRAME "Host Frame:"
#define RULER "====="
#define BLANKS " \t"

enum { MAX_HALVES = 1024, MAX_HEX_DIGITS = 16 };

char *trimmed(char *text) {
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

char *read_hex(char *text, uint64_t *value) {
    size_t digits = starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > MAX_HEX_DIGITS)
        return NULL;
    *value = strtoull(text, NULL, 16);
    return text + 2 + digits;
}

// What comes before the tool's own prefix, without times, which leaves the rank or process.
static char *speaker_of(const char *line, const char *end) {
    const char *ruler = strstr(line, RULER);
    struct text speaker = {0};
    text_add(&speaker, "");
    for (const char *c = line; c < (ruler && ruler < end ? ruler : end);) {
        size_t length = isdigit((unsigned char)*c) ? strspn(c, "0123456789:.") : 1;
        bool is_time = false;
        for (size_t i = 1; i + 1 < length; i++)
            is_time |= !isdigit((unsigned char)c[i]);
        if (!is_time && !strchr(BLANKS, *c))
            text_append(&speaker, c, length);
        c += length;
    }
    return speaker.bytes;
}

// Where the module starts, if this is the second line of a frame.
static const char *second_half(const char *line) {
    for (const char *in = line; (in = strstr(in, "in")); in++) {
        const char *before = in;
        while (before > line && strchr(BLANKS, before[-1]))
            before--;
        bool is_indented = before < in && (in - before >= 8 || before == line || before[-1] == '=');
        if (is_indented && strchr(BLANKS, in[2]))
            return in + 2;
    }
    return NULL;
}

static void forget_half(struct frame_reader *reader, struct half_frame *half) {
    free(half->speaker);
    free(half->name);
    *half = vec_pop(&reader->halves);
}

static struct half_frame *half_from(const struct frame_reader *reader, const char *speaker) {
    EACH(half, &reader->halves)
        if (!strcmp(half->speaker, speaker))
            return half;
    return NULL;
}

// If the speaker's last frame is still open, processes that cannot be told apart are interleaved.
static void begin_frame(struct frame_reader *reader, char *speaker, const struct log_frame *frame) {
    struct half_frame *open = half_from(reader, speaker);
    if (open || reader->halves.count == MAX_HALVES)
        forget_half(reader, open ?: reader->halves.items);
    vec_push(&reader->halves,
             (struct half_frame){speaker, xstrdup(frame->name), frame->address, open != NULL});
}

static bool finish_frame(struct frame_reader *reader, char *line) {
    char *module =
        reader->halves.count && !strstr(line, HOST_FRAME) ? (char *)second_half(line) : NULL;
    if (!module)
        return false;
    char *speaker = speaker_of(line, module - strlen("in"));
    struct half_frame *half = half_from(reader, speaker)
                                  ?: reader->halves.count == 1 ? reader->halves.items
                                                               : NULL;
    free(speaker);
    if (!half)
        return false;
    reader->uses_two_lines = true;
    text_clear(&reader->finished_name);
    text_add(&reader->finished_name, half->name);
    vec_push(&reader->frames,
             (struct log_frame){FORM_SANITIZER, trimmed(module), reader->finished_name.bytes,
                                half->address, .is_doubtful = half->is_doubtful});
    forget_half(reader, half);
    return true;
}

static char *name_within(char *what) {
    for (char *colon = what; (colon = strchr(colon, ':')); colon++) {
        char *after = colon + 1 + strspn(colon + 1, "0123456789"), *in = strstr(what, " in ");
        if (after > colon + 1 && *after == ':')
            return after + 1;
        if (after > colon + 1 && !*after && in)
            *in = '\0';
        if (after > colon + 1 && !*after)
            return what;
    }
    return what;
}

// Cuts "(NAME+0xOFFSET)" off the end of the text, with or without blanks.
static bool cut_symbol(char *text, struct log_frame *frame) {
    size_t length = strlen(text);
    char *plus = length && text[length - 1] == ')' ? strrchr(text, '+') : NULL;
    char *end = plus ? read_hex(plus + 1 + (plus[1] == ' '), &frame->offset) : NULL;
    if (plus && !end && !strcmp(plus, "+0)"))
        end = plus + 2;
    if (!end || end != text + length - 1)
        return false;
    int depth = 1;
    char *open = plus;
    while (depth && open-- > text)
        depth += (*open == ')') - (*open == '(');
    if (depth)
        return false;
    *open = *plus = '\0';
    frame->name = trimmed(open + 1);
    frame->module = trimmed(text);
    return frame->has_offset = true;
}

static bool could_be_module(const char *what) {
    return *what && !strpbrk(what, "(<") && !strstr(what, "::") && !strstr(what, " in ") &&
           !(strchr(what, ':') && isdigit((unsigned char)strchr(what, ':')[1]));
}

// Returns where the rest of the line starts.
static char *read_sanitizer(struct frame_reader *reader, char *line, char *label, char *rest,
                            struct log_frame frame, const char *next_line) {
    char *speaker = speaker_of(line, label), *what = trimmed(label + strlen(HOST_FRAME));
    if (starts_with(rest, " in ")) {
        char *end = strstr(rest, RULER) ?: rest + strlen(rest);
        bool has_more = *end;
        *end = '\0';
        frame.module = trimmed(rest + strlen(" in"));
        frame.name = name_within(what);
        rest = end + has_more;
    } else if (!cut_symbol(what, &frame)) {
        // A function and a program may have the same name.
        bool has_second_line =
            reader->uses_two_lines || (!strstr(next_line, HOST_FRAME) && second_half(next_line));
        if (could_be_module(what) && (strchr(what, '/') || !has_second_line)) {
            frame.module = what;
        } else {
            frame.name = name_within(what);
            begin_frame(reader, speaker, &frame);
            return rest;
        }
    }
    free(speaker);
    vec_push(&reader->frames, frame);
    return rest;
}

static void read_glibc(struct frame_reader *reader, char *text, struct log_frame frame) {
    frame.form = FORM_GLIBC;
    text = trimmed(text);
    size_t length = strlen(text);
    if (!cut_symbol(text, &frame)) {
        frame.is_doubtful = true;
        if (length > 2 && !strcmp(text + length - 2, "()"))
            text[length - 2] = '\0';
        frame.module = text;
    }
    // The kernel maps nothing below this, so a smaller number is an array's index.
    enum { LOWEST_MAPPING = 0x10000 };
    if (*frame.module && frame.address >= LOWEST_MAPPING)
        vec_push(&reader->frames, frame);
}

static void read_device(struct frame_reader *reader, char *line) {
    char *place = strstr(line, "Device Frame:") ?: strstr(line, "  at ") ?: strstr(line, " access at ");
    char *name = place && (*place == 'D' || strstr(line, RULER)) ? strstr(place, "_Z") : NULL;
    if (!name || isalnum((unsigned char)name[-1]))
        return;
    char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    *end = '\0';
    vec_push(&reader->frames, (struct log_frame){FORM_DEVICE, "", name});
}

void frames_read(struct frame_reader *reader, char *line, const char *next_line) {
    reader->frames.count = 0;
    if (finish_frame(reader, line) || frames_read_gdb(reader, line, next_line))
        return;
    char *start = line;
    for (char *search = line, *bracket; (bracket = strstr(search, "[0x"));) {
        struct log_frame frame = {FORM_SANITIZER, "", ""};
        char *end = read_hex(bracket + 1, &frame.address);
        search = bracket + 1;
        if (!end || *end != ']')
            continue;
        *bracket = '\0';
        char *label = strstr(start, HOST_FRAME);
        if (!label)
            read_glibc(reader, start, frame);
        start = search =
            label ? read_sanitizer(reader, start, label, end + 1, frame, next_line) : end + 1;
    }
    if (start == line)
        read_device(reader, line);
}

void frame_reader_deinit(struct frame_reader *reader) {
    EACH(half, &reader->halves) {
        free(half->speaker);
        free(half->name);
    }
    vec_deinit(&reader->halves);
    vec_deinit(&reader->frames);
    text_deinit(&reader->finished_name);
    text_deinit(&reader->library);
    free(reader->program);
}

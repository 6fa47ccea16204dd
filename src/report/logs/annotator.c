#include "report/logs/annotator.h"

// Only this much of a line is looked at, so that a stream with no line ends takes no more memory.
enum { LONGEST_LINE = 1 << 20 };

// Removes colour codes, and turns NULs and non-breaking spaces into blanks.
static void copy_plain(struct text *plain, const char *start, const char *end) {
    text_clear(plain);
    text_append(plain, start, (size_t)(end - start));
    char *kept = plain->bytes;
    for (const char *c = plain->bytes, *stop = c + plain->length; c < stop; c++) {
        if (*c == '\033' && c[1] == '[')
            c += 2 + strspn(c + 2, "0123456789;:?");
        else if (*c == '\033' && c[1] == '(' && c[2])
            c += 2;
        else if (!*c || (*c == '\xc2' && c[1] == '\xa0' && c++))
            *kept++ = ' ';
        else
            *kept++ = *c;
    }
    *kept = '\0';
    plain->length = (size_t)(kept - plain->bytes);
}

static void annotate(struct annotator *a, FILE *out) {
    struct text *note = &a->note;
    // A log that has been through here before is left as it is.
    char *mark = strstr(a->line.bytes, ANNOTATION_MARK);
    bool is_annotated = mark && !strstr(mark, "[0x") && !strstr(mark, " 0x");
    if (is_annotated)
        *mark = '\0';
    const char *explanation = explain_error(a->line.bytes, &a->explained);
    frames_read(&a->reader, a->line.bytes, a->next_line.bytes);
    a->frame_count += a->reader.frames.count;
    if (is_annotated)
        return;
    EACH(frame, &a->reader.frames) {
        text_clear(note);
        resolver_describe(&a->resolver, frame, a->reader.program, note);
        if (note->length)
            fprintf(out, ANNOTATION_MARK "%s", note->bytes);
    }
    if (explanation)
        fprintf(out, ANNOTATION_MARK "%s", explanation);
}

static const char *line_end(const char *start, const char *stop) {
    while (start < stop && *start != '\n' && *start != '\r')
        start++;
    return start;
}

void annotator_feed(struct annotator *a, const char *bytes, size_t length, enum urgency urgency,
                    FILE *out) {
    text_append(&a->unread, bytes, length);
    const char *start = a->unread.bytes, *stop = start + a->unread.length,
               *shown = start + a->shown;
    for (const char *end = line_end(start, stop); start < stop;) {
        const char *next = end + strspn(end, "\r\n"), *next_end = line_end(next, stop);
        bool must_go = urgency == INPUT_HAS_ENDED || stop - start > LONGEST_LINE;
        if (!must_go && (end == stop || (next_end == stop && urgency == MORE_IS_COMING)))
            break;
        copy_plain(&a->line, start, end);
        copy_plain(&a->next_line, next, next_end);
        fwrite(shown, 1, (size_t)(end - shown), out);
        annotate(a, out);
        fwrite(end, 1, (size_t)(next - end), out);
        shown = start = next;
        end = next_end;
    }
    if (urgency == INPUT_IS_IDLE)
        shown += fwrite(shown, 1, (size_t)(stop - shown), out);
    a->shown = (size_t)(shown - start);
    text_drop_front(&a->unread, (size_t)(start - a->unread.bytes));
}

void annotator_deinit(struct annotator *a) {
    resolver_deinit(&a->resolver);
    frame_reader_deinit(&a->reader);
    text_deinit(&a->unread);
    text_deinit(&a->line);
    text_deinit(&a->next_line);
    text_deinit(&a->note);
}

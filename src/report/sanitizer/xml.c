// The report as compute-sanitizer's XML, which also serves as its suppressions.
#include "finding/pattern.h"
#include "report/printable.h"
#include "report/sanitizer/output.h"
#include "report/sanitizer/record.h"

#include <inttypes.h>

enum { INDENT = 2 };

struct writer {
    FILE *out;
    int depth;
    struct arena arena;
};

static void open_element(struct writer *w, const char *name) {
    fprintf(w->out, "%*s<%s>\n", INDENT * w->depth++, "", name);
}

static void close_element(struct writer *w, const char *name) {
    fprintf(w->out, "%*s</%s>\n", INDENT * --w->depth, "", name);
}

static void put_text(struct writer *w, const char *name, const char *text) {
    static const char *const ENTITIES[256] = {
        ['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;"};
    struct text safe = {0};
    if (!text)
        return;
    printable_add(&safe, text);
    fprintf(w->out, "%*s<%s>", INDENT * w->depth, "", name);
    for (const unsigned char *c = (unsigned char *)safe.bytes; *c; c++)
        ENTITIES[*c] ? fputs(ENTITIES[*c], w->out) : fputc(*c, w->out);
    fprintf(w->out, "</%s>\n", name);
    text_deinit(&safe);
}

static void put_number(struct writer *w, const char *name, uint64_t number) {
    put_text(w, name, arena_printf(&w->arena, "%" PRIu64, number));
}

static void put_address(struct writer *w, const char *name, uint64_t address) {
    if (address)
        put_text(w, name, arena_printf(&w->arena, "0x%" PRIx64, address));
}

static void put_frame(struct writer *w, const char *name, const struct finding_frame *frame) {
    open_element(w, name);
    if (frame->function)
        put_text(w, "func",
                 function_spelling(&w->arena, frame->function,
                                   frame->module ? SPELLING_NO_PARAMETERS : SPELLING_SHORTEST));
    put_text(w, "path", frame->file);
    if (frame->file)
        put_number(w, "line", frame->line);
    put_address(w, "pc", frame->offset);
    put_text(w, "module", frame->module);
    close_element(w, name);
}

static void put_where(struct writer *w, const struct finding_site *site) {
    if (site->all_frames.count)
        put_frame(w, "where", site->all_frames.items);
}

static void put_stack(struct writer *w, const struct finding_site *site) {
    const char *name = site->on_device ? "deviceStack" : "hostStack";
    if (site->all_frames.count <= site->on_device)
        return;
    open_element(w, name);
    if (!site->on_device)
        put_text(w, "saveLocation", sanitizer_occasion(site));
    for (size_t i = site->on_device; i < site->all_frames.count; i++)
        put_frame(w, "frame", &site->all_frames.items[i]);
    close_element(w, name);
}

static void put_index(struct writer *w, const char *name, const uint32_t index[3]) {
    open_element(w, name);
    put_number(w, "x", index[0]);
    put_number(w, "y", index[1]);
    put_number(w, "z", index[2]);
    close_element(w, name);
}

static void put_party(struct writer *w, const char *name, const struct finding_site *site,
                      uint64_t count) {
    open_element(w, name);
    put_text(w, "direction", sanitizer_direction(site));
    put_where(w, site);
    if (count)
        put_number(w, "count", count);
    close_element(w, name);
}

static void put_what(struct writer *w, const struct sanitizer_record *record, uint64_t count) {
    const struct finding_facts *facts = &record->facts;
    open_element(w, "what");
    put_text(w, strcmp(record->kind, "Imprecise") != 0 ? "text" : "exception", record->text);
    if (record->problem) {
        put_text(w, "space", arena_printf(&w->arena, "__%s__", facts->space));
        put_text(w, "direction", record->device->role);
        put_text(w, "error", record->problem);
    }
    if (facts->error_name) {
        put_text(w, "api", facts->call);
        put_text(w, "error", facts->error_name);
        put_text(w, "message", facts->error_text);
        put_number(w, "result", facts->error_code);
    }
    put_address(w, "address", facts->address);
    if (facts->size)
        put_number(w, "size", facts->size);
    if (record->other) {
        put_party(w, "source", record->device, 0);
        put_party(w, "destination", record->other, count);
    }
    close_element(w, "what");
}

static void put_record(struct writer *w, const struct report_entry *entry) {
    struct sanitizer_record record = sanitizer_record_of(&w->arena, &entry->finding);
    const struct finding_site *who = record.other ? NULL : record.thread;
    open_element(w, "record");
    put_text(w, "kind", record.kind);
    put_text(w, "level", "Error");
    if (who) {
        open_element(w, "who");
        put_index(w, "threadIdx", who->thread);
        put_index(w, "blockIdx", who->block);
        close_element(w, "who");
    }
    put_what(w, &record, entry->count);
    if (record.device && !record.other) {
        put_where(w, record.device);
        put_stack(w, record.device);
    }
    if (record.host && !record.other)
        put_stack(w, record.host);
    close_element(w, "record");
}

void sanitizer_write_xml(const struct report *report, FILE *out) {
    struct writer w = {out};
    fputs("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n", out);
    open_element(&w, "ComputeSanitizerOutput");
    EACH(entry, &report->findings)
        put_record(&w, *entry);
    // No suppression can match these, and a reader that counts records does not pass the run.
    EACH(entry, &report->refusals) {
        open_element(&w, "record");
        put_text(&w, "kind", "CannotCheck");
        put_text(&w, "level", "Error");
        open_element(&w, "what");
        put_text(&w, "text", (*entry)->finding.message);
        close_element(&w, "what");
        close_element(&w, "record");
    }
    close_element(&w, "ComputeSanitizerOutput");
    arena_deinit(&w.arena);
}

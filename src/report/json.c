// The report as scripts read it. docs/json.md describes the format.
#include "report/report.h"

#include <jansson.h>

enum { FORMAT_VERSION = 1 };

// JSON must be UTF-8, and a file name need not be.
static json_t *string(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    char *ascii = xstrdup(text);
    for (char *c = ascii; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

static void set_if(json_t *object, const char *key, const char *text) {
    if (text)
        json_object_set_new(object, key, string(text));
}

static json_t *frame_json(const struct finding_frame *frame) {
    json_t *object =
        json_pack("{so so so}", "function", string(frame->function), "file", string(frame->file),
                  "line", frame->file ? json_integer(frame->line) : json_null());
    if (frame->column)
        json_object_set_new(object, "column", json_integer(frame->column));
    set_if(object, "module", frame->module);
    if (frame->module)
        json_object_set_new(object, "address", json_integer((json_int_t)frame->address));
    return object;
}

static json_t *index_json(const uint32_t index[3]) {
    return json_pack("[III]", (json_int_t)index[0], (json_int_t)index[1], (json_int_t)index[2]);
}

static json_t *site_json(const struct finding_site *site) {
    json_t *stack = json_array();
    EACH(frame, &site->frames)
        json_array_append_new(stack, frame_json(frame));
    json_t *object =
        json_pack("{so so ss so}", "role", string(site->role), "label", string(site->label), "side",
                  site->on_device ? "device" : "host", "stack", stack);
    if (site->has_thread) {
        json_object_set_new(object, "thread", index_json(site->thread));
        json_object_set_new(object, "block", index_json(site->block));
    }
    return object;
}

static json_t *entries_json(const report_entries *entries, bool are_findings) {
    json_t *array = json_array();
    EACH(entry, entries) {
        const struct finding *finding = &(*entry)->finding;
        const struct finding_kind_info *kind = &finding_kinds[finding->kind];
        json_t *object = json_object(), *sites = json_array();
        if (are_findings)
            json_object_update_new(object, json_pack("{ss ss sI}", "kind", kind->name, "severity",
                                                     kind->is_error ? "error" : "warning", "count",
                                                     (json_int_t)(*entry)->count));
        set_if(object, "message", finding->message);
        set_if(object, "help", finding->advice);
        EACH(site, &finding->sites)
            json_array_append_new(sites, site_json(site));
        json_object_set_new(object, "sites", sites);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *coverage_json(const struct report *report) {
    json_t *array = json_array();
    EACH(kernel, &report->kernels) {
        json_t *checked = json_object();
        for (unsigned check = 0; check < CHECK_COUNT; check++)
            if ((report->checks & LAUNCH_CHECKS) >> check & 1)
                json_object_set_new(checked, check_names[check],
                                    json_integer((json_int_t)(*kernel)->checked[check]));
        json_t *object = json_pack("{so sI so}", "kernel", string((*kernel)->kernel), "launches",
                                   (json_int_t)(*kernel)->launches, "checked", checked);
        set_if(object, "note", (*kernel)->note);
        json_array_append_new(array, object);
    }
    return array;
}

bool report_write_json(const struct report *report, FILE *out) {
    json_t *checks = json_array();
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (report->checks >> check & 1)
            json_array_append_new(checks, json_string(check_names[check]));
    json_t *root =
        json_pack("{si ss so so so so so}", "version", FORMAT_VERSION, "engine", "cpu", "checks",
                  checks, "findings", entries_json(&report->findings, true), "coverage",
                  coverage_json(report), "refusals", entries_json(&report->refusals, false),
                  "notes", entries_json(&report->notes, false));
    bool written =
        json_dumpf(root, out, JSON_INDENT(1)) == 0 && fputc('\n', out) != EOF && fflush(out) == 0;
    json_decref(root);
    return written;
}

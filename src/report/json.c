// The report as scripts read it. docs/json.md describes the format.
#include "report/json_values.h"
#include "report/saved.h"
#include "report/suppressions.h"

#include <inttypes.h>

static void set_count(json_t *object, const char *key, uint64_t count) {
    if (count)
        json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *frame_json(const struct finding_frame *frame) {
    json_t *object = json_pack("{so so so}", "function", json_text(frame->function), "file",
                               json_text(frame->file), "line",
                               frame->file ? json_integer(frame->line) : json_null());
    set_count(object, "column", frame->column);
    json_set_if(object, "module", frame->module);
    if (frame->module)
        json_object_set_new(object, "address", json_integer((json_int_t)frame->address));
    set_count(object, "offset", frame->offset == frame->address ? 0 : frame->offset);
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
        json_pack("{so so ss so}", "role", json_text(site->role), "label", json_text(site->label),
                  "side", site->on_device ? "device" : "host", "stack", stack);
    json_object_set_new(object, "culprit", json_boolean(site->is_culprit));
    json_set_if(object, "range", site->range);
    json_set_if(object, "stream", site->stream);
    if (site->on_device && site->all_frames.count)
        json_set_if(object, "kernel", vec_last(&site->all_frames)->function);
    if (site->has_thread) {
        json_object_set_new(object, "thread", index_json(site->thread));
        json_object_set_new(object, "block", index_json(site->block));
    }
    return object;
}

// An address is a string, since many readers of JSON round large numbers.
static void add_facts(json_t *object, const struct finding_facts *facts) {
    json_t *fields = json_object();
    if (facts->address)
        json_object_set_new(fields, "address", json_sprintf("0x%" PRIx64, facts->address));
    set_count(fields, "size", facts->size);
    json_set_if(fields, "space", facts->space);
    json_set_if(fields, "call", facts->call);
    json_set_if(fields, "error_name", facts->error_name);
    json_set_if(fields, "error_text", facts->error_text);
    set_count(fields, "error_code", facts->error_code);
    json_set_if(fields, "object", facts->object);
    if (json_object_size(fields))
        json_object_set(object, "facts", fields);
    json_decref(fields);
}

static json_t *layout_json(const struct layout *layout) {
    json_t *spans = json_array();
    for (enum span_kind kind = 0; kind < SPAN_KIND_COUNT; kind++) {
        for (const struct layout_span *span = layout->spans[kind];
             span < layout->spans[kind] + LAYOUT_BANDS; span++) {
            if (!span_is_used(span))
                continue;
            json_t *object = json_pack("{ss s[II]}", "kind", span_kind_names[kind], "bytes",
                                       (json_int_t)span->start, (json_int_t)span->end);
            if (kind != SPAN_UNWRITTEN && layout->threads)
                json_object_set_new(object, "threads",
                                    json_pack("[II]", (json_int_t)span->first_thread,
                                              (json_int_t)span->last_thread));
            json_array_append_new(spans, object);
        }
    }
    return json_pack("{sI sI sI sb sb so}", "object_size", (json_int_t)layout->object_size,
                     "element_size", (json_int_t)layout->element_size, "threads",
                     (json_int_t)layout->threads, "per_block", layout->is_per_block, "whole",
                     layout->is_whole, "spans", spans);
}

static json_t *entries_json(const report_entries *entries, bool are_findings) {
    json_t *array = json_array();
    EACH(entry, entries) {
        const struct finding *finding = &(*entry)->finding;
        const struct finding_kind_info *kind = &finding_kinds[finding->kind];
        json_t *object = json_object(), *sites = json_array();
        if (are_findings)
            json_object_update_new(object,
                                   json_pack("{ss ss sI}", "kind", kind->name, "severity",
                                             finding_is_error(finding) ? "error" : "warning",
                                             "count", (json_int_t)(*entry)->count));
        json_set_if(object, "message", finding->message);
        json_set_if(object, "help", finding->advice);
        json_set_if(object, "variant", finding->variant);
        json_set_if(object, "cause", finding->cause);
        add_facts(object, &finding->facts);
        if (finding->layout.element_size)
            json_object_set_new(object, "layout", layout_json(&finding->layout));
        set_count(object, "bytes", (*entry)->bytes);
        if ((*entry)->ranks.count)
            json_object_set_new(object, "ranks", json_ranks(&(*entry)->ranks));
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
        json_t *object = json_pack("{so sI so}", "kernel", json_text((*kernel)->kernel), "launches",
                                   (json_int_t)(*kernel)->launches, "checked", checked);
        set_count(object, "partly_checked", (*kernel)->partly);
        set_count(object, "checked_as_machine_code", (*kernel)->patched);
        json_set_if(object, "note", (*kernel)->note);
        if (report->on_gpu)
            json_object_set_new(object, "deep",
                                json_pack("{sI sI sI}", "launches",
                                          (json_int_t)(*kernel)->deep_launches, "blocks",
                                          (json_int_t)(*kernel)->deep_blocks, "of_blocks",
                                          (json_int_t)(*kernel)->deep_blocks_of));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *suppressions_json(const struct report *report) {
    json_t *array = json_array();
    EACH(rule, &report->suppressions)
        json_array_append_new(array,
                              json_pack("{so sI so sI}", "file", json_text((*rule)->path), "line",
                                        (json_int_t)(*rule)->line, "rule", json_text((*rule)->text),
                                        "uses", (json_int_t)(*rule)->uses));
    return array;
}

void report_write_json(const struct report *report, FILE *out) {
    json_t *checks = json_array(), *refusals = entries_json(&report->refusals, false);
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        if (report->checks >> check & 1)
            json_array_append_new(checks, json_string(check_names[check]));
    json_t *root =
        json_pack("{si ss so so so so so}", "version", SAVED_FORMAT_VERSION, "engine",
                  report->on_gpu ? "gpu" : "cpu", "checks", checks, "findings",
                  entries_json(&report->findings, true), "coverage", coverage_json(report),
                  "refusals", refusals, "notes", entries_json(&report->notes, false));
    if (report->ranks.count)
        json_object_set_new(root, "ranks", json_ranks(&report->ranks));
    set_count(root, "exit_status", report->exit_status);
    set_count(root, "host_operators", report->host_operators);
    set_count(root, "host_library_calls", report->host_library_calls);
    set_count(root, "exempted", report->exempted);
    set_count(root, "signal", report->signal);
    set_count(root, "rank_count", report->rank_count);
    if (report->suppressions.count)
        json_object_update_new(root, json_pack("{so so}", "suppressed",
                                               entries_json(&report->suppressed, true),
                                               "suppressions", suppressions_json(report)));
    json_finish(root, out);
}

// The report as SARIF 2.1.0, which code-scanning services and editors read.
#include "report/json_values.h"
#include "report/printable.h"
#include "report/report.h"

#include <ctype.h>
#include <unistd.h>

#define SOURCE_ROOT "SRCROOT"

struct sarif {
    struct arena arena;
    const char *root; // ends in a slash
};

// Services match files by their path in the repository, and tests often run in a folder below it.
static const char *find_root(struct arena *arena) {
    char *directory = getcwd(NULL, 0);
    const char *here = arena_strdup(arena, directory ?: "");
    free(directory);
    for (size_t length = strlen(here); length > 1; length--)
        if ((!here[length] || here[length] == '/') &&
            !access(arena_printf(arena, "%.*s/.git", (int)length, here), F_OK))
            return arena_printf(arena, "%.*s/", (int)length, here);
    return arena_printf(arena, "%s/", strcmp(here, "/") != 0 ? here : "");
}

static json_t *uri_json(const char *path) {
    struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        text_printf(&uri, isalnum(*c) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
    json_t *value = json_string(text_string(&uri));
    text_deinit(&uri);
    return value;
}

static json_t *artifact_json(const struct sarif *s, const char *file) {
    char *real = realpath(file, NULL);
    const char *path = real && starts_with(real, s->root) ? real : file;
    if (starts_with(path, s->root))
        path += strlen(s->root);
    json_t *artifact = json_pack("{so}", "uri", uri_json(path));
    if (*path != '/')
        json_set_if(artifact, "uriBaseId", SOURCE_ROOT);
    free(real);
    return artifact;
}

// In a message, braces make placeholders and [text](target) makes a link.
static json_t *message_json(const char *text) {
    struct text safe = {0}, escaped = {0};
    printable_add(&safe, text);
    bool has_link = strstr(text, "](");
    for (const char *c = safe.bytes; *c; c++) {
        if (*c == '{' || *c == '}' || (has_link && strchr("[]\\", *c)))
            text_append(&escaped, *c == '{' || *c == '}' ? c : "\\", 1);
        text_append(&escaped, c, 1);
    }
    json_t *message = json_pack("{ss}", "text", text_string(&escaped));
    text_deinit(&safe);
    text_deinit(&escaped);
    return message;
}

static json_t *location_json(const struct sarif *s, const struct finding_frame *frame) {
    json_t *location = json_object();
    if (frame->file || frame->module) {
        json_t *physical =
            json_pack("{so}", "artifactLocation", artifact_json(s, frame->file ?: frame->module));
        json_t *region = frame->file && frame->line
                             ? json_pack("{sI}", "startLine", (json_int_t)frame->line)
                             : NULL;
        if (region && frame->column)
            json_object_set_new(region, "startColumn", json_integer(frame->column));
        if (region)
            json_object_set_new(physical, "region", region);
        json_object_set_new(location, "physicalLocation", physical);
    }
    if (frame->function)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{so ss}]", "fullyQualifiedName", json_text(frame->function),
                                      "kind", "function"));
    return location;
}

// GitHub rejects a result that names no file, and a kernel built without lines has none.
static json_t *main_location_json(const struct sarif *s, const struct finding *finding) {
    const struct finding_frame *best = NULL;
    EACH(site, &finding->sites)
        EACH(frame, &site->frames)
            if (!best || (frame->file && !best->file) ||
                (frame->module && !best->file && !best->module))
                best = frame;
    return best ? json_pack("[o]", location_json(s, best)) : json_array();
}

static void add_sites(struct sarif *s, json_t *result, const struct finding *finding) {
    json_t *related = json_array(), *stacks = json_array();
    EACH(site, &finding->sites) {
        json_int_t index = site - finding->sites.items;
        json_t *frames = json_array();
        EACH(frame, &site->frames)
            json_array_append_new(frames, json_pack("{so}", "location", location_json(s, frame)));
        // The schema wants the stacks distinct, which those of a race need not be.
        json_array_append_new(stacks,
                              json_pack("{so so s{sI}}", "message", message_json(site->label),
                                        "frames", frames, "properties", "site", index));
        if (!index || !site->frames.count || !site->frames.items->file)
            continue;
        json_t *location = location_json(s, site->frames.items);
        json_object_update_new(
            location, json_pack("{sI so}", "id", index, "message", message_json(site->label)));
        json_array_append_new(related, location);
    }
    json_object_update_new(result,
                           json_pack("{so so so}", "locations", main_location_json(s, finding),
                                     "relatedLocations", related, "stacks", stacks));
}

static json_t *full_message_json(struct sarif *s, const struct finding *finding) {
    return message_json(finding->advice
                            ? arena_printf(&s->arena, "%s; %s", finding->message, finding->advice)
                            : finding->message);
}

static const char *level_of(bool is_error) {
    return is_error ? "error" : "warning";
}

// Suppressed findings are left out, since GitHub would show them all the same.
static void add_results(struct sarif *s, json_t *results, const report_entries *entries) {
    EACH(each, entries) {
        const struct report_entry *entry = *each;
        enum finding_kind kind = entry->finding.kind;
        json_t *result =
            json_pack("{ss si ss so sI}", "ruleId", finding_kinds[kind].name, "ruleIndex", kind,
                      "level", level_of(finding_is_error(&entry->finding)), "message",
                      full_message_json(s, &entry->finding), "occurrenceCount",
                      (json_int_t)MAX(MIN(entry->count, INT32_MAX), 1));
        add_sites(s, result, &entry->finding);
        if (entry->ranks.count)
            json_object_set_new(result, "properties",
                                json_pack("{so}", "ranks", json_ranks(&entry->ranks)));
        json_array_append_new(results, result);
    }
}

static void add_notifications(struct sarif *s, json_t *list, const report_entries *entries,
                              const char *level) {
    EACH(entry, entries)
        json_array_append_new(list, json_pack("{ss so so}", "level", level, "message",
                                              full_message_json(s, &(*entry)->finding), "locations",
                                              main_location_json(s, &(*entry)->finding)));
}

static json_t *invocation_json(struct sarif *s, const struct report *report) {
    json_t *list = json_array();
    add_notifications(s, list, &report->refusals, "error");
    add_notifications(s, list, &report->notes, "note");
    EACH(kernel, &report->kernels)
        if (report_unchecked_launches(report, *kernel))
            json_array_append_new(
                list, json_pack("{ss so}", "level", "warning", "message",
                                message_json(arena_printf(
                                    &s->arena, "%s was not fully checked%s%s", (*kernel)->kernel,
                                    (*kernel)->note ? ": " : "", (*kernel)->note ?: ""))));
    return json_pack("{sb so}", "executionSuccessful", !report->refusals.count,
                     "toolExecutionNotifications", list);
}

static json_t *rules_json(struct sarif *s) {
    json_t *rules = json_array();
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        const struct finding_kind_info *info = &finding_kinds[kind];
        const char *both = arena_printf(&s->arena, "%s. %s.", info->summary, info->remedy);
        json_array_append_new(rules,
                              json_pack("{ss so so so s{ss}}", "id", info->name, "shortDescription",
                                        message_json(info->summary), "fullDescription",
                                        message_json(both), "help", message_json(both),
                                        "defaultConfiguration", "level", level_of(info->is_error)));
    }
    return rules;
}

void report_write_sarif(const struct report *report, const char *version, FILE *out) {
    struct sarif s = {0};
    s.root = find_root(&s.arena);
    json_t *results = json_array();
    add_results(&s, results, &report->findings);
    json_t *run = json_pack("{s{s{ss ss so}} s{s{so}} s[o] so}", "tool", "driver", "name",
                            "warpcheck", "version", version, "rules", rules_json(&s),
                            "originalUriBaseIds", SOURCE_ROOT, "uri", uri_json(s.root),
                            "invocations", invocation_json(&s, report), "results", results);
    json_finish(json_pack("{ss ss s[o]}", "$schema",
                          "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                          "sarif-schema-2.1.0.json",
                          "version", "2.1.0", "runs", run),
                out);
    arena_deinit(&s.arena);
}

#include "report/saved.h"

#include "report/suppressions.h"

#include <errno.h>
#include <jansson.h>

#define MISSING "there is no report from "

struct reader {
    struct merger *merger;
    struct report *report;
    rank_list ranks;
};

#define EACH_ITEM(item, array)                                                           \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
        for (const json_t *item = json_array_get(array, item##_index); item; item = NULL)

static const json_t *field(const json_t *object, const char *key) {
    return json_object_get(object, key);
}

static const char *text_of(struct reader *r, const json_t *object, const char *key) {
    return arena_strdup(&r->report->arena, json_string_value(field(object, key)));
}

// Tools that rewrite JSON may spell 1 as 1.0.
static uint64_t whole_number(const json_t *value) {
    double real = json_real_value(value);
    return real > 0 && real < 0x1p63 ? (uint64_t)real : (uint64_t)MAX(json_integer_value(value), 0);
}

static uint64_t number_of(const json_t *object, const char *key) {
    return whole_number(field(object, key));
}

static enum finding_kind kind_of(const json_t *finding) {
    return finding_kind_named(json_string_value(field(finding, "kind")) ?: "");
}

static void read_ranks(const json_t *object, rank_list *ranks) {
    EACH_ITEM(rank, field(object, "ranks"))
        ranks_add(ranks, (uint32_t)whole_number(rank));
}

static struct finding_site read_site(struct reader *r, const json_t *object) {
    const json_t *stack = field(object, "stack"), *thread = field(object, "thread");
    struct finding_site site = {text_of(r, object, "role") ?: "", text_of(r, object, "label"),
                                .on_device = !strcmp(text_of(r, object, "side") ?: "", "device"),
                                .has_thread = thread};
    site.label = site.label ?: site.role;
    site.range = text_of(r, object, "range");
    site.stream = text_of(r, object, "stream");
    for (size_t axis = 0; axis < 3; axis++) {
        site.thread[axis] = (uint32_t)whole_number(json_array_get(thread, axis));
        site.block[axis] = (uint32_t)whole_number(json_array_get(field(object, "block"), axis));
    }
    site.frames.items =
        ARENA_ARRAY(&r->report->arena, struct finding_frame, json_array_size(stack) + 1);
    EACH_ITEM(frame, stack)
        site.frames.items[site.frames.count++] = (struct finding_frame){
            text_of(r, frame, "function"),
            text_of(r, frame, "file"),
            text_of(r, frame, "module"),
            (uint32_t)number_of(frame, "line"),
            (uint32_t)number_of(frame, "column"),
            number_of(frame, "address"),
            .offset = number_of(frame, "offset") ?: number_of(frame, "address")};
    site.all_frames = site.frames;
    if (text_of(r, object, "kernel"))
        site.all_frames.items[site.all_frames.count++].function = text_of(r, object, "kernel");
    return site;
}

// Early reports do not say.
static bool is_culprit(const json_t *object, const struct finding *finding, const char *role) {
    if (field(object, "culprit"))
        return json_is_true(field(object, "culprit"));
    return finding->sites.count <= (finding->kind == FINDING_RACE) || !strcmp(role, "barrier") ||
           !strcmp(role, "wait");
}

// Early reports have an API error's name only in its message.
static const char *variant_of(struct reader *r, const json_t *object,
                              const struct finding *finding) {
    static const char BEFORE[] = " failed with ";
    const char *name = strstr(finding->message, BEFORE);
    if (field(object, "variant") || finding->kind != FINDING_API_ERROR || !name)
        return text_of(r, object, "variant");
    name += strlen(BEFORE);
    return arena_strndup(&r->report->arena, name, strcspn(name, ":"));
}

// Kept far from the limits of the type, so that differences cannot overflow.
static int64_t offset_of(const json_t *value) {
    return (int64_t)MAX(MIN(json_number_value(value), 0x1p60), -0x1p60);
}

static struct layout read_layout(const json_t *object) {
    struct layout layout = {
        (uint64_t)MAX(offset_of(field(object, "object_size")), 0),
        (uint32_t)number_of(object, "element_size"), .threads = number_of(object, "threads"),
        json_is_true(field(object, "per_block")), json_is_true(field(object, "whole"))};
    EACH_ITEM(span, field(object, "spans")) {
        const json_t *bytes = field(span, "bytes"), *threads = field(span, "threads");
        struct layout_span read = {
            offset_of(json_array_get(bytes, 0)), offset_of(json_array_get(bytes, 1)),
            whole_number(json_array_get(threads, 0)), whole_number(json_array_get(threads, 1))};
        for (enum span_kind kind = 0; kind < SPAN_KIND_COUNT && read.start < read.end; kind++)
            if (!strcmp(json_string_value(field(span, "kind")) ?: "", span_kind_names[kind]))
                layout_add(&layout, kind, read);
    }
    return layout;
}

static void read_entry(struct reader *r, const json_t *object, struct report_entry entry) {
    struct finding *finding = &entry.finding;
    const json_t *facts = field(object, "facts");
    finding->kind = entry.type == MESSAGE_FINDING ? kind_of(object) : 0;
    finding->is_doubtful = !strcmp(text_of(r, object, "severity") ?: "", "warning");
    finding->message = text_of(r, object, "message");
    if (entry.type == MESSAGE_REFUSAL && starts_with(finding->message, MISSING))
        return; // judged afresh
    finding->advice = text_of(r, object, "help");
    finding->variant = variant_of(r, object, finding);
    finding->facts = (struct finding_facts){strtoull(text_of(r, facts, "address") ?: "", NULL, 16),
                                            number_of(facts, "size"),
                                            text_of(r, facts, "space"),
                                            text_of(r, facts, "call"),
                                            text_of(r, facts, "error_name"),
                                            text_of(r, facts, "error_text"),
                                            (uint32_t)number_of(facts, "error_code"),
                                            text_of(r, facts, "object")};
    finding->cause = text_of(r, object, "cause");
    finding->layout = read_layout(field(object, "layout"));
    EACH_ITEM(each, field(object, "sites")) {
        struct finding_site site = read_site(r, each);
        site.is_culprit = is_culprit(each, finding, site.role);
        finding->sites.items[finding->sites.count++] = site;
    }
    struct report_entry *merged = report_merge(r->report, entry);
    merged->count += number_of(object, "count");
    merged->bytes += number_of(object, "bytes");
    read_ranks(object, &merged->ranks);
    for (size_t i = 0; !field(object, "ranks") && i < r->ranks.count; i++)
        ranks_add(&merged->ranks, r->ranks.items[i]);
}

static void read_coverage(struct reader *r, const json_t *object) {
    struct coverage *kernel = report_kernel(r->report, text_of(r, object, "kernel"));
    report_note_kernel(r->report, kernel, text_of(r, object, "note"));
    kernel->partly += number_of(object, "partly_checked");
    kernel->launches += number_of(object, "launches");
    for (unsigned check = 0; check < CHECK_COUNT; check++)
        kernel->checked[check] += number_of(field(object, "checked"), check_names[check]);
    kernel->patched += number_of(object, "checked_as_machine_code");
    kernel->deep_launches += number_of(field(object, "deep"), "launches");
    kernel->deep_blocks += number_of(field(object, "deep"), "blocks");
    kernel->deep_blocks_of += number_of(field(object, "deep"), "of_blocks");
}

// A rule is unused only if no rank used it.
static void read_rule(struct reader *r, const json_t *object) {
    struct suppression rule = {text_of(r, object, "file") ?: "", text_of(r, object, "rule") ?: "",
                               (unsigned)number_of(object, "line")};
    const char *key = arena_printf(&r->report->arena, "%s:%u:%s", rule.path, rule.line, rule.text);
    struct suppression **known = (struct suppression **)map_place_string(&r->merger->rules, key);
    if (!*known) {
        *known = arena_copy(&r->report->arena, &rule, sizeof rule);
        vec_push(&r->report->suppressions, *known);
    }
    (*known)->uses += number_of(object, "uses");
}

static void read_job(struct reader *r, const json_t *root) {
    struct merger *merger = r->merger;
    struct report *report = r->report;
    unsigned checks = field(root, "checks") ? 0 : ALL_CHECKS & ~CHECK_BIT(NAN);
    EACH_ITEM(name, field(root, "checks"))
        for (unsigned check = 0; check < CHECK_COUNT; check++)
            checks |= (unsigned)!strcmp(json_string_value(name) ?: "", check_names[check]) << check;
    report->checks |= checks;
    report->host_operators += number_of(root, "host_operators");
    report->host_library_calls += number_of(root, "host_library_calls");
    report->exempted += number_of(root, "exempted");
    merger->common_checks = merger->files ? merger->common_checks & checks : checks;
    report->on_gpu |= !strcmp(text_of(r, root, "engine") ?: "", "gpu");
    uint32_t count = (uint32_t)number_of(root, "rank_count");
    merger->mixes_jobs |= count && report->rank_count && count != report->rank_count;
    report->rank_count = MAX(report->rank_count, count);
    read_ranks(root, &r->ranks);
    EACH(rank, &r->ranks)
        if (!ranks_add(&report->ranks, *rank))
            ranks_add(&merger->repeated_ranks, *rank);
}

// A run notes a signal itself, and a merged report has its notes already.
static void read_ending(struct reader *r, const json_t *root) {
    struct report *report = r->report;
    uint8_t status = (uint8_t)number_of(root, "exit_status");
    report->exit_status = report->exit_status ?: status;
    report->signal = report->signal ?: (uint8_t)number_of(root, "signal");
    if (!status || r->ranks.count > 1)
        return;
    struct report_entry *note =
        report_add_text(report, MESSAGE_NOTE, "the program exited with status %u", status);
    EACH(rank, &r->ranks)
        ranks_add(&note->ranks, *rank);
}

static const struct {
    const char *key;
    struct report_entry model;
} LISTS[] = {
    {"findings", {.type = MESSAGE_FINDING}},
    {"suppressed", {.type = MESSAGE_FINDING, .is_suppressed = true}},
    {"refusals", {.type = MESSAGE_REFUSAL}},
    {"notes", {.type = MESSAGE_NOTE}},
};

// Returns what is wrong with the report, or NULL.
static const char *find_flaw(const json_t *root) {
    if (!json_is_number(field(root, "version")) || !json_is_array(field(root, "findings")))
        return "it has no \"version\" and \"findings\"";
    if (json_number_value(field(root, "version")) != SAVED_FORMAT_VERSION)
        return "its version is not 1, so a newer warpcheck must have saved it";
    if (number_of(root, "rank_count") > MAX_RANKS)
        return "its \"rank_count\" is absurd";
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        const json_t *list = field(root, LISTS[i].key);
        if (list && !json_is_array(list))
            return "one of its lists is not an array";
        EACH_ITEM(entry, list) {
            if (!json_is_string(field(entry, "message")) ||
                json_array_size(field(entry, "sites")) > MAX_FINDING_SITES)
                return "an entry has no \"message\", or too many \"sites\"";
            if (LISTS[i].model.type == MESSAGE_FINDING && kind_of(entry) == FINDING_KIND_COUNT)
                return "a finding is of a kind that this version does not know";
        }
    }
    EACH_ITEM(kernel, field(root, "coverage"))
        if (!json_is_string(field(kernel, "kernel")))
            return "an entry of its \"coverage\" names no kernel";
    return NULL;
}

static void read_report(struct merger *merger, const json_t *root) {
    struct reader r = {merger, merger->report};
    read_job(&r, root);
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        EACH_ITEM(object, field(root, LISTS[i].key)) {
            struct report_entry entry = LISTS[i].model;
            entry.process = r.ranks.count ? r.ranks.items[0] : merger->files;
            entry.finding.order[0] = merger->files;
            entry.finding.order[1] = object_index;
            read_entry(&r, object, entry);
        }
    }
    EACH_ITEM(kernel, field(root, "coverage"))
        read_coverage(&r, kernel);
    EACH_ITEM(rule, field(root, "suppressions"))
        read_rule(&r, rule);
    read_ending(&r, root);
    merger->files++;
    vec_deinit(&r.ranks);
}

struct err *merger_add(struct merger *merger, const char *path, FILE *file) {
    json_error_t error;
    json_t *root = json_loadf(file, 0, &error);
    if (!root && ferror(file))
        return err_create(ERR_OS, "cannot read %s: %s", path, strerror(errno));
    if (!root)
        return err_create(ERR_MALFORMED,
                          "%s:%d: this is not a whole report (%s); give a file that --json saved",
                          path, error.line, error.text);
    const char *flaw = find_flaw(root);
    if (!flaw)
        read_report(merger, root);
    json_decref(root);
    return flaw ? err_create(ERR_MALFORMED, "cannot read %s as a report: %s", path, flaw) : NULL;
}

static void mention_ranks(struct report *report, enum message_type type, const char *before,
                          const rank_list *ranks, const char *after) {
    struct text names = {0};
    ranks_describe(ranks, &names);
    if (ranks->count)
        report_add_text(report, type, "%s%s%s", before, names.bytes, after);
    text_deinit(&names);
}

void merger_finish(struct merger *merger) {
    struct report *report = merger->report;
    rank_list missing = ranks_missing(&report->ranks, report->rank_count);
    mention_ranks(report, MESSAGE_REFUSAL, MISSING, &missing,
                  arena_printf(&report->arena,
                               " of %u: the file is missing, or the rank never started",
                               report->rank_count));
    mention_ranks(report, MESSAGE_NOTE, "several files speak for ", &merger->repeated_ranks,
                  ", so these reports are from more than one run");
    if (merger->mixes_jobs)
        report_add_text(report, MESSAGE_NOTE, "these reports are from jobs of different sizes");
    if (merger->common_checks != report->checks)
        report_add_text(report, MESSAGE_NOTE, "not every run had all of the checks named below");
    report_sort(report);
    vec_deinit(&missing);
    vec_deinit(&merger->repeated_ranks);
    map_deinit(&merger->rules);
}

bool saved_by_another_rank(int descriptor, uint32_t rank, uint32_t rank_count) {
    json_t *root = json_loadfd(descriptor, 0, NULL);
    const json_t *ranks = field(root, "ranks");
    bool is_another = json_array_size(ranks) == 1 && number_of(root, "rank_count") == rank_count &&
                      whole_number(json_array_get(ranks, 0)) != rank;
    json_decref(root);
    return is_another;
}

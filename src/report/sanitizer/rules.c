#include "report/sanitizer/rules.h"

#include "finding/pattern.h"
#include "report/sanitizer/record.h"
#include "report/suppressions.h"

#include <ctype.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MAX_MATCH_STEPS = 1000000, MAX_MATCH_KIBIBYTES = 64 << 10 };

struct err *sanitizer_parse_rules(struct report *report, const char *path, const char *text) {
    struct xml_node *root = NULL;
    struct err *err = xml_parse(&report->arena, path, text, &root);
    if (err)
        return err;
    if (strcmp(root->name, "ComputeSanitizerOutput") != 0)
        return err_create(ERR_MALFORMED, "%s:%u: expected <ComputeSanitizerOutput>, not <%s>", path,
                          root->line, root->name);
    for (const struct xml_node *record = root->children; record; record = record->next) {
        const char *kind = xml_text(record, "kind");
        if (strcmp(record->name, "record") != 0 || !kind)
            return err_create(ERR_MALFORMED, "%s:%u: expected a <record> that has a <kind>", path,
                              record->line);
        struct suppression rule = {path,      kind, record->line, sanitizer_kinds_of(kind),
                                   BY_RECORD, NULL, record};
        vec_push(&report->suppressions, arena_copy(&report->arena, &rule, sizeof rule));
    }
    return NULL;
}

// The expressions are ECMAScript's, which Perl's include. The C library's regcomp would not do: it
// takes exponential time and memory on some short ones.
static bool matches_whole(const char *expression, const char *value) {
    int error = 0;
    PCRE2_SIZE place = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED,
                      PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL, &error, &place, NULL);
    if (!code)
        return false;
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    bool matches =
        limits && data && !pcre2_set_match_limit(limits, MAX_MATCH_STEPS) &&
        !pcre2_set_heap_limit(limits, MAX_MATCH_KIBIBYTES) &&
        pcre2_match(code, (PCRE2_SPTR)value, PCRE2_ZERO_TERMINATED, 0, 0, data, limits) >= 0;
    pcre2_match_data_free(data);
    pcre2_match_context_free(limits);
    pcre2_code_free(code);
    return matches;
}

// A field that the rule leaves out fits anything.
static bool fits(const char *expression, const char *value) {
    return !expression ||
           (value && (!strcmp(expression, value) || matches_whole(expression, value)));
}

static bool fits_number(const char *text, uint64_t number) {
    return !text || strtoull(text, NULL, 0) == number;
}

static bool fits_path(const char *expression, const char *path) {
    return fits(expression, path) ||
           (path && (fits(expression, path_basename(path)) ||
                     (*expression == '/' && strstr(expression, "/./") &&
                      fits(path_basename(expression), path_basename(path)))));
}

// Offsets in machine code are ignored.
static bool fits_frame(const struct xml_node *rule, const struct finding_frame *frame) {
    const char *function = xml_text(rule, "func");
    struct arena arena = {0};
    bool is_named = fits(function, frame->symbol);
    for (enum spelling way = 0; !is_named && frame->function && way < SPELLING_COUNT; way++)
        is_named = fits(function, function_spelling(&arena, frame->function, way));
    arena_deinit(&arena);
    return is_named && fits_path(xml_text(rule, "path"), frame->file) &&
           fits_path(xml_text(rule, "module"), frame->module) &&
           fits_number(xml_text(rule, "line"), frame->line);
}

static bool names_api_function(const char *function) {
    size_t prefix = starts_with(function, "cuda") ? 4 : starts_with(function, "cu") ? 2 : 0;
    return prefix && isupper((unsigned char)function[prefix]);
}

// The frames of NVIDIA's libraries, of its generated code and of the C library are not in our
// stacks.
static bool is_never_seen(const struct xml_node *frame) {
    static const char *const PARTS[] = {"libcuda",  "libc.so",       "libc\\.so",
                                        "__cudart", "__libc_start_", "__device_stub_"};
    const char *function = xml_text(frame, "func") ?: "", *module = xml_text(frame, "module") ?: "";
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strstr(function, PARTS[i]) || strstr(module, PARTS[i]))
            return true;
    return !strcmp(function, "_start") || !strcmp(function, "__assertfail");
}

// Compilers inline differently, so other frames may come between those of the rule.
static bool fits_stack(const struct xml_node *stack, const struct finding_site *site,
                       const char *call) {
    size_t next = 0, count = site ? site->all_frames.count : 0;
    for (const struct xml_node *frame = stack ? stack->children : NULL; frame;
         frame = frame->next) {
        const char *function = xml_text(frame, "func") ?: "";
        if (strcmp(frame->name, "frame") != 0 || is_never_seen(frame))
            continue;
        if (!next && names_api_function(function) && (!call || fits(function, call)))
            continue;
        while (next < count && !fits_frame(frame, &site->all_frames.items[next]))
            next++;
        if (next++ == count)
            return false;
    }
    return true;
}

static bool fits_where(const struct xml_node *parent, const struct finding_site *site) {
    const struct xml_node *where = xml_child(parent, "where");
    return !where || is_never_seen(where) ||
           (site && site->all_frames.count && fits_frame(where, site->all_frames.items));
}

static bool fits_party(const struct xml_node *party, const struct finding_site *site) {
    return fits(xml_text(party, "direction"), sanitizer_direction(site)) && fits_where(party, site);
}

static bool fits_race(const struct xml_node *what, const struct finding_site *source,
                      const struct finding_site *destination) {
    const struct xml_node *party = xml_child(what, "destination");
    bool has_destination = !party;
    for (; party; party = party->next)
        has_destination |= !strcmp(party->name, "destination") && fits_party(party, destination);
    return has_destination && fits_party(xml_child(what, "source"), source);
}

static bool fits_what(const struct xml_node *what, const struct sanitizer_record *record) {
    const struct finding_facts *facts = &record->facts;
    bool names_call =
        xml_child(what, "api") && (xml_child(what, "result") || xml_child(what, "error"));
    return (names_call || fits(xml_text(what, "text"), record->text)) &&
           fits(xml_text(what, "exception"), record->headline) &&
           fits(xml_text(what, "api"), facts->call) &&
           fits(xml_text(what, "error"), facts->error_name ?: record->problem) &&
           fits(xml_text(what, "message"), facts->error_text) &&
           fits_number(xml_text(what, "result"), facts->error_code) &&
           fits_number(xml_text(what, "size"), facts->size) &&
           (!record->other || fits_race(what, record->device, record->other) ||
            fits_race(what, record->other, record->device));
}

bool sanitizer_rule_matches(const struct xml_node *rule, const struct finding *finding) {
    struct arena arena = {0};
    struct sanitizer_record record = sanitizer_record_of(&arena, finding);
    bool matches = !strcmp(xml_text(rule, "kind"), record.kind) &&
                   fits_what(xml_child(rule, "what"), &record) && fits_where(rule, record.device) &&
                   fits_stack(xml_child(rule, "deviceStack"), record.device, "") &&
                   fits_stack(xml_child(rule, "hostStack"), record.host, record.facts.call);
    arena_deinit(&arena);
    return matches;
}

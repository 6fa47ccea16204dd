#include "report/suppressions.h"

#include "finding/pattern.h"
#include "report/printable.h"
#include "report/sanitizer/rules.h"

#include <errno.h>
#include <sys/stat.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const SUBJECTS[] = {"function", "file", "kernel", "module"};

static struct err *parse_kinds(struct suppression *rule, char *list) {
    for (const char *name; (name = strsep(&list, ","));) {
        unsigned found = 0;
        for (unsigned kind = 0; kind < FINDING_KIND_COUNT; kind++)
            found |= (unsigned)pattern_matches(name, finding_kinds[kind].name) << kind;
        rule->kinds |= found;
        if (found)
            continue;
        struct text known = {0};
        for (unsigned kind = 0; kind < FINDING_KIND_COUNT; kind++)
            text_printf(&known, "%s, ", finding_kinds[kind].name);
        struct err *err =
            err_create(ERR_MALFORMED, "%s:%u: '%s' is not a kind of finding; use %sor * for all",
                       rule->path, rule->line, name, known.bytes);
        text_deinit(&known);
        return err;
    }
    return NULL;
}

static char *take_word(char **rest) {
    char *word = *rest, *end = word + strcspn(word, BLANKS);
    *rest = end + strspn(end, BLANKS);
    *end = '\0';
    return word;
}

// KIND[,KIND...] SUBJECT PATTERN
static struct err *parse_rule(struct arena *arena, struct suppression *rule) {
    char *rest = arena_strdup(arena, rule->text), *kinds = take_word(&rest),
         *subject = take_word(&rest);
    while (rule->subject < BY_RECORD && strcmp(subject, SUBJECTS[rule->subject]) != 0)
        rule->subject++;
    if (rule->subject == BY_RECORD || !*rest)
        return err_create(
            ERR_MALFORMED,
            "%s:%u: '%s' is not a suppression; write KIND function|file|kernel|module "
            "PATTERN, as in 'race kernel histogram*'",
            rule->path, rule->line, rule->text);
    rule->pattern = rest;
    return parse_kinds(rule, kinds);
}

// A # inside a word is no comment: lambdas have one in their names.
static char *without_comment(char *line) {
    line += strspn(line, BLANKS);
    char *end = line;
    while (*end && (*end != '#' || (end > line && !strchr(BLANKS, end[-1]))))
        end++;
    while (end > line && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return line;
}

static struct err *parse_lines(struct report *report, const char *path, const char *text) {
    for (unsigned number = 1; *text; number++) {
        size_t length = strcspn(text, "\r\n");
        struct suppression rule = {
            path, without_comment(arena_strndup(&report->arena, text, length)), number};
        text += length + (starts_with(text + length, "\r\n") ? 2 : text[length] != '\0');
        if (!*rule.text)
            continue;
        struct err *err = parse_rule(&report->arena, &rule);
        if (err)
            return err;
        vec_push(&report->suppressions, arena_copy(&report->arena, &rule, sizeof rule));
    }
    return NULL;
}

static const char *after_mark(const char *text) {
    return starts_with(text, BYTE_ORDER_MARK) ? text + strlen(BYTE_ORDER_MARK) : text;
}

bool suppressions_are_xml(const char *text) {
    text = after_mark(text);
    return text[strspn(text, BLANKS "\r\n")] == '<';
}

struct err *suppressions_parse(struct report *report, const char *path, const char *text,
                               size_t length) {
    if (strlen(text) < length)
        return err_create(ERR_MALFORMED, "%s is not UTF-8 text; if it is UTF-16, convert it", path);
    return (suppressions_are_xml(text) ? sanitizer_parse_rules : parse_lines)(report, path,
                                                                              after_mark(text));
}

struct err *suppressions_load(struct report *report, const char *path) {
    struct text text = {0};
    struct stat status;
    bool is_endless =
        !stat(path, &status) && S_ISCHR(status.st_mode) && strcmp(path, "/dev/null") != 0;
    struct err *err = NULL;
    if (is_endless || !text_read_file(&text, path))
        err = err_create(ERR_OS, "cannot read the suppressions in %s: %s", path,
                         is_endless ? "it is a device" : strerror(errno));
    else
        err = suppressions_parse(report, path, text_string(&text), text.length);
    text_deinit(&text);
    return err;
}

// Cuts ":N" off the end. Returns N, or 0.
static unsigned long cut_number(char *path) {
    char *colon = strrchr(path, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return strtoul(colon + 1, NULL, 10);
}

// PATH[:LINE[:COLUMN]]. The column is not compared, since one finding stands for a whole line.
static bool matches_file(const char *pattern, const struct finding_frame *frame) {
    char *path = xstrdup(pattern);
    unsigned long last = cut_number(path), line = cut_number(path) ?: last;
    bool matches = (!line || line == frame->line) && pattern_matches_path(path, frame->file);
    free(path);
    return matches;
}

static bool matches_function(const char *pattern, const struct finding_frame *frame) {
    return frame->function && (pattern_matches_function(pattern, frame->function) ||
                               (frame->symbol && !strcmp(pattern, frame->symbol)));
}

static bool matches_site(const struct suppression *rule, const struct finding_site *site) {
    const struct finding_stack *stack = &site->all_frames;
    if (rule->subject == BY_KERNEL)
        return site->on_device && stack->count && matches_function(rule->pattern, vec_last(stack));
    EACH(frame, stack) {
        if (rule->subject == BY_FUNCTION ? matches_function(rule->pattern, frame)
            : rule->subject == BY_FILE
                ? frame->file && matches_file(rule->pattern, frame)
                : frame->module && pattern_matches_path(rule->pattern, frame->module))
            return true;
    }
    return false;
}

// Only the fault's own sites count. One finding stands for every launch and allocation that hit
// those lines, so a rule about the one that is shown would hide the others too.
static bool matches(const struct suppression *rule, const struct finding *finding) {
    if (!(rule->kinds >> finding->kind & 1))
        return false;
    if (rule->subject == BY_RECORD)
        return sanitizer_rule_matches(rule->record, finding);
    EACH(site, &finding->sites)
        if (site->is_culprit && matches_site(rule, site))
            return true;
    return false;
}

struct suppression *suppressions_match(const struct report *report, const struct finding *finding) {
    EACH(rule, &report->suppressions)
        if (matches(*rule, finding))
            return *rule;
    return NULL;
}

// What the parser would not read back as it stands becomes a wildcard.
static void add_pattern(struct text *rule, const char *name) {
    struct text safe = {0};
    printable_add(&safe, name);
    bool is_altered = strcmp(text_string(&safe), name) != 0;
    for (const char *c = text_string(&safe); *c; c++)
        text_append(rule, *c == '?' && is_altered ? "*" : strchr("#" BLANKS, *c) ? "?" : c, 1);
    text_deinit(&safe);
}

// The narrowest rule there is: when it goes stale the finding comes back, and nothing is hidden.
static bool compose_rule(const struct finding *finding, struct text *rule) {
    if (!finding->sites.count || !finding->sites.items[0].frames.count)
        return false;
    const struct finding_frame *frame = finding->sites.items[0].frames.items;
    enum suppression_subject subject = frame->file       ? BY_FILE
                                       : frame->function ? BY_FUNCTION
                                                         : BY_MODULE;
    const char *name = subject == BY_FUNCTION ? frame->function : frame->file ?: frame->module;
    if (!name)
        return false;
    if (subject != BY_FUNCTION)
        name = *short_path(name) == '/' ? path_basename(name) : short_path(name);
    struct arena arena = {0};
    text_printf(rule, "%s %s ", finding_kinds[finding->kind].name, SUBJECTS[subject]);
    add_pattern(rule, subject == BY_FUNCTION ? function_spelling(&arena, name, SPELLING_QUALIFIED)
                                             : name);
    if (subject == BY_FILE)
        text_printf(rule, ":%u", frame->line);
    arena_deinit(&arena);
    return true;
}

static void add_rules(const report_entries *entries, struct map *written, struct text *text) {
    EACH(entry, entries) {
        struct text rule = {0};
        if (compose_rule(&(*entry)->finding, &rule) && !map_get_string(written, rule.bytes)) {
            *map_place_string(written, rule.bytes) = written;
            printable_printf(text, "# %s", (*entry)->finding.message);
            text_printf(text, "\n%s\n", rule.bytes);
        }
        text_deinit(&rule);
    }
}

void suppressions_generate(const struct report *report, const char *known, FILE *out) {
    struct text text = {0};
    struct map written = {0};
    char *lines = arena_strdup(&written.keys, known);
    for (char *line; (line = strsep(&lines, "\r\n"));)
        *map_place_string(&written, without_comment(line)) = &written;
    add_rules(&report->findings, &written, &text);
    add_rules(&report->folded, &written, &text);
    bool lacks_newline = *known && known[strlen(known) - 1] != '\n';
    fprintf(out, "%s%s", lacks_newline && text.length ? "\n" : "", text_string(&text));
    text_deinit(&text);
    map_deinit(&written);
}

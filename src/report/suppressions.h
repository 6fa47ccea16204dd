// suppressions.h: findings that the user has chosen not to hear of. docs/usage.md has the format.
#pragma once

#include "report/report.h"

enum suppression_subject { BY_FUNCTION, BY_FILE, BY_KERNEL, BY_MODULE, BY_RECORD };

// Lives in the report's arena.
struct suppression {
    const char *path, *text;
    unsigned line;
    unsigned kinds; // a bit for each; none in a rule that a saved report only mentions
    enum suppression_subject subject;
    const char *pattern;
    const struct xml_node *record; // one of compute-sanitizer's
    uint64_t uses;
};

// Reads our text form or compute-sanitizer's XML. Call it before any finding is added.
struct err *suppressions_load(struct report *report, const char *path);
struct err *suppressions_parse(struct report *report, const char *path, const char *text,
                               size_t length);
// Whether the text is in compute-sanitizer's form.
bool suppressions_are_xml(const char *text);

// The first rule that matches a resolved finding, or NULL.
struct suppression *suppressions_match(const struct report *report, const struct finding *finding);
// Writes a rule for each finding, unless `known` has that line.
void suppressions_generate(const struct report *report, const char *known, FILE *out);

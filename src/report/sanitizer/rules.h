// rules.h: compute-sanitizer's suppressions: records of its XML, with fields left out or turned
// into regular expressions.
#pragma once

#include "report/report.h"
#include "report/sanitizer/xml_tree.h"

struct err *sanitizer_parse_rules(struct report *report, const char *path, const char *text);
bool sanitizer_rule_matches(const struct xml_node *rule, const struct finding *finding);

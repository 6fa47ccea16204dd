#include "finding/finding.h"

#define AS_KIND_INFO(id, name, check, is_error) {name, check, is_error},
#define AS_NAME(id, name) name,

const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT] = {FINDING_KINDS(AS_KIND_INFO)};
const char *const check_names[CHECK_COUNT] = {CHECKS(AS_NAME)};

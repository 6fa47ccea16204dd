#include "finding/finding.h"

#define AS_KIND_INFO(id, ...) {__VA_ARGS__},
#define AS_NAME(id, name) name,

const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT] = {FINDING_KINDS(AS_KIND_INFO)};
const char *const check_names[CHECK_COUNT] = {CHECKS(AS_NAME)};

#include "finding/finding.h"

#define AS_KIND_INFO(id, ...) {__VA_ARGS__},
#define AS_NAME(id, name) name,

const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT] = {FINDING_KINDS(AS_KIND_INFO)};
const char *const check_names[CHECK_COUNT] = {CHECKS(AS_NAME)};

enum finding_kind finding_kind_named(const char *name) {
    enum finding_kind kind = 0;
    while (kind < FINDING_KIND_COUNT && strcmp(name, finding_kinds[kind].name) != 0)
        kind++;
    return kind;
}

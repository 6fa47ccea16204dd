// record.h: a finding in compute-sanitizer's terms, which scripts and CTest match.
#pragma once

#include "finding/finding.h"

// The strings live in the arena. Those that do not apply are NULL.
struct sanitizer_record {
    const char *kind;     // as its XML names it
    const char *headline; // the first line of its text
    const char *text;     // as its XML has it
    const char *problem;  // of an access: "out of bounds" or "misaligned"
    struct finding_facts facts;
    const struct finding_site *device, *other, *host; // `other` is the second party to a race
    const struct finding_site *thread;
};

struct sanitizer_record sanitizer_record_of(struct arena *arena, const struct finding *finding);
// A bit for each kind of ours that a record of that kind may stand for.
unsigned sanitizer_kinds_of(const char *record_kind);
// When a host stack was taken.
const char *sanitizer_occasion(const struct finding_site *site);
// "Read" or "Write".
const char *sanitizer_direction(const struct finding_site *site);

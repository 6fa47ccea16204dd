#include "gpu/filter/verdicts.h"

#include "check/checks.h"

enum { PLACES = 1 << 14 };

static struct verdict { uint64_t key, time; } verdicts[PLACES];

// If what it loads has a say, or its pointers are not all known, it must be given the same buffers.
static uint64_t key_of(const struct kept_launch *launch) {
    const struct survey *survey = launch->survey;
    source_set used = sources_read(survey) | sources_written(survey);
    return survey->steers || (used & launch->unknown)
               ? hash_word(launch->shape, launch->fingerprint)
               : launch->shape;
}

void verdict_keep(const struct kept_launch *launch) {
    uint64_t key = key_of(launch);
    verdicts[key % PLACES] = (struct verdict){key, launch->time};
}

bool verdict_serves(const struct kept_launch *launch) {
    uint64_t key = key_of(launch);
    return !checks.is_reference && verdicts[key % PLACES].key == key &&
           kept_launch_is_steady(launch, verdicts[key % PLACES].time);
}

// advice.h: what the facts of a finding, and the source around it, say of its cause.
#pragma once

#include "report/report.h"

// causes.c. Gives an overrun its cause and advice, if they are plain to see. It may be asked again
// when more is known.
void find_cause_of_overrun(struct arena *arena, struct finding *finding);

// extent.c. A sentence on which elements the faulty accesses reach, or NULL.
const char *describe_extent(struct arena *arena, const struct finding *finding);
// "thread 5", "threads 32 to 63"
const char *describe_threads(struct arena *arena, const struct layout_span *span);
// "1,000 to 1,023", in units of so many bytes
const char *describe_range(struct arena *arena, const struct layout_span *span, int64_t unit);

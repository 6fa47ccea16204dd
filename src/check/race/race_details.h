// race_details.h: what a race's report can say beyond its two sides.
#pragma once

#include "check/race/race_report.h"

// Of two threads of one launch.
enum breadth breadth_of_race(const struct race_side *a, const struct race_side *b);
struct layout layout_of_race(const struct race_side *a, const struct race_side *b,
                             const struct object *object, int64_t offset);
// Gives the finding advice that suits the kernel's code, and returns whether there is any. The
// first side is a write.
bool advise_on_threads(struct finding_builder *builder, const struct race_side *first,
                       const struct race_side *second);
// Says which streams the finding's first two sites were in, and where those were created. If the
// finding has no advice, it is told to order the two.
void describe_streams(struct finding_builder *builder, const struct work *later,
                      const struct work *earlier);

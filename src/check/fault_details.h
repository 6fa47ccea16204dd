// fault_details.h: what a faulty access's report can say beyond its message.
#pragma once

#include "check/finding_builder.h"

// The fault as the program's author sees it, in a view that starts after its library's header.
struct fault fault_without_header(struct fault fault, struct object *copy);
// Of an overrun; any other fault has none. Its warp may be NULL.
struct layout layout_of_fault(const struct fault *whole);
// Gives the layout of a fault that had no warp the thread of the finding's first site.
void place_in_launch(struct finding *finding, const struct object *object,
                     const struct launch_summary *launch);
const char *misalignment_advice(struct finding_builder *builder, const struct fault *fault,
                                unsigned alignment);
const char *bulk_overrun_advice(const struct fault *fault); // may be NULL

// blame.h: names the launch that ended a context, or that does not end. Neither needs the lock.
#pragma once

#include "gpu/progress/markers.h"

bool blame_loss(CUresult result); // false if no launch was under way
void blame_note_stalls(void);     // call now and then
// The kernel, with no line, as a finding's culprit.
struct finding_site *builder_add_kernel(struct finding_builder *builder, const char *role,
                                        const struct gpu_kernel *kernel);

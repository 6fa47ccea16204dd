// launch_attributes.h: the attributes of a stream or a kernel node, remembered for when the program
// asks for them back.
#pragma once

#include "api/call.h"

status attributes_get(const struct map *attributes, int id, CUlaunchAttributeValue *value);
status attributes_set(struct map *attributes, int id, const CUlaunchAttributeValue *value);
status attributes_copy(struct map *attributes, const struct map *source);

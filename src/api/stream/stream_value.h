// stream_value.h: streams that write a word of memory, or wait until one has some value.
#pragma once

#include "api/stream/task.h"

status stream_value_command(const CUstreamBatchMemOpParams *operations, unsigned count,
                            unsigned flags, struct command **command);
CUDA_BATCH_MEM_OP_NODE_PARAMS stream_value_of(const struct command *command);

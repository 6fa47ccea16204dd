// event.h: events, in streams and in graphs.
#pragma once

#include "api/stream/stream.h"

status event_create(CUevent *handle, unsigned flags);
status event_destroy(CUevent handle);
void event_destroy_all(int device);
status event_record(CUevent handle, CUstream stream, unsigned flags);
status event_wait(CUstream stream, CUevent handle, unsigned flags);
status event_synchronize(CUevent handle);
status event_query(CUevent handle);
status event_elapsed(float *milliseconds, CUevent start, CUevent end);
// Makes the second stream's later work follow the first's work so far.
void event_order_streams(struct stream *first, struct stream *second);

// The command of a graph's node that records the event, or waits for it.
status event_command(CUevent handle, CUgraphNodeType type, struct command **command);
CUevent event_of(const struct command *command);
// Such a node takes effect on the event when its graph is launched, however much later it runs.
// Returns the command for this one launch.
struct command *event_bind(const struct command *command);

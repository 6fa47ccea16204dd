// order.h: follows the program's streams, events and waits on the timeline that the CPU engine
// uses. These take the engine's lock themselves. A stream is as the engine's own calls must name
// it.
//
// What cannot be followed must raise no false alarm. So after a signal that we cannot see, earlier
// work is forgotten, and work behind a wait that we cannot see is not judged.
#pragma once

#include <cuda.h>

#include "cuda/timeline.h"

// At the start of each call that could submit work or wait for it.
void order_begin_call(void);

void order_note_stream(CUstream stream, unsigned flags, const struct host_stack *created);
void order_forget_stream(CUstream stream);
// Whether the latest few thousand pieces of work have gone to more than one stream or branch.
bool order_has_several_streams(void);

// The work becomes the timeline's current work.
struct work order_submit(CUstream stream, const char *function, const struct host_stack *stack);
bool order_of_current_is_known(void);

void order_record(CUevent event, CUstream stream);
void order_wait(CUstream stream, CUevent event);
void order_share_event(CUevent event); // with another process
void order_forget_event(CUevent event);

void order_host_waits_for_stream(CUstream stream);
void order_host_waits_for_event(CUevent event);
void order_host_waits_for_moment(const struct moment *moment);
void order_host_waits_for_device(CUdevice device);
void order_host_waits_for_all(void); // as far as races go

// Says in the summary that work is left out, if there is another stream for it to race with.
void order_note_uncompared(void);
void order_note_unseen_signal(void);
void order_note_unseen_wait(CUstream stream); // which counts as such a signal too
// Whether some stream may be waiting for what the host has yet to do.
bool order_may_be_held_up(void);

// A host function may tell the host that the work before it is done. The thread that runs it calls
// the last two, which take no lock.
struct callback;
struct callback *order_submit_callback(CUstream stream);
void callback_begin(struct callback *callback);
void callback_end(struct callback *callback);

// Until the second call, this thread's work is a graph's node that follows just the moment. That
// then becomes the node's end.
void order_begin_node(const struct moment *start);
void order_end_node(struct moment *end);
void order_stream_moment(CUstream stream, struct moment *moment);
void order_stream_follows(CUstream stream, const struct moment *moment);

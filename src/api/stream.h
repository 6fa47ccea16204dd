// stream.h: streams and events.
#pragma once

#include "api/call.h"

struct stream {
    struct timeline *timeline;
    unsigned flags;
    int priority;
    uint64_t id;
};

enum { STREAM_HIGHEST_PRIORITY = -5 };

// A null handle is the default stream, legacy or per-thread as the entry point says.
status stream_resolve(CUstream handle, struct stream **stream);
struct work stream_submit(struct stream *stream);
// Makes the host wait for the stream's work so far.
void stream_drain(struct stream *stream);

status stream_create(CUstream *handle, unsigned flags, int priority);
status stream_destroy(CUstream handle);
void stream_destroy_all(void); // events too
status stream_synchronize(CUstream handle);
status stream_synchronize_device(void);
status stream_wait_event(CUstream handle, CUevent event);
status stream_get_flags(CUstream handle, unsigned *flags);
status stream_get_priority(CUstream handle, int *priority);
status stream_get_id(CUstream handle, unsigned long long *id);
status stream_priority_range(int *least, int *greatest);
status stream_check(CUstream handle);

// Call before running a host function in the stream; the function itself runs outside the lock.
status stream_reach_host_function(CUstream handle, const void *function);

status event_create(CUevent *handle, unsigned flags);
status event_destroy(CUevent handle);
status event_record(CUevent handle, CUstream stream);
status event_synchronize(CUevent handle);
status event_elapsed(float *milliseconds, CUevent start, CUevent end);

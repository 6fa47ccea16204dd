// The driver's entry points for streams and events.
#include "api/stream.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return DRIVER_CALL(stream_create(stream, flags, 0));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    return DRIVER_CALL(stream_create(stream, flags, priority));
}

CUresult cuStreamDestroy(CUstream stream) {
    return DRIVER_CALL(stream_destroy(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
    return DRIVER_CALL(stream_synchronize(stream));
}

CUresult cuStreamQuery(CUstream stream) {
    return DRIVER_CALL(stream_synchronize(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    (void)flags;
    return DRIVER_CALL(stream_wait_event(stream, event));
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    return DRIVER_CALL(stream_get_flags(stream, flags));
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    return DRIVER_CALL(stream_get_priority(stream, priority));
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    return DRIVER_CALL(stream_priority_range(least, greatest));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    return DRIVER_CALL(event_create(event, flags));
}

CUresult cuEventDestroy(CUevent event) {
    return DRIVER_CALL(event_destroy(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    return DRIVER_CALL(event_record(event, stream));
}

CUresult cuEventSynchronize(CUevent event) {
    return DRIVER_CALL(event_synchronize(event));
}

CUresult cuEventQuery(CUevent event) {
    return DRIVER_CALL(event_synchronize(event));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return DRIVER_CALL(event_elapsed(milliseconds, start, end));
}

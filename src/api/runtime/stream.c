// The runtime's entry points for streams and events. Work is always complete by the time that the
// program asks, so a query is the same as a wait.
#include "api/stream.h"

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return RUNTIME_CALL(stream_create(stream, 0, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return RUNTIME_CALL(stream_create(stream, flags, 0));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return RUNTIME_CALL(stream_create(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return RUNTIME_CALL(stream_destroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return RUNTIME_CALL(stream_synchronize(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return RUNTIME_CALL(stream_synchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    (void)flags;
    return RUNTIME_CALL(stream_wait_event(stream, event));
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    return RUNTIME_CALL(stream_get_flags(stream, flags));
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return RUNTIME_CALL(stream_get_priority(stream, priority));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    return RUNTIME_CALL(stream_get_id(stream, id));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
    return RUNTIME_CALL(stream_check(stream) ?: ANSWER(device, 0));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *capturing) {
    return RUNTIME_CALL(stream_check(stream) ?: ANSWER(capturing, cudaStreamCaptureStatusNone));
}

// A stream's attributes affect only speed.
cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue *value) {
    (void)attribute, (void)value;
    return RUNTIME_CALL(stream_check(stream));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return RUNTIME_CALL(stream_priority_range(least, greatest));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    status result = RUNTIME_CALL(stream_reach_host_function(stream, (const void *)function));
    if (!result)
        function(data);
    return result;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data,
                                  unsigned flags) {
    (void)flags;
    status result = RUNTIME_CALL(stream_reach_host_function(stream, (const void *)function));
    if (!result)
        function(stream, cudaSuccess, data);
    return result;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return RUNTIME_CALL(event_create(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return RUNTIME_CALL(event_create(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return RUNTIME_CALL(event_destroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return RUNTIME_CALL(event_record(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    (void)flags;
    return RUNTIME_CALL(event_record(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return RUNTIME_CALL(event_synchronize(event));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return RUNTIME_CALL(event_synchronize(event));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return RUNTIME_CALL(event_elapsed(milliseconds, start, end));
}

// The runtime's entry points for streams and events, where they differ from the driver's.
#include "api/stream/stream.h"

#include "api/stream/event.h"

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return RUNTIME_CALL(stream_create(stream, 0, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return RUNTIME_CALL(stream_create(stream, flags, 0));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return RUNTIME_CALL(stream_priority_range(least, greatest));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return RUNTIME_CALL(event_create(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return RUNTIME_CALL(event_create(event, flags));
}

// The driver's entry points for streams and events, where they differ from the runtime's.
#include "api/stream/stream.h"

#include "api/stream/event.h"
#include "api/stream/stream_value.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    return DRIVER_CALL(stream_create(stream, flags, 0));
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context) {
    return DRIVER_CALL(WITH_STREAM(handle, ANSWER(context, stream->context)));
}

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green) {
    if (green)
        *green = NULL;
    return DRIVER_CALL(
        WITH_STREAM(handle, context ? ANSWER(context, stream->context) : cudaSuccess));
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    return DRIVER_CALL(stream_priority_range(least, greatest));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    return DRIVER_CALL(event_create(event, flags));
}

static status submit(CUstream handle, const CUstreamBatchMemOpParams *operations, unsigned count,
                     unsigned flags) {
    struct command *command = NULL;
    return WITH_STREAM(handle, stream_value_command(operations, count, flags, &command)
                                   ?: stream_submit(stream, command));
}

// Waits and writes are laid out alike, and a narrow value is the low half of a wide one.
static status submit_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address,
                         uint64_t value, unsigned flags) {
    CUstreamBatchMemOpParams operation = {
        .waitValue = {type, address, .value64 = value, .flags = flags}};
    return submit(stream, &operation, 1, 0);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                             unsigned flags) {
    return DRIVER_CALL(submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags));
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                             unsigned flags) {
    return DRIVER_CALL(submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags));
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags) {
    return DRIVER_CALL(submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags));
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned flags) {
    return DRIVER_CALL(submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags));
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations,
                            unsigned flags) {
    return DRIVER_CALL(submit(stream, operations, count, flags));
}

// Frees device memory from an exit handler that runs after the driver has shut down.
#include "expect.h"

#include <cuda.h>

static CUdeviceptr buffer;

static void free_buffer(void) {
    cuMemFree(buffer);
}

int main(void) {
    CUcontext context;
    atexit(free_buffer);
    OK(cuInit(0));
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cuMemAlloc(&buffer, 64));
}

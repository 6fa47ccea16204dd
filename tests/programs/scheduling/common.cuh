#pragma once

#include "../cases/case.cuh"

struct Stream {
    cudaStream_t handle;
    explicit Stream(unsigned flags = cudaStreamNonBlocking) {
        cudaStreamCreateWithFlags(&handle, flags);
    }
    ~Stream() {
        cudaStreamDestroy(handle);
    }
    operator cudaStream_t() const {
        return handle;
    }
};

// Zeroed words that the host and the device share.
struct Pinned {
    volatile int *data;
    explicit Pinned(size_t count) {
        cudaMallocHost((void **)&data, count * sizeof(int));
        while (count--)
            data[count] = 0;
    }
    ~Pinned() {
        cudaFreeHost((void *)data);
    }
    operator volatile int *() const {
        return data;
    }
};

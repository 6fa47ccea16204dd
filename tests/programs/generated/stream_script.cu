// Does what its arguments say, five to a step: ACTION STREAM BUFFER FIRST COUNT, in words.
// Stream 0 is the legacy default stream, and only the last is non-blocking.
#include <cstdlib>
#include <cstring>

enum { STREAMS = 68, BUFFERS = 2, WORDS = 1024, THREADS = 64, REREADS = 40 };

__device__ int own_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// A read counts only if its value is used.
__device__ void use(int value) {
    if (value == -1)
        __trap();
}

__global__ void read(int *words, int count) {
    if (own_index() < count)
        use(words[own_index()]);
}

__global__ void read_backwards(int *words, int count) {
    if (own_index() < count)
        use(words[count - 1 - own_index()]);
}

__global__ void reread(int *words, int count) {
    for (int turn = 0; turn < REREADS; turn++)
        for (int i = threadIdx.x; i < count; i += blockDim.x)
            use(words[(7 * i + turn) % count]);
}

__global__ void write(int *words, int count) {
    if (own_index() < count)
        words[own_index()] = 1;
}

__global__ void update(int *words, int count) {
    if (own_index() < count)
        words[own_index()]++;
}

__global__ void tally(int *words, int count) {
    if (own_index() < count)
        atomicAdd(&words[own_index()], 1);
}

static const struct {
    const char *name;
    void (*function)(int *, int);
} KERNELS[] = {{"read", read},     {"read_backwards", read_backwards},
               {"reread", reread}, {"write", write},
               {"update", update}, {"tally", tally}};

int main(int argc, char **argv) {
    cudaStream_t streams[STREAMS] = {};
    cudaEvent_t event;
    int *buffers[BUFFERS], *outputs[STREAMS];
    cudaEventCreate(&event);
    for (int i = 0; i < STREAMS; i++) {
        if (i)
            cudaStreamCreateWithFlags(&streams[i], i > 2 ? cudaStreamNonBlocking : 0);
        cudaMalloc(&outputs[i], WORDS * sizeof(int));
    }
    for (int *&buffer : buffers) {
        cudaMalloc(&buffer, WORDS * sizeof(int));
        cudaMemset(buffer, 0, WORDS * sizeof(int));
    }
    cudaDeviceSynchronize();

    for (char **step = argv + 1; step < argv + argc; step += 5) {
        int index = atoi(step[1]), count = atoi(step[4]);
        int *words = buffers[atoi(step[2])] + atoi(step[3]);
        cudaStream_t stream = streams[index];
        for (const auto &kernel : KERNELS)
            if (!strcmp(*step, kernel.name))
                kernel.function<<<count / THREADS + 1, THREADS, 0, stream>>>(words, count);
        if (!strcmp(*step, "fill"))
            cudaMemsetAsync(words, 0, count * sizeof(int), stream);
        if (!strcmp(*step, "copy"))
            cudaMemcpyAsync(outputs[index], words, count * sizeof(int), cudaMemcpyDefault, stream);
        if (!strcmp(*step, "record"))
            cudaEventRecord(event, stream);
        if (!strcmp(*step, "wait"))
            cudaStreamWaitEvent(stream, event);
        if (!strcmp(*step, "synchronise"))
            cudaStreamSynchronize(stream);
    }
    return cudaDeviceSynchronize();
}

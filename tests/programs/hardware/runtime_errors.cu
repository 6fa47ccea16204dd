// What the runtime API returns when it is misused, or used at the edge of what it allows.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

#define SHOW(call) show(#call, (call))
#define LAUNCH(...) (__VA_ARGS__, show(#__VA_ARGS__, cudaPeekAtLastError()))

__device__ int table[4];
__global__ void empty() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void staged(int *out) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = 1;
    __syncthreads();
    *out = tile[0];
}

static void show(const char *call, cudaError_t status) {
    printf("%s: %s, then %s\n", call, cudaGetErrorName(status),
           cudaGetErrorName(cudaGetLastError()));
}

static void allocations(char *device, char *pinned, char *host) {
    void *p = host;
    SHOW(cudaMalloc(&p, 0));
    printf("null: %d\n", p == nullptr);
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMalloc(&p, size_t(1) << 50));
    SHOW(cudaMallocHost(&p, 0));
    SHOW(cudaHostAlloc(&p, 16, 0x100));
    SHOW(cudaMallocManaged(&p, 0));
    SHOW(cudaMallocManaged(&p, 16, 0));
    SHOW(cudaMallocAsync(&p, 0, nullptr));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(device + 4));
    SHOW(cudaFree(host));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeAsync(nullptr, nullptr));
    SHOW(cudaMalloc(&p, 16));
    SHOW(cudaFreeAsync(p, nullptr));
    SHOW(cudaMallocAsync(&p, 16, nullptr));
    SHOW(cudaFree(p));
    SHOW(cudaMallocManaged(&p, 16));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
    SHOW(cudaFree(p));
    SHOW(cudaHostGetDevicePointer(&p, host, 0));
    unsigned flags = 0;
    SHOW(cudaHostGetFlags(&flags, host));
    SHOW(cudaHostGetFlags(&flags, pinned));
    printf("flags: %u\n", flags);
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostRegister(host, 1024, 0));
    SHOW(cudaHostRegister(host, 1024, 0));
    SHOW(cudaHostUnregister(host));
    size_t pitch = 0;
    SHOW(cudaMallocPitch(&p, &pitch, 100, 3));
    printf("pitch: %zu\n", pitch);
    SHOW(cudaFree(p));
    for (char *pointer : {device + 8, pinned, host, (char *)nullptr}) {
        cudaPointerAttributes is = {};
        SHOW(cudaPointerGetAttributes(&is, pointer));
        printf("type %d, device %d, pointers %d %d\n", is.type, is.device,
               is.devicePointer == pointer, is.hostPointer == pointer);
    }
}

static void copies(char *device, char *pinned, char *host) {
    SHOW(cudaMemcpy(device, host, 1001, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device + 1, 1000, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, pinned + 900, 200, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyKind(9)));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(pinned, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(device, 512, host, 16, 16, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(device, 0, 1001));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset2D(device, 8, 0, 16, 2));
    SHOW(cudaMemcpyToSymbol(table, host, 17));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 16));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol((const void *)host, host, 4));
    SHOW(cudaMemPrefetchAsync(device, 4, {cudaMemLocationTypeDevice, 0}, 0));
}

static void launches(int *out) {
    LAUNCH(empty<<<0, 1>>>());
    LAUNCH(empty<<<1, 0>>>());
    LAUNCH(empty<<<1, 1025>>>());
    LAUNCH(empty<<<1, dim3(40, 30)>>>());
    LAUNCH(empty<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(empty<<<dim3(1, 65536), 1>>>());
    LAUNCH(empty<<<1, 1, 49152>>>());
    LAUNCH(empty<<<1, 1, 49153>>>());
    LAUNCH(staged<<<1, 1, 46000>>>(out));
    LAUNCH(bounded<<<1, 65>>>());
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 70000));
    LAUNCH(empty<<<1, 1, 70000>>>());
    SHOW(cudaLaunchKernel((void *)show, 1, 1, nullptr));
    SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, nullptr));
    SHOW(cudaLaunchCooperativeKernel((void *)empty, 1000000, 32, nullptr));
    cudaFuncAttributes attributes;
    SHOW(cudaFuncGetAttributes(&attributes, (void *)show));
    SHOW(cudaFuncGetAttributes(&attributes, staged));
    printf("shared %zu, dynamic %d\n", attributes.sharedSizeBytes,
           attributes.maxDynamicSharedSizeBytes);
    size_t room = 0;
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&room, staged, 1, 64));
    printf("room: %zu\n", room);
    SHOW(cudaDeviceSynchronize());
}

static void handles() {
    int value = 0;
    size_t limit = 0;
    float elapsed = 0;
    cudaDeviceProp properties;
    cudaStream_t stream;
    cudaEvent_t fresh, untimed;
    SHOW(cudaSetDevice(64));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaGetDeviceProperties(&properties, 64));
    SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaDeviceGetLimit(&limit, cudaLimit(99)));
    for (cudaLimit which : {cudaLimitStackSize, cudaLimitMallocHeapSize}) {
        SHOW(cudaDeviceGetLimit(&limit, which));
        printf("limit: %zu\n", limit);
    }
    SHOW(cudaStreamCreateWithFlags(&stream, 8));
    SHOW(cudaStreamDestroy(nullptr));
    SHOW(cudaEventCreateWithFlags(&fresh, 0x100));
    SHOW(cudaEventCreate(&fresh));
    SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SHOW(cudaEventQuery(fresh));
    SHOW(cudaEventSynchronize(fresh));
    SHOW(cudaStreamWaitEvent(nullptr, fresh));
    SHOW(cudaEventElapsedTime(&elapsed, fresh, fresh));
    SHOW(cudaEventRecord(untimed));
    SHOW(cudaEventSynchronize(untimed));
    SHOW(cudaEventElapsedTime(&elapsed, untimed, untimed));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaEventDestroy(fresh));
    SHOW(cudaEventDestroy(untimed));
}

int main() {
    char *device, *pinned, *host = static_cast<char *>(calloc(4096, 1));
    cudaMalloc(&device, 1000);
    cudaMallocHost(&pinned, 1000);
    copies(device, pinned, host);
    launches(reinterpret_cast<int *>(device));
    handles();
    allocations(device, pinned, host);
    SHOW(cudaDeviceReset());
    SHOW(cudaFree(device));
    free(host);
}

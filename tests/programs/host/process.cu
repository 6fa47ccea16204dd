// Overruns a buffer, then behaves as its first argument says.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

__device__ __forceinline__ void store(int *cells, int index) {
    cells[index] = 1; // the overrun
}

__device__ __noinline__ void outer(int *cells, int index) {
    store(cells, index); // the inlined call
}

template <class T> __global__ void overrun(T *cells) {
    if (blockIdx.x + threadIdx.x == 0)
        printf("from the kernel\n");
    outer(cells, blockIdx.x * blockDim.x + threadIdx.x); // the real call
}

__global__ void endless(volatile int *cells) {
    for (unsigned long long i = 1; i; i++)
        cells[0] = int(i);
}

static sigjmp_buf recovery;

static void touch_under_own_handler(int *cells) {
    signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
    if (!sigsetjmp(recovery, 1))
        *(volatile int *)cells = 1;
    puts("recovered");
}

static void use_cuda_after_fork() {
    void *more;
    if (fork() == 0)
        _exit(cudaMalloc(&more, 4));
    int status;
    wait(&status);
    printf("child: %d\n", WEXITSTATUS(status));
}

int main(int argc, char **argv) {
    std::string action = argc > 1 ? argv[1] : "";
    if (action == "idle")
        return 0;
    int *cells;
    cudaMalloc(&cells, 400); // the allocation
    if (action == "close")
        for (int file = 3; file < 1024; file++)
            close(file);
    for (int round = 0; round < 2; round++)
        overrun<<<64, 256>>>(cells); // the launch
    if (action == "echo")
        for (int c = printf("%s|%s|", argv[2], getenv("LD_PRELOAD")); (c = getchar()) != EOF;)
            putchar(c);
    if (action == "abort")
        abort();
    if (action == "hang")
        endless<<<1, 1>>>(cells);
    if (action == "handler")
        touch_under_own_handler(cells);
    if (action == "fork")
        use_cuda_after_fork();
    cudaFree(cells);
    return action == "exit" ? 7 : 0;
}

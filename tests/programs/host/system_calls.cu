// Hands the free part of a page to every kind of system call, while pending work uses the rest.
// Usage: system_calls pinned|managed copy|kernel [thread]
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <fstream>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <thread>
#include <unistd.h>

extern "C" ssize_t __pread64_chk(int, void *, size_t, off_t, size_t);
extern "C" ssize_t __read_chk(int, void *, size_t, size_t);

constexpr int SIZE = 512, BUSY = 2048;
static char *spare, *device;
static int file, ends[2], sockets[2], poller, failures;
static bool by_kernel, on_thread;
static cudaStream_t stream;

__global__ void fill(char *bytes) {
    bytes[threadIdx.x] = 1;
}

template <class T> T *as(int offset = 0) {
    return (T *)(spare + offset);
}

// Each call gets work of its own, since the host is watched afresh after each submission.
template <class Call> void attempt(const char *name, Call call) {
    memset(spare, 0, BUSY);
    lseek(file, 0, SEEK_SET);
    if (by_kernel)
        fill<<<1, 1024, 0, stream>>>(spare + BUSY);
    else
        cudaMemcpyAsync(spare + BUSY, device, 1024, cudaMemcpyDefault, stream);
    auto run = [&] {
        if (!call())
            failures += printf("%s: %s\n", name, strerror(errno)) > 0;
    };
    if (on_thread)
        std::thread(run).join();
    else
        run();
    cudaStreamSynchronize(stream);
}
#define TRY(...) attempt(#__VA_ARGS__, [&] { return __VA_ARGS__; })

// The vector and the header are on the page too.
static iovec *vector() {
    return &(*as<iovec>(SIZE) = {spare, SIZE});
}

static mmsghdr *message() {
    as<mmsghdr>(2 * SIZE)->msg_hdr = {nullptr, 0, vector(), 1};
    return as<mmsghdr>(2 * SIZE);
}

static long futex(int operation, int value, const timespec *timeout = nullptr) {
    return syscall(SYS_futex, spare, operation, value, timeout);
}

static bool child_is_waited_for() {
    pid_t child = fork();
    if (!child)
        _exit(spare[0] + 3);
    return waitpid(child, as<int>(), 0) == child && WEXITSTATUS(*as<int>()) == 3;
}

static bool mutex_is_contended() {
    auto *mutex = as<pthread_mutex_t>();
    pthread_mutex_lock(mutex);
    std::thread other([&] { pthread_mutex_lock(mutex), pthread_mutex_unlock(mutex); });
    usleep(2000);
    pthread_mutex_unlock(mutex);
    other.join();
    return true;
}

static bool stream_is_whole() {
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    return std::ofstream(name, std::ios::in).write(spare, BUSY).flush().good();
}

int main(int argc, char **argv) {
    strcmp(argv[1], "pinned") ? cudaMallocManaged(&spare, 4096) : cudaMallocHost(&spare, 4096);
    by_kernel = !strcmp(argv[2], "kernel");
    on_thread = argc > 3;
    cudaMalloc(&device, 1024);
    cudaMemset(device, 1, 1024);
    cudaStreamCreate(&stream);
    file = memfd_create("data", 0);
    poller = epoll_create1(0);
    epoll_event writable = {EPOLLOUT};
    if (pipe(ends) || socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) ||
        epoll_ctl(poller, EPOLL_CTL_ADD, ends[1], &writable))
        return 2;

    TRY(write(file, spare, SIZE) == SIZE && pwrite(file, spare, SIZE, SIZE) == SIZE);
    TRY(read(file, spare, SIZE) == SIZE && pread(file, spare, SIZE, 0) == SIZE);
    TRY(__read_chk(file, spare, SIZE, SIZE) == SIZE);
    TRY(__pread64_chk(file, spare, SIZE, 0, SIZE) == SIZE);
    TRY(writev(file, vector(), 1) == SIZE && pwritev2(file, vector(), 1, 0, 0) == SIZE);
    TRY(readv(file, vector(), 1) == SIZE && preadv2(file, vector(), 1, 0, 0) == SIZE);
    TRY(syscall(SYS_write, file, spare, SIZE) == SIZE &&
        syscall(SYS_pread64, file, spare, 8, 0) == 8);
    TRY(send(sockets[0], spare, SIZE, 0) == SIZE && recv(sockets[1], spare, SIZE, 0) == SIZE);
    TRY(sendto(sockets[0], spare, SIZE, 0, nullptr, 0) == SIZE &&
        recvfrom(sockets[1], spare, SIZE, 0, nullptr, nullptr) == SIZE);
    TRY(sendmsg(sockets[0], &message()->msg_hdr, 0) == SIZE &&
        recvmsg(sockets[1], &message()->msg_hdr, 0) == SIZE);
    TRY(sendmmsg(sockets[0], message(), 1, 0) == 1 &&
        recvmmsg(sockets[1], message(), 1, 0, nullptr) == 1);
    TRY(vmsplice(ends[1], vector(), 1, 0) == SIZE && !ioctl(ends[0], FIONREAD, as<int>(SIZE)) &&
        read(ends[0], spare, SIZE) == SIZE);
    TRY(process_vm_readv(getpid(), vector(), 1, vector(), 1, 0) == SIZE || errno == EPERM);
    TRY(getrandom(spare, 256, 0) == 256 && getcwd(spare, BUSY));
    TRY(readlink(strcpy(spare + 1024, "/proc/self/exe"), spare, SIZE) > 0);
    TRY(!stat(strcpy(spare + 1024, "/"), as<struct stat>()) && !uname(as<utsname>()));
    TRY(syscall(SYS_getdents64, dirfd(opendir("/")), spare, BUSY) > 0);
    TRY(!poll(as<pollfd>(), 0, 0) && epoll_wait(poller, as<epoll_event>(), 1, 0) == 1);
    TRY(!nanosleep(as<timespec>(), nullptr) && !syscall(SYS_clock_gettime, 0, spare));
    TRY(!sigprocmask(SIG_BLOCK, as<sigset_t>(), as<sigset_t>(SIZE)) && !pipe(as<int>()));
    TRY(futex(FUTEX_WAKE, 1) == 0 && futex(FUTEX_WAKE_PRIVATE, 1) == 0);
    TRY(futex(FUTEX_WAIT, 0, as<timespec>(SIZE)) == -1 && errno == ETIMEDOUT);
    TRY(futex(FUTEX_WAIT_PRIVATE, 1) == -1 && errno == EAGAIN);
    TRY(futex(FUTEX_LOCK_PI, 0) == 0 && futex(FUTEX_UNLOCK_PI, 0) == 0);
    TRY(stream_is_whole());
    TRY(child_is_waited_for());
    TRY(mutex_is_contended());

    cudaStreamDestroy(stream);
    cudaFree(device);
    strcmp(argv[1], "pinned") ? cudaFree(spare) : cudaFreeHost(spare);
    puts(failures ? "wrong" : "ok");
    return failures;
}

#include "check/host_memory/io.h"

#include "loader/libc_calls.h"

#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static const struct io_watcher *watcher;

struct buffers {
    const struct iovec *items;
    size_t count;
    bool are_written;
    // The first byte that pending work uses, and how many come before it.
    uint64_t clash, clash_position;
};

// A bad list is for the call itself to reject, so it is only read when there is a need.
static void before_io(struct buffers *buffers) {
    uint64_t position = 0;
    for (size_t i = 0; watcher->is_active() && i < buffers->count; i++) {
        uint64_t start = (uint64_t)buffers->items[i].iov_base,
                 clash = watcher->lend(start, buffers->items[i].iov_len, buffers->are_written);
        if (clash && !buffers->clash) {
            buffers->clash = clash;
            buffers->clash_position = position + clash - start;
        }
        position += buffers->items[i].iov_len;
    }
}

// Only now is it known how far the call got.
static void after_io(const struct buffers *buffers, ssize_t moved, bool has_failed) {
    int program_errno = errno;
    uint64_t first = has_failed && errno == EFAULT && buffers->count == 1
                         ? (uint64_t)buffers->items->iov_base
                         : 0;
    if (buffers->clash && moved > (ssize_t)buffers->clash_position)
        watcher->on_race(buffers->clash, buffers->are_written);
    else if (first && watcher->on_bad_buffer)
        watcher->on_bad_buffer(first, buffers->items->iov_len, buffers->are_written);
    errno = program_errno;
}

#define ONE(bytes) &(struct iovec){(void *)buffer, bytes}, 1
#define MANY(list, count) list, (unsigned)(count) <= IOV_MAX && (list) ? (size_t)(count) : 0
#define OF_MESSAGE MANY(message ? message->msg_iov : NULL, message ? message->msg_iovlen : 0)
#define PLAIN (int file, void *buffer, size_t size)
#define PLAIN_WITH(...) (int file, void *buffer, size_t size, __VA_ARGS__)

// clang-format off
#define SYSTEM_CALLS(X) /* name, parameters, arguments, buffers, whether they are written */ \
    X(read, PLAIN, (file, buffer, size), ONE(size), true) \
    X(__read_chk, PLAIN_WITH(size_t room), (file, buffer, size, room), ONE(size), true) \
    X(pread, PLAIN_WITH(off_t at), (file, buffer, size, at), ONE(size), true) \
    X(pread64, PLAIN_WITH(off_t at), (file, buffer, size, at), ONE(size), true) \
    X(__pread_chk, PLAIN_WITH(off_t at, size_t room), (file, buffer, size, at, room), ONE(size), true) \
    X(__pread64_chk, PLAIN_WITH(off_t at, size_t room), (file, buffer, size, at, room), ONE(size), true) \
    X(recv, PLAIN_WITH(int flags), (file, buffer, size, flags), ONE(size), true) \
    X(__recv_chk, PLAIN_WITH(size_t room, int flags), (file, buffer, size, room, flags), ONE(size), true) \
    X(recvfrom, PLAIN_WITH(int flags, void *peer, void *length), \
      (file, buffer, size, flags, peer, length), ONE(size), true) \
    X(readv, (int file, struct iovec *list, int count), (file, list, count), MANY(list, count), true) \
    X(recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags), OF_MESSAGE, true) \
    X(write, PLAIN, (file, buffer, size), ONE(size), false) \
    X(pwrite, PLAIN_WITH(off_t at), (file, buffer, size, at), ONE(size), false) \
    X(pwrite64, PLAIN_WITH(off_t at), (file, buffer, size, at), ONE(size), false) \
    X(send, PLAIN_WITH(int flags), (file, buffer, size, flags), ONE(size), false) \
    X(sendto, PLAIN_WITH(int flags, void *peer, socklen_t length), \
      (file, buffer, size, flags, peer, length), ONE(size), false) \
    X(writev, (int file, struct iovec *list, int count), (file, list, count), MANY(list, count), false) \
    X(sendmsg, (int file, struct msghdr *message, int flags), (file, message, flags), OF_MESSAGE, false)

#define STREAM_CALLS(X) \
    X(fread, (void *buffer, size_t size, size_t count, void *file), (buffer, size, count, file), true) \
    X(__fread_chk, (void *buffer, size_t room, size_t size, size_t count, void *file), \
      (buffer, room, size, count, file), true) \
    X(fwrite, (void *buffer, size_t size, size_t count, void *file), (buffer, size, count, file), false)

#define HOOK(name, parameters, arguments, moved, has_failed, ...) \
    static ssize_t(*real_##name) parameters; \
    static ssize_t hook_##name parameters { \
        struct buffers buffers = {__VA_ARGS__}; \
        before_io(&buffers); \
        ssize_t result = real_##name arguments; \
        after_io(&buffers, moved, has_failed); \
        return result; \
    }
#define AS_SYSTEM_HOOK(name, parameters, arguments, ...) \
    HOOK(name, parameters, arguments, result, result < 0, __VA_ARGS__)
#define AS_STREAM_HOOK(name, parameters, arguments, are_written) \
    HOOK(name, parameters, arguments, result * (ssize_t)size, (size_t)result < count, \
         ONE(size * count), are_written)
#define AS_REDIRECT(name, ...) REDIRECT(name);

SYSTEM_CALLS(AS_SYSTEM_HOOK)
STREAM_CALLS(AS_STREAM_HOOK)

void io_watch(const struct io_watcher *given) {
    watcher = given;
    SYSTEM_CALLS(AS_REDIRECT)
    STREAM_CALLS(AS_REDIRECT)
}
// clang-format on

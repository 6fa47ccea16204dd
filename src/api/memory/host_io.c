// Stand-ins for the C library's I/O functions; the takeover module sends the program's calls here.
// A system call on a guarded page would fail with EFAULT where other code would fault, so the
// buffer is checked and opened first. It fails in the same way on device memory, which is reported.
#include "api/call.h"
#include "check/faults.h"
#include "check/race/guard.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void before_io(const void *buffer, size_t size, bool is_write) {
    if (!is_device_address((uint64_t)buffer))
        return;
    api_lock();
    guard_open_range((uint64_t)buffer, size, is_write);
    api_unlock();
}

// Afterwards, because a call that copies the bytes itself has been reported for its fault.
static void after_io(const void *buffer, size_t size, bool is_write) {
    if (!is_device_address((uint64_t)buffer) || errno != EFAULT || !size)
        return;
    api_lock();
    report_system_call((uint64_t)buffer, size, is_write);
    api_unlock();
    errno = EFAULT;
}

ssize_t read_checked(int file, void *buffer, size_t size, size_t room) __asm__("__read_chk");
size_t fread_checked(void *buffer, size_t room, size_t size, size_t count,
                     FILE *file) __asm__("__fread_chk");

#define HOOK(type, name, parameters, bytes, is_write, call) \
    EXPORT type warpcheck_hook_##name parameters {          \
        before_io(buffer, bytes, is_write);                 \
        type result = call;                                 \
        after_io(buffer, bytes, is_write);                  \
        return result;                                      \
    }

// clang-format off
HOOK(ssize_t, read, (int file, void *buffer, size_t size), size, true, read(file, buffer, size))
HOOK(ssize_t, __read_chk, (int file, void *buffer, size_t size, size_t room), size, true,
     read_checked(file, buffer, size, room))
HOOK(ssize_t, pread, (int file, void *buffer, size_t size, off_t at), size, true,
     pread(file, buffer, size, at))
HOOK(ssize_t, pread64, (int file, void *buffer, size_t size, off_t at), size, true,
     pread(file, buffer, size, at))
HOOK(ssize_t, recv, (int file, void *buffer, size_t size, int flags), size, true,
     recv(file, buffer, size, flags))
HOOK(size_t, fread, (void *buffer, size_t size, size_t count, FILE *file), size * count, true,
     fread(buffer, size, count, file))
HOOK(size_t, __fread_chk, (void *buffer, size_t room, size_t size, size_t count, FILE *file),
     size * count, true, fread_checked(buffer, room, size, count, file))
HOOK(ssize_t, write, (int file, const void *buffer, size_t size), size, false,
     write(file, buffer, size))
HOOK(ssize_t, pwrite, (int file, const void *buffer, size_t size, off_t at), size, false,
     pwrite(file, buffer, size, at))
HOOK(ssize_t, pwrite64, (int file, const void *buffer, size_t size, off_t at), size, false,
     pwrite(file, buffer, size, at))
HOOK(ssize_t, send, (int file, const void *buffer, size_t size, int flags), size, false,
     send(file, buffer, size, flags))
HOOK(size_t, fwrite, (const void *buffer, size_t size, size_t count, FILE *file), size * count,
     false, fwrite(buffer, size, count, file))
// clang-format on

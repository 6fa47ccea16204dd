#include "api/stream/threads.h"

#include "base/alloc.h"
#include "base/old_glibc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// The file says "running", or starts with the number of the system call that the thread is in.
static bool is_active(DIR *threads, long id) {
    char text[64];
    snprintf(text, sizeof text, "%ld/syscall", id);
    int file = openat(dirfd(threads), text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(length, 0)] = 0;
    long call = strtol(text, NULL, 10);
    return starts_with(text, "running") || call == SYS_nanosleep || call == SYS_clock_nanosleep;
}

bool another_thread_is_active(void) {
    DIR *threads = opendir("/proc/self/task");
    bool found = false;
    for (const struct dirent *entry; threads && !found && (entry = readdir(threads));) {
        long id = strtol(entry->d_name, NULL, 10);
        found = id && id != gettid() && is_active(threads, id);
    }
    if (threads)
        closedir(threads);
    return found;
}

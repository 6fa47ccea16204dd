// old_glibc.h: what Linux has but glibc 2.28, the oldest that the sources build with, does not
// name.
#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void) {
    return (pid_t)syscall(SYS_gettid);
}
#endif

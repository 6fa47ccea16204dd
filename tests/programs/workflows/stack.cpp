// Prints its own backtrace as glibc does, then a line of facts about each frame. With an argument
// it crashes first, and prints them from the signal handler.
#include <csignal>
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#ifdef REBUILT
__attribute__((used)) void added(volatile int *cells) {
    for (int i = 0; i < 9; i++)
        cells[i] = cells[2 * i];
}
#endif

__attribute__((noinline)) static void print_stack() {
    void *frames[32];
    int count = backtrace(frames, 32); // innermost
    backtrace_symbols_fd(frames, count, STDERR_FILENO);
    for (int i = 0; i < count; i++) {
        Dl_info where;
        dladdr(frames[i], &where);
        printf("%s %#tx\n", where.dli_fname, (char *)frames[i] - (char *)where.dli_fbase);
    }
    fflush(stdout);
}

namespace demo {
__attribute__((always_inline)) inline void inlined(volatile int *cell) {
    *cell = 1; // the store
    print_stack(); // the inlined call
    *cell = 2;
}

template <class T> __attribute__((noinline)) void work(T *cell) {
    inlined(cell); // the inlining
    *cell = 3;
}
}

static void on_crash(int) {
    print_stack();
    _exit(0);
}

int main(int argc, char **) {
    int cell;
    signal(SIGSEGV, on_crash);
    demo::work(argc > 1 ? nullptr : &cell); // outermost
    return 0;
}

#include "base/shortage.h"

#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MALLOC_SLACK = 1 << 20, // by which malloc may ask for more than it was asked for
    MAPPING_SLACK = 8,
    USUAL_STACK_BYTES = 8 << 20,
    STATM_SIZE = 0, // columns of /proc/self/statm
    STATM_DATA = 5,
};

// One of the numbers on a file's first line; 0 if it cannot be read.
static uint64_t number_in(const char *path, unsigned column) {
    char line[256] = {0}, *at = line;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool has_line = file >= 0 && read(file, line, sizeof line - 1) > 0;
    if (file >= 0)
        close(file);
    for (; column; column--)
        (void)strtoull(at, &at, 10);
    return has_line ? strtoull(at, NULL, 10) : 0;
}

static uint64_t count_mappings(void) {
    char chunk[PAGE_BYTES];
    uint64_t lines = 0;
    int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (ssize_t got; file >= 0 && (got = read(file, chunk, sizeof chunk)) > 0;)
        while (got--)
            lines += chunk[got] == '\n';
    if (file >= 0)
        close(file);
    return lines;
}

// The limit in KiB if so many more bytes would pass it, or else 0.
static uint64_t limit_passed(int resource, unsigned column, size_t wanted) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return 0;
    uint64_t used = number_in("/proc/self/statm", column) * PAGE_BYTES + MALLOC_SLACK;
    return wanted > limit.rlim_cur - MIN(used, limit.rlim_cur) ? limit.rlim_cur / 1024 : 0;
}

static bool blame_memory_limit(size_t wanted, struct shortage *shortage) {
    uint64_t addresses = limit_passed(RLIMIT_AS, STATM_SIZE, wanted),
             data = limit_passed(RLIMIT_DATA, STATM_DATA, wanted),
             mappings = number_in("/proc/sys/vm/max_map_count", 0);
    if (addresses || data)
        snprintf(shortage->text, sizeof shortage->text,
                 "ulimit -%c allows %s KiB, and counts addresses that warpcheck only reserves; "
                 "raise it, or try a smaller input, fewer --jobs or fewer --checks",
                 addresses ? 'v' : 'd', GROUPED(addresses ?: data));
    else if (mappings && count_mappings() + MAPPING_SLACK > mappings)
        snprintf(shortage->text, sizeof shortage->text,
                 "the process has all %s mappings that vm.max_map_count allows, and each pinned "
                 "or managed buffer takes two; raise it with sysctl, or keep fewer buffers at once",
                 GROUPED(mappings));
    else
        return false;
    return true;
}

struct shortage shortage_of_memory(size_t wanted) {
    struct shortage shortage = {"the system has no more to give; try a smaller input, or fewer "
                                "--checks"};
    blame_memory_limit(wanted, &shortage);
    return shortage;
}

struct shortage shortage_of_threads(void) {
    struct shortage shortage = {"the limit on processes is reached; raise ulimit -u, or the "
                                "container's or job's limit"};
    struct rlimit stack;
    bool has_size = !getrlimit(RLIMIT_STACK, &stack) && stack.rlim_cur != RLIM_INFINITY;
    blame_memory_limit(has_size ? stack.rlim_cur : USUAL_STACK_BYTES, &shortage);
    return shortage;
}

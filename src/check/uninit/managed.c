#include "check/uninit/managed.h"

#include "check/uninit/definedness.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

// See the kernel's Documentation/admin-guide/mm/pagemap.rst.
static const uint64_t PRESENT_OR_MOVING = UINT64_C(3) << 62;

static int page_map = -1;

static bool is_known_untouched(uint64_t address) {
    uint64_t entry = 0;
    off_t place = (off_t)(address / PAGE_BYTES * sizeof entry);
    return pread(page_map, &entry, sizeof entry, place) == sizeof entry &&
           !(entry & PRESENT_OR_MOVING);
}

static void open_page_map(void) {
    page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

// Some sandboxes answer with zeros, and a program may put another file in the descriptor's place.
static bool is_page_map_truthful(void) {
    return !is_known_untouched((uint64_t)&page_map);
}

// A shared page that has been swapped out looks untouched.
static bool is_swap_in_use(void) {
    struct sysinfo system;
    return sysinfo(&system) || system.freeswap != system.totalswap;
}

bool host_may_have_touched(uint64_t address) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_page_map);
    return !is_known_untouched(address) || !is_page_map_truthful() || is_swap_in_use();
}

void managed_catch_up(const struct object *object, uint64_t offset) {
    if (!host_may_have_touched(object->base + offset))
        return;
    struct definedness *record = object->definedness;
    uint64_t words = PAGE_BYTES / 4, first = offset / PAGE_BYTES * words;
    memset(record->states + first, ALL_BYTES ^ record->initial,
           MIN(words, record->word_count - first));
}

#include "check/uninit/host_writes.h"

#include "check/uninit/definedness.h"
#include "check/uninit/pattern.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <wchar.h>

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

void host_writes_begin(struct object *object) {
    definedness_begin_unwritten(object);
    if (object->size <= LARGEST_FILLED_ON_HOST)
        wmemset((wchar_t *)object->data, (wchar_t)UNWRITTEN_PATTERN, (object->size + 3) / 4);
}

// Data may hold the pattern by chance, but hardly in three words running.
static bool is_amid_pattern(const struct object *object, uint64_t word) {
    const uint32_t *words = (const uint32_t *)object->data;
    return words[word] == UNWRITTEN_PATTERN &&
           (word ? words[word - 1] == UNWRITTEN_PATTERN : object->size >= 4) &&
           (word + 1 == object->definedness->word_count || words[word + 1] == UNWRITTEN_PATTERN);
}

// Another process, which has its own mapping, may have written it.
static bool has_changed_unseen(const struct object *object, uint64_t word) {
    uint32_t value = ((const uint32_t *)object->data)[word];
    return value && value != UNWRITTEN_PATTERN &&
           object->definedness->states[word] == object->definedness->initial;
}

static void catch_up_in_page(const struct object *object, uint64_t word, uint64_t end) {
    struct definedness *record = object->definedness;
    word = definedness_next_gap(record, word, end);
    while (word < end && (definedness_is_written(record, word) || is_amid_pattern(object, word)))
        word++;
    bool is_touched = word < end && host_may_have_touched(object->base + 4 * word);
    for (; word < end; word++)
        if (is_touched ? !is_amid_pattern(object, word) : has_changed_unseen(object, word))
            definedness_mark_written(record, word);
}

void host_writes_catch_up(struct span span) {
    uint64_t end = MIN((span.offset + span.size + 3) / 4, span.object->definedness->word_count);
    for (uint64_t word = span.offset / 4, stop; word < end; word = stop)
        catch_up_in_page(span.object, word, stop = MIN(round_up(word + 1, PAGE_BYTES / 4), end));
}

#include "cpu/schedule/stall.h"

#include "cpu/schedule/block.h"

#include <time.h>

enum { PASSES_BEFORE_WATCHING = 16, DOZE_NANOSECONDS = 1000000 };
enum { POLL_TIMER_PASSES = 64, NOMINAL_PASSES_PER_MILLISECOND = 16 };

struct polls stall_polls(struct block *const *blocks, size_t count) {
    struct polls polls = {0};
    for (size_t i = 0; i < count; i++) {
        for (uint32_t w = 0; w < blocks[i]->launch->warp_count; w++) {
            const struct warp *warp = &blocks[i]->warps[w];
            polls.any |= warp->has_polled | warp->has_slept;
            for (size_t p = 0; warp->has_polled && p < POLLS_KEPT; p++) {
                const struct object *object = memory_find(warp->polled[p]);
                uint64_t *word = !object                          ? NULL
                                 : object_is_host_visible(object) ? &polls.host
                                                                  : &polls.device;
                if (word && !*word)
                    *word = warp->polled[p];
            }
        }
    }
    return polls;
}

// 0 if the address is not in live global memory.
static uint64_t word_at(uint64_t address) {
    const struct object *object = memory_find(address);
    uint32_t value = 0;
    if (object && address - object->base < object->accessible)
        memcpy(&value, object->data + (address - object->base),
               MIN(sizeof value, object->size - (address - object->base)));
    return value;
}

void stall_remember_polls(struct block *const *blocks, size_t count, polled_words *words) {
    const uint64_t *previous = NULL;
    words->count = 0;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t w = 0; w < blocks[i]->launch->warp_count; w++) {
            const uint64_t *polled = blocks[i]->warps[w].polled;
            for (size_t p = 0; p < POLLS_KEPT; p++)
                if (polled[p] && (!previous || previous[p] != polled[p]))
                    vec_push(words, (struct polled_word){polled[p], word_at(polled[p])});
            previous = polled;
        }
    }
}

bool stall_polls_have_changed(const polled_words *words) {
    EACH(word, words)
        if (word_at(word->address) != word->value)
            return true;
    return false;
}

static uint64_t processor_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool poll_timer_outlasts(struct poll_timer *poll_timer, uint64_t address, uint64_t milliseconds,
                         bool is_nominal) {
    if (!address)
        return false;
    // Blocks may poll a few words by turns.
    if (address != poll_timer->address && poll_timer->address &&
        ++poll_timer->misses < POLL_TIMER_PASSES)
        return false;
    uint64_t value = word_at(address);
    if (address != poll_timer->address || value != poll_timer->value)
        *poll_timer = (struct poll_timer){address, value};
    poll_timer->misses = 0;
    if (++poll_timer->passes % POLL_TIMER_PASSES)
        return false;
    if (is_nominal)
        return poll_timer->passes >= milliseconds * NOMINAL_PASSES_PER_MILLISECOND;
    if (poll_timer->passes == POLL_TIMER_PASSES)
        poll_timer->since = processor_milliseconds();
    return processor_milliseconds() - poll_timer->since >= milliseconds;
}

void stall_join(struct stall_board *board) {
    pthread_mutex_lock(&board->lock);
    board->workers++;
    pthread_mutex_unlock(&board->lock);
}

void stall_leave(struct stall_board *board) {
    pthread_mutex_lock(&board->lock);
    board->workers--;
    board->progress++;
    pthread_mutex_unlock(&board->lock);
}

void stall_note_progress(struct stall_board *board) {
    board->progress++;
}

static bool is_circling(struct stall_watch *watch, struct block *const *blocks, size_t count) {
    if (++watch->passes < PASSES_BEFORE_WATCHING)
        return false;
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < count; i++)
        fingerprint = fingerprint * 31 + block_fingerprint(blocks[i]);
    bool repeats = watch->passes > PASSES_BEFORE_WATCHING && fingerprint == watch->remembered;
    if (!(watch->passes & (watch->passes - 1)))
        watch->remembered = fingerprint;
    return repeats;
}

// Virtual time runs far faster than the host's, so a wait with a timeout must give way early.
static bool is_dozing(struct stall_board *board, struct stall_watch *watch,
                      const struct block *block, struct polls polls) {
    if (!watch->first_clock)
        watch->first_clock = block->clock;
    if (!board->may_doze || !(polls.host || polls.device) || block_is_hopeless(block) ||
        block->clock - watch->first_clock < DOZE_NANOSECONDS)
        return false;
    board->has_dozed = true;
    return true;
}

bool stall_check(struct stall_board *board, struct stall_watch *watch, struct block *const *blocks,
                 size_t count, struct polls polls) {
    if (watch->progress != board->progress)
        *watch = (struct stall_watch){.progress = board->progress};
    if (!watch->has_stalled && !is_circling(watch, blocks, count) &&
        !is_dozing(board, watch, blocks[0], polls))
        return false;
    pthread_mutex_lock(&board->lock);
    bool is_current = watch->progress == board->progress;
    if (is_current && board->stalled_at != watch->progress) {
        board->stalled_at = watch->progress;
        board->stalled = 0;
    }
    board->stalled += is_current && !watch->has_stalled;
    watch->has_stalled = true;
    bool all_stalled = is_current && board->stalled == board->workers;
    pthread_mutex_unlock(&board->lock);
    return all_stalled;
}

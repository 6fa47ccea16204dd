#include "cpu/stall.h"

#include "cpu/block.h"

enum { PASSES_BEFORE_WATCHING = 16 };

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

bool stall_check(struct stall_board *board, struct stall_watch *watch, struct block *const *blocks,
                 size_t count) {
    if (watch->progress != board->progress)
        *watch = (struct stall_watch){.progress = board->progress};
    if (!watch->has_stalled && !is_circling(watch, blocks, count))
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

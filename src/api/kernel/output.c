#include "api/kernel/output.h"

#include <stdio.h>
#include <time.h>

enum { MAX_HELD_BYTES = 8 << 20, MAX_HELD_SECONDS = 1 };

struct piece {
    uint64_t block;
    size_t start, length;
    bool is_error;
};

static struct {
    pthread_mutex_t lock;
    struct text text;
    VEC(struct piece) pieces;
    _Atomic time_t held_since; // 0 if nothing is held
    atomic_bool saw_fault;
} held = {PTHREAD_MUTEX_INITIALIZER};

static int compare_pieces(const void *left, const void *right) {
    const struct piece *a = left, *b = right;
    return a->block != b->block ? COMPARE(a->block, b->block) : COMPARE(a->start, b->start);
}

void output_flush(void) {
    if (!held.held_since)
        return;
    pthread_mutex_lock(&held.lock);
    vec_sort(&held.pieces, compare_pieces); // so that the order does not depend on the workers
    EACH(piece, &held.pieces) {
        if (piece->is_error)
            fflush(stdout);
        fwrite(held.text.bytes + piece->start, 1, piece->length, piece->is_error ? stderr : stdout);
    }
    fflush(stdout);
    vec_deinit(&held.pieces);
    text_deinit(&held.text);
    held.held_since = 0;
    pthread_mutex_unlock(&held.lock);
}

static void on_output(struct block *block, const char *text, size_t length, bool is_error) {
    pthread_mutex_lock(&held.lock);
    struct piece *last = held.pieces.count ? vec_last(&held.pieces) : NULL;
    if (last && last->block == block->number && last->is_error == is_error)
        last->length += length;
    else
        vec_push(&held.pieces, (struct piece){block->number, held.text.length, length, is_error});
    text_append(&held.text, text, length);
    if (!held.held_since)
        held.held_since = time(NULL);
    bool is_full = held.text.length + held.pieces.count * sizeof *last > MAX_HELD_BYTES;
    pthread_mutex_unlock(&held.lock);
    if (is_full)
        output_flush();
}

static void on_launch_begin(struct launch *launch) {
    (void)launch;
    output_flush();
    held.saw_fault = false;
}

static void on_progress(struct launch *launch, uint64_t blocks_started) {
    (void)launch;
    (void)blocks_started;
    if (held.held_since && time(NULL) - held.held_since >= MAX_HELD_SECONDS)
        output_flush();
}

static void on_fault(const struct fault *fault) {
    if (fault->kind != FAULT_FORMAT && !held.saw_fault)
        held.saw_fault = true;
}

static void on_launch_end(struct launch *launch) {
    if (held.saw_fault || launch->result != LAUNCH_OK)
        output_flush();
}

const struct observer output_observer = {
    .on_launch_begin = on_launch_begin,
    .on_launch_end = on_launch_end,
    .on_progress = on_progress,
    .on_output = on_output,
    .on_fault = on_fault,
};

#include "debug/history/writers.h"

#include "debug/show.h"

enum { WORD_BITS = 64, PAGE_WORDS = PAGE_BYTES / WORD_BITS, LONGEST_SEARCH = 1 << 20 };

// One writer's bytes in a page. Shares of one turn are apart. Those of earlier turns lie beneath
// them, since a launch that has gone back needs to know what came before it.
struct share {
    struct share *earlier;
    struct writer writer;
    const struct op *op;
    uint64_t bytes[PAGE_WORDS];
};

static struct map pages;
static uint64_t turn, launch_turn;

void writers_begin_launch(void) {
    launch_turn = ++turn;
}

static void drop_covered(struct share **link) {
    uint64_t covered[PAGE_WORDS] = {0};
    for (struct share *share; (share = *link);) {
        uint64_t left = 0;
        for (size_t i = 0; i < PAGE_WORDS; i++) {
            left |= share->bytes[i] &= ~covered[i];
            covered[i] |= share->bytes[i];
        }
        if (left) {
            link = &share->earlier;
        } else {
            *link = share->earlier;
            free(share);
        }
    }
}

// Returns the first of the page's shares, once it has one for the operation in this turn.
static struct share *shares_with(uint64_t page, const struct op *op, struct share **added) {
    struct share **first = (struct share **)map_place(&pages, &page, sizeof page);
    for (const struct share *share = *first; share && share->writer.turn == turn;
         share = share->earlier)
        if (share->op == op)
            return *first;
    if (*first && (*first)->writer.turn != turn)
        drop_covered(first);
    *added = NEW(struct share);
    **added = (struct share){*first, {turn}, op};
    return *first = *added;
}

static void mark(struct share *first, const struct op *op, size_t at, size_t end) {
    for (size_t stop; at < end; at = stop) {
        stop = MIN(round_up(at + 1, WORD_BITS), end);
        uint64_t bits = UINT64_MAX >> (WORD_BITS - (stop - at)) << at % WORD_BITS;
        for (struct share *share = first; share && share->writer.turn == turn;
             share = share->earlier) {
            uint64_t *word = &share->bytes[at / WORD_BITS];
            *word = share->op == op ? *word | bits : *word & ~bits;
        }
    }
}

static void note(uint64_t address, uint64_t size, const struct op *op, struct writer writer) {
    writer.turn = turn;
    for (uint64_t end = address + size, stop; address < end; address = stop) {
        struct share *added = NULL, *first = shares_with(address / PAGE_BYTES, op, &added);
        if (added)
            added->writer = writer;
        stop = MIN(round_up(address + 1, PAGE_BYTES), end);
        mark(first, op, address % PAGE_BYTES, address % PAGE_BYTES + (stop - address));
    }
}

void writers_note_access(const struct access *access) {
    const struct launch *launch = access->warp->launch;
    struct thread thread = {access->warp, first_lane(access->lanes)};
    struct position position = live_threads_position(thread);
    struct writer writer = {0,
                            launch->serial,
                            launch->kernel->function->name,
                            launch->host_stack,
                            position.frame ? show_stub_of(thread) : 0,
                            object_is_host_visible(access->object)};
    // An intrinsic's one store may be called from many lines.
    const struct op *op =
        position.frame && access->warp == live_threads.warp && position.frame != live_threads.frame
            ? live_threads.frame->call
            : access->op;
    uint64_t start = access->object->base + access->start;
    if (access->is_contiguous)
        note(start + access->offsets[0], (uint64_t)WARP_SIZE * access->size, op, writer);
    else
        EACH_BIT(lane, access->lanes)
            note(start + access->offsets[lane], access->size, op, writer);
}

void writers_note_host_work(const struct work *work, struct span to) {
    static uint64_t last_work;
    turn += work->serial != last_work || turn == launch_turn;
    last_work = work->serial;
    note(to.object->base + to.offset, to.size, NULL,
         (struct writer){
             .name = work->function, work->host_stack, 0, object_is_host_visible(to.object)});
}

const struct writer *writers_find(uint64_t address, uint64_t size, bool counts_latest_launch) {
    const struct writer *latest = NULL;
    for (uint64_t at = address; at < address + MIN(size, LONGEST_SEARCH); at++) {
        uint64_t page = at / PAGE_BYTES;
        for (const struct share *share = map_get(&pages, &page, sizeof page); share;
             share = share->earlier)
            if (share->bytes[at % PAGE_BYTES / WORD_BITS] >> at % WORD_BITS & 1 &&
                (counts_latest_launch || share->writer.turn != launch_turn) &&
                (!latest || share->writer.turn > latest->turn))
                latest = &share->writer;
    }
    return latest;
}

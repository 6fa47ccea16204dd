#include "check/race/unused/unused.h"

#include "base/monotonic.h"
#include "check/exemptions.h"
#include "check/race/unused/replay.h"
#include "check/race/unused/undo.h"

enum { GROUP_WORDS = 16, PATIENCE_FACTOR = 50, SEVERAL_WRITERS = -1 };

// Not a site, since a speculative load races where it is confirmed, which is another operation.
struct load {
    const struct site *caller;
    const struct ptx_insn *insn;
};

// Has no padding, since it is a key. All blocks' copies of a shared word are one.
struct racy_words {
    struct load load;
    uint64_t base, group;
};

static struct {
    struct spinlock lock;
    atomic_bool is_hopeless; // its races stand, whatever a replay would show
    bool may_race_in_warp;
    _Atomic uint64_t blocks_finished;
    double start;
    VEC(struct occurrence) races;
    struct map words; // to their writers' numbers
    struct map loads; // that the replay has yet to reach
    size_t loads_left;
} current;

static struct map confirmed; // the sites of races that have stood

void unused_begin_launch(const struct launch *launch) {
    current.is_hopeless = !forgives_unused_value() || launch->parking || launch->lockstep_blocks;
    current.may_race_in_warp = false;
    current.blocks_finished = 0;
    current.start = monotonic_seconds();
    undo_begin(!current.is_hopeless);
}

static intptr_t thread_number(const struct object *object, uint64_t block, unsigned thread) {
    return 1 + (intptr_t)((object_is_global(object) ? block * MAX_BLOCK_THREADS : 0) + thread);
}

static struct load load_at(const struct site *site) {
    return (struct load){site->caller, site->op->insn};
}

// For a narrow load, a word is as wide as the load, since its neighbours have other writers.
static uint64_t word_at(const struct site *load, uint64_t offset) {
    return offset / MIN(load->op->size, 4);
}

static void count_race(struct occurrence occurrence) {
    EACH(known, &current.races) {
        if (known->first == occurrence.first && known->second == occurrence.second) {
            known->count++;
            return;
        }
    }
    vec_push(&current.races, occurrence);
}

void unused_note_race(struct occurrence occurrence, const struct race_side *write,
                      const struct race_side *other, bool shows_at_write,
                      const struct object *object, uint64_t offset) {
    if (current.is_hopeless || other->writes || !other->site ||
        other->site->op->insn->opcode != OP_LD)
        return;
    intptr_t writer =
        thread_number(object, record_block(write->record) - write->launch->first_block,
                      record_thread(write->record));
    uint64_t word = word_at(other->site, offset);
    struct racy_words key = {load_at(other->site), object->base, word / GROUP_WORDS};
    spinlock_take(&current.lock);
    void **writers = map_place(&current.words, &key, sizeof key);
    *writers = *writers ?: ARENA_ARRAY(&current.words.keys, intptr_t, GROUP_WORDS);
    intptr_t *known = (intptr_t *)*writers + word % GROUP_WORDS;
    *known = *known && *known != writer ? SEVERAL_WRITERS : writer;
    *map_place(&current.loads, &key.load, sizeof key.load) = &current;
    current.may_race_in_warp |=
        shows_at_write || distance(write->record, other->record) == GROUP_WARP;
    count_race(occurrence);
    if (map_get(&confirmed, &other->site, sizeof(void *)))
        current.is_hopeless = true;
    spinlock_release(&current.lock);
}

void unused_note_block_end(const struct block *block) {
    if (!block->live_warps)
        atomic_fetch_add_explicit(&current.blocks_finished, 1, memory_order_relaxed);
}

// The cells need not keep every reader of a word, so all but its writer are followed. They lose
// none unless a race shows at the write, so the writer's warp may be known to be clear too.
static bool is_racy(const struct access *read, unsigned lane, uint64_t offset) {
    const struct warp *warp = read->warp;
    const struct site *site = warp_site(warp, warp->frame, read->op);
    uint64_t word = word_at(site, offset - read->object->offset);
    struct racy_words key = {load_at(site), read->object->base, word / GROUP_WORDS};
    const intptr_t *writers = map_get(&current.words, &key, sizeof key);
    intptr_t writer = writers ? writers[word % GROUP_WORDS] : 0;
    intptr_t first = thread_number(read->object, warp->block->number, warp->index * WARP_SIZE);
    bool is_in_warp = writer >= first && writer < first + WARP_SIZE;
    if (!writer || writer == first + lane || (is_in_warp && !current.may_race_in_warp))
        return false;
    void **is_unreached = map_place(&current.loads, &key.load, sizeof key.load);
    current.loads_left -= *is_unreached != NULL;
    *is_unreached = NULL;
    return true;
}

void unused_end_launch(const struct launch *launch) {
    if (!current.races.count)
        return;
    double seconds = 1 + PATIENCE_FACTOR * (monotonic_seconds() - current.start);
    current.loads_left = current.loads.count;
    // The GPU engine's sample of a launch ends early, as unsupported.
    bool is_unused = !current.is_hopeless && undo_is_complete() && current.blocks_finished &&
                     (launch->result == LAUNCH_OK || launch->result == LAUNCH_UNSUPPORTED) &&
                     replay_finds_no_use(launch, current.blocks_finished, seconds, is_racy) &&
                     !current.loads_left;
    EACH(race, &current.races) {
        if (is_unused)
            builder_withdraw(*race);
        else
            *map_place(&confirmed, &race->second, sizeof(void *)) = &confirmed;
    }
    current.races.count = 0;
    map_deinit(&current.words);
    map_deinit(&current.loads);
    current.words = current.loads = (struct map){0};
}

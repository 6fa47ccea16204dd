#include "check/race/log/global_log.h"

#include "check/race/log/log_entry.h"
#include "check/race/log/log_writer.h"
#include "check/race/log/read_filter.h"

// A log may grow to so many times the memory in use, which is about what cells would take,
// and further while all logs together are small.
enum { SIZE_FACTOR = 8, NARROW_SIZE_FACTOR = 40, SHARED_ALLOWANCE = 64 << 20 };
enum { WORTH_THINNING = 64 << 10, LARGEST_IN_HUGE_CELLS = 256 << 20 };

// One thread moves a log into the cells while the other workers wait. After that has taken
// long, the object does without one for a while.
enum { COSTLY_BYTES = 256 << 10, RUNS_SKIPPED = 64 };

static struct {
    struct run_facts run;
    uint32_t retired_below;
    uint64_t threads;
} current;

void global_log_drop(struct object *object) {
    struct global_log *global_log = &object->history->global_log;
    log_chunks_clear(&global_log->log_chunks);
    footprint_clear(&global_log->footprint);
    ownership_deinit(&global_log->ownership);
    read_filter_destroy(atomic_exchange(&global_log->read_filter, NULL));
}

static void move_to_cells(struct object *object, uint32_t retired_below) {
    struct history *history = object->history;
    if (!history->cells.words)
        cells_init(&history->cells, object->size,
                   is_likely_covered(object->size, current.threads) &&
                       object->size <= LARGEST_IN_HUGE_CELLS);
    if (log_chunks_replay(&history->global_log.log_chunks, &history->cells, retired_below) >
        COSTLY_BYTES)
        history->global_log.runs_to_skip = RUNS_SKIPPED;
    global_log_drop(object);
}

void global_log_settle(struct object *object) {
    if (object->history->global_log.log_chunks.newest)
        move_to_cells(object, blocks_retired_below());
}

void global_log_begin_run(const struct launch *launch, uint32_t ordered_below) {
    current.run = (struct run_facts){current.run.number + 1, launch->first_block, ordered_below,
                                     launch->synchronises};
    current.retired_below = blocks_retired_below();
    current.threads = launch->block_count * launch->thread_count;
}

void global_log_open(struct object *object, bool follows_all) {
    struct global_log *global_log = &object->history->global_log;
    log_chunks_prune(&global_log->log_chunks, current.retired_below, current.run.first_block);
    if (!global_log->log_chunks.newest)
        footprint_clear(&global_log->footprint);
    global_log->bytes_before_run = global_log->log_chunks.bytes;
    global_log->is_digested = global_log->log_chunks.newest;
    bool opens = follows_all && !global_log->runs_to_skip;
    global_log->runs_to_skip -= global_log->runs_to_skip > 0;
    global_log->mode = opens ? GLOBAL_LOG_UNDECIDED : GLOBAL_LOG_CLOSED;
    if (!opens)
        move_to_cells(object, current.retired_below);
}

bool global_log_end_run(struct object *object) {
    struct global_log *global_log = &object->history->global_log;
    if (global_log->read_filter)
        read_filter_destroy(atomic_exchange(&global_log->read_filter, NULL));
    if (global_log->is_digested)
        log_chunks_forget_repeated(&global_log->log_chunks);
    return global_log->mode != GLOBAL_LOG_READS;
}

static inline bool admits(enum global_log_mode mode, enum global_log_mode wanted) {
    return mode == wanted || (mode == GLOBAL_LOG_OWNERSHIP && wanted == GLOBAL_LOG_READS);
}

static bool begin_ownership(const struct access *access) {
    struct global_log *global_log = &access->object->history->global_log;
    const struct launch *launch = access->warp->launch;
    if (!ownership_begin(&global_log->ownership, access->object->size, access->size,
                         current.threads))
        return false;
    for (const struct chunk *chunk = global_log->log_chunks.newest;
         chunk && chunk->run.number == current.run.number; chunk = chunk->older)
        entries_claim_reads(chunk->entries, chunk->used, &global_log->ownership,
                            current.run.first_block, launch->thread_count);
    return true;
}

// Leaves the log either admitting what is wanted, or closed.
static __attribute__((noinline)) void change_mode(const struct access *access,
                                                  enum global_log_mode wanted) {
    struct history *history = access->object->history;
    spinlock_take(&history->lock);
    enum global_log_mode old = history->global_log.mode;
    if (old != GLOBAL_LOG_CLOSED && !admits(old, wanted)) {
        history->global_log.mode = GLOBAL_LOG_CHANGING;
        if (old != GLOBAL_LOG_UNDECIDED && access->warp->launch->is_parallel)
            log_writers_await();
        if ((old != GLOBAL_LOG_UNDECIDED && !admits(wanted, old)) ||
            (wanted == GLOBAL_LOG_OWNERSHIP && !begin_ownership(access)))
            wanted = GLOBAL_LOG_CLOSED;
        if (wanted == GLOBAL_LOG_CLOSED)
            move_to_cells(access->object, current.retired_below);
        history->global_log.mode = wanted;
    }
    spinlock_release(&history->lock);
}

static void begin_thinning(const struct access *access) {
    struct read_filter *created = read_filter_create(access->object->size, access->size),
                       *none = NULL;
    if (!atomic_compare_exchange_strong(&access->object->history->global_log.read_filter, &none,
                                        created))
        read_filter_destroy(created);
}

// NULL if the log is too large.
static __attribute__((noinline)) struct chunk *chunk_after(const struct chunk *full,
                                                           const struct access *access) {
    struct global_log *global_log = &access->object->history->global_log;
    uint64_t bytes = global_log->log_chunks.bytes;
    uint64_t size = footprint_add(&global_log->footprint, access->object->size,
                                  access->start + access->offsets[first_lane(access->lanes)]);
    if (bytes > (access->size < 4 ? NARROW_SIZE_FACTOR : SIZE_FACTOR) * size &&
        log_chunks_bytes_in_all() > SHARED_ALLOWANCE)
        return NULL;
    // Reading everything once, lane by lane, takes a little less.
    if (!global_log->read_filter && current.run.synchronises < GROUP_GRID &&
        bytes - global_log->bytes_before_run > size + size / 2 + WORTH_THINNING &&
        (access->effects & EFFECT_READ))
        begin_thinning(access);
    return log_chunks_add(&global_log->log_chunks, current.run, full);
}

static inline uint64_t scrambled(uint64_t word) {
    for (int round = 0; round < 2; round++)
        word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

// Of which bytes are touched and how. Summed over a run, the order and the threads do not matter.
static uint64_t digest(const struct access *access, enum access_kind kind) {
    uint64_t how = (uint64_t)kind << 56 | (uint64_t)access->size << 48, sum = 0;
    if (access->is_contiguous | access->is_uniform)
        return scrambled((how | (uint64_t)access->is_contiguous << 63) + access->start +
                         access->offsets[0]);
    EACH_BIT(lane, access->lanes)
        sum += scrambled(how + access->start + access->offsets[lane]);
    return sum;
}

INLINE void append(struct chunk *chunk, const struct access *access, uint32_t lanes,
                   struct stamp stamp) {
    struct entry *entry = (struct entry *)(chunk->entries + chunk->used);
    uint32_t size = (uint32_t)entry_write(entry, access, lanes, stamp);
    if (chunk->last_own == stamp.own &&
        entry_shorten(entry, (struct entry *)(chunk->entries + chunk->last_whole)))
        size = SHIFTED_ENTRY_SIZE;
    else
        chunk->last_whole = chunk->used;
    chunk->last_own = stamp.own;
    chunk->used += size;
    // The processor cannot foresee this when a warp writes to the logs of many objects.
    __builtin_prefetch((const uint8_t *)entry + 128, 1);
}

INLINE bool note(struct log_writer *log_writer, enum global_log_mode mode, enum access_kind kind,
                 const struct access *access, struct stamp stamp) {
    struct global_log *global_log = &access->object->history->global_log;
    const struct launch *launch = access->warp->launch;
    bool writes = kind == KIND_WRITE;
    struct chunk **open = log_writer_chunk(log_writer, &global_log->log_chunks, current.run.number),
                 *chunk = *open;
    if (UNLIKELY(!chunk || chunk->capacity - chunk->used < LARGEST_ENTRY) &&
        !(chunk = *open = chunk_after(chunk, access)))
        return false;
    if (global_log->is_digested)
        chunk->digest += digest(access, kind);
    struct read_filter *read_filter =
        atomic_load_explicit(&global_log->read_filter, memory_order_acquire);
    uint32_t lanes = read_filter && !writes
                         ? read_filter_wanted(read_filter, access, record_block(stamp.own))
                         : access->lanes;
    if (!lanes)
        return true;
    if (mode == GLOBAL_LOG_OWNERSHIP &&
        !ownership_take(&global_log->ownership, access,
                        (uint32_t)access->warp->block->number * launch->thread_count +
                            record_thread(stamp.own),
                        writes                                          ? CLAIM_WRITE
                        : access_is_cached(access) || access->op->route ? CLAIM_COMMON_READ
                                                                        : CLAIM_READ,
                        launch->is_parallel))
        return false;
    append(chunk, access, lanes, stamp);
    return true;
}

bool global_log_take(const struct access *access, const struct site *site) {
    struct global_log *global_log = &access->object->history->global_log;
    if (global_log->mode == GLOBAL_LOG_CLOSED)
        return false;
    struct worker *worker = access->warp->block->worker;
    if (UNLIKELY(!worker->log_writer))
        worker->log_writer = log_writer_create();
    enum access_kind kind = access_kind_of(access);
    struct stamp stamp = stamp_for(access, kind, site);
    enum global_log_mode wanted = !stamp.own           ? GLOBAL_LOG_CLOSED
                                  : !kind_writes(kind) ? GLOBAL_LOG_READS
                                  : kind == KIND_WRITE ? GLOBAL_LOG_OWNERSHIP
                                                       : GLOBAL_LOG_TALLIES;
    for (;;) {
        log_writer_enter(worker->log_writer);
        enum global_log_mode mode = global_log->mode;
        if (LIKELY(mode != GLOBAL_LOG_CLOSED && admits(mode, wanted))) {
            if (LIKELY(note(worker->log_writer, mode, kind, access, stamp)))
                return true;
            wanted = GLOBAL_LOG_CLOSED;
        }
        log_writer_leave(worker->log_writer);
        if (mode == GLOBAL_LOG_CLOSED)
            return false;
        change_mode(access, wanted);
    }
}

bool global_log_take_read(const struct access *access, const struct site *site) {
    struct log_writer *log_writer = access->warp->block->worker->log_writer;
    struct stamp stamp = stamp_for(access, KIND_READ, site);
    if (UNLIKELY(!log_writer || !stamp.own))
        return false;
    log_writer_enter(log_writer);
    bool is_taken = access->object->history->global_log.mode == GLOBAL_LOG_READS &&
                    note(log_writer, GLOBAL_LOG_READS, KIND_READ, access, stamp);
    log_writer_leave(log_writer);
    return is_taken;
}

uint32_t global_log_take_reads(const struct scattered_read *read, uint32_t lanes,
                               const struct site *site) {
    struct log_writer *log_writer = read->warp->block->worker->log_writer;
    struct access access = {read->warp,     read->op,         read->objects[first_lane(lanes)],
                            .lanes = lanes, sizeof(uint32_t), EFFECT_READ};
    struct stamp stamp = stamp_for(&access, KIND_READ, site);
    if (!log_writer || !stamp.own)
        return 0;
    memcpy(access.offsets, read->offsets, sizeof access.offsets);
    log_writer_enter(log_writer);
    EACH_BIT(lane, lanes) {
        access.object = read->objects[lane];
        access.lanes = lane_bit(lane);
        if (access.object->history->global_log.mode != GLOBAL_LOG_READS ||
            access.object->size >> (64 - START_SHIFT) ||
            !note(log_writer, GLOBAL_LOG_READS, KIND_READ, &access, stamp))
            lanes &= ~lane_bit(lane);
    }
    log_writer_leave(log_writer);
    return lanes;
}

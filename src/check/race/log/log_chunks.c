#include "check/race/log/log_chunks.h"

#include "check/race/log/log_entry.h"

enum { SMALLEST_CHUNK = 512, LARGEST_CHUNK = 64 << 10, SLAB_BYTES = 4 << 20 };

static _Atomic uint64_t all_bytes;

// Chunks are kept for reuse, by size, since faulting fresh ones in costs more than filling them,
// and the workers would queue for it.
static struct spare {
    _Alignas(64) struct spinlock lock;
    struct chunk *first;
} spares[__builtin_ctz(LARGEST_CHUNK / SMALLEST_CHUNK) + 1];

uint64_t log_chunks_bytes_in_all(void) {
    return all_bytes;
}

static void add_spare(struct chunk *chunk, size_t size) {
    struct spare *spare = &spares[__builtin_ctzll(size / SMALLEST_CHUNK)];
    spinlock_take(&spare->lock);
    chunk->older = spare->first;
    spare->first = chunk;
    spinlock_release(&spare->lock);
}

static struct chunk *take_spare(size_t size) {
    struct spare *spare = &spares[__builtin_ctzll(size / SMALLEST_CHUNK)];
    spinlock_take(&spare->lock);
    struct chunk *chunk = spare->first;
    spare->first = chunk ? chunk->older : NULL;
    spinlock_release(&spare->lock);
    if (chunk || size < LARGEST_CHUNK)
        return chunk ?: xrealloc(NULL, size);
    uint8_t *slab = dense_alloc(SLAB_BYTES);
    // Touched first, so that no fault is taken under the lock.
    for (size_t at = 0; at < SLAB_BYTES; at += LARGEST_CHUNK)
        slab[at] = 1;
    for (size_t at = LARGEST_CHUNK; at < SLAB_BYTES; at += LARGEST_CHUNK)
        add_spare((struct chunk *)(slab + at), size);
    return (struct chunk *)slab;
}

struct chunk *log_chunks_add(struct log_chunks *log_chunks, struct run_facts run,
                             const struct chunk *full) {
    size_t size = full ? MIN(4 * (sizeof *full + full->capacity), LARGEST_CHUNK) : SMALLEST_CHUNK;
    struct chunk *chunk = take_spare(size);
    uint32_t capacity = (uint32_t)(size - sizeof *chunk);
    *chunk = (struct chunk){log_chunks->newest, run, .capacity = capacity};
    while (!atomic_compare_exchange_weak(&log_chunks->newest, &chunk->older, chunk))
        continue;
    log_chunks->bytes += capacity;
    all_bytes += capacity;
    return chunk;
}

// Returns the next older chunk.
static struct chunk *free_chunk(struct log_chunks *log_chunks, struct chunk *chunk) {
    struct chunk *older = chunk->older;
    log_chunks->bytes -= chunk->capacity;
    all_bytes -= chunk->capacity;
    add_spare(chunk, sizeof *chunk + chunk->capacity);
    return older;
}

void log_chunks_clear(struct log_chunks *log_chunks) {
    while (log_chunks->newest)
        log_chunks->newest = free_chunk(log_chunks, log_chunks->newest);
}

static void forget_below(struct log_chunks *log_chunks, uint32_t block) {
    if (log_chunks->oldest_block >= block)
        return;
    struct chunk *kept = log_chunks->newest;
    log_chunks->oldest_block = UINT32_MAX;
    for (struct chunk **place = &kept; *place;) {
        if ((*place)->run.first_block < block) {
            *place = free_chunk(log_chunks, *place);
        } else {
            log_chunks->oldest_block = MIN(log_chunks->oldest_block, (*place)->run.first_block);
            place = &(*place)->older;
        }
    }
    log_chunks->newest = kept;
}

static uint64_t hash_newest_run(const struct chunk *newest) {
    uint64_t sum = 0;
    for (const struct chunk *chunk = newest; chunk && chunk->run.number == newest->run.number;
         chunk = chunk->older)
        sum += chunk->digest;
    return sum;
}

// Whatever races with a run also races with a later one that makes the same accesses.
void log_chunks_forget_repeated(struct log_chunks *log_chunks) {
    struct chunk *newest = log_chunks->newest;
    if (!newest || newest->run.number <= log_chunks->recent[0].run.number)
        return;
    struct run_digest digest = {newest->run, hash_newest_run(newest)};
    size_t at = 0;
    while (at < RUNS_COMPARED &&
           (log_chunks->recent[at].hash != digest.hash ||
            log_chunks->recent[at].run.first_block >= digest.run.ordered_below))
        at++;
    uint64_t repeated = at < RUNS_COMPARED ? log_chunks->recent[at].run.number : UINT64_MAX;
    for (struct chunk **place = &newest->older; *place && (*place)->run.number >= repeated;) {
        if ((*place)->run.number == repeated)
            *place = free_chunk(log_chunks, *place);
        else
            place = &(*place)->older;
    }
    memmove(log_chunks->recent + 1, log_chunks->recent, MIN(at, RUNS_COMPARED - 1) * sizeof digest);
    log_chunks->recent[0] = digest;
}

void log_chunks_prune(struct log_chunks *log_chunks, uint32_t retired_below, uint32_t first_block) {
    forget_below(log_chunks, retired_below);
    log_chunks->oldest_block =
        log_chunks->newest ? MIN(log_chunks->oldest_block, first_block) : first_block;
}

uint64_t log_chunks_replay(struct log_chunks *log_chunks, struct cells *cells,
                           uint32_t retired_below) {
    struct chunk *oldest = NULL;
    forget_below(log_chunks, retired_below);
    uint64_t bytes = log_chunks->bytes;
    for (struct chunk *chunk = atomic_exchange(&log_chunks->newest, NULL), *older; chunk;
         chunk = older) {
        older = chunk->older;
        chunk->older = oldest;
        oldest = chunk;
    }
    for (struct chunk *chunk = oldest; chunk; chunk = free_chunk(log_chunks, chunk))
        entries_replay(
            chunk->entries, chunk->used,
            (struct visit){.cells = cells,
                           .forgotten = record_create(retired_below, 0, 0, 0),
                           .ordered = record_create(chunk->run.ordered_below, 0, 0, 0),
                           .launch_start = record_create(chunk->run.first_block, 0, 0, 0),
                           .launch_end = SPILLED,
                           .synchronises = chunk->run.synchronises});
    return bytes;
}

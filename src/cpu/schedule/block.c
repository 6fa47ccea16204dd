#include "cpu/schedule/block.h"

#include "cpu/exec/async.h"
#include "cpu/exec/warp.h"

// A polling loop that backs off by the clock never repeats its state. After 20 seconds of virtual
// time with nothing written, it is taken to have no timeout.
static const uint64_t HOPELESS_NANOSECONDS = UINT64_C(20000000000);

static void warp_reset(struct block *block, uint32_t index) {
    struct launch *launch = block->launch;
    struct warp *warp = &block->warps[index];
    uint32_t threads = launch->thread_count - index * WARP_SIZE;
    warp->block = block;
    warp->launch = launch;
    warp->index = index;
    warp->live = threads >= WARP_SIZE ? ALL_LANES : lane_bit(threads) - 1;
    warp->budget = WARP_BUDGET;
    warp->has_polled = warp->has_started = warp->is_traced = warp->slots_have_wrapped = false;
    warp->poll_site = NULL;
    warp->has_slept = false;
    warp->awaited = warp->cluster_arrivals = warp->cluster_passes = 0;
    warp->clock_last_read = 0;
    warp->returned_count = 0;
    // A pointer to a local of another warp, or of an earlier launch, should not look live here.
    uint64_t owner = launch->serial * 65537 + (block->number * MAX_WARPS + index) * 4099;
    warp->next_slot = (uint32_t)(owner % (SLOT_COUNT(LOCAL) / 2));
    memset(warp->polled, 0, sizeof warp->polled);
}

static void index_of(const struct launch *launch, uint64_t number, uint32_t index[3]) {
    uint32_t row = (uint32_t)(number / launch->grid[0]);
    index[0] = (uint32_t)(number % launch->grid[0]);
    index[1] = row % launch->grid[1];
    index[2] = row / launch->grid[1];
}

static struct block *block_create(struct worker *worker, struct launch *launch, uint64_t number) {
    struct block *block =
        worker->spare_blocks.count ? vec_pop(&worker->spare_blocks) : xaligned(sizeof *block);
    block->launch = launch;
    block->worker = worker;
    block->number = number;
    index_of(launch, number, block->index);
    block->live_warps = launch->warp_count;
    block->clock = block->clock_at_last_write = launch->serial << 32;
    block->events = 0;
    EACH_BIT(barrier, block->used_barriers)
        block->barriers[barrier] = (struct barrier){0};
    block->used_barriers = 0;
    block->has_met_cluster = false;
    block->clusters_taken = 0;
    for (uint32_t i = 0; i < launch->warp_count; i++)
        warp_reset(block, i);
    return block;
}

static uint64_t number_after_first(const struct launch *launch, uint64_t place) {
    if (place < launch->first_blocks.count)
        return launch->first_blocks.items[place];
    place -= launch->first_blocks.count;
    EACH(first, &launch->first_blocks)
        place += *first <= place;
    return place;
}

static uint64_t number_at(const struct launch *launch, uint64_t place) {
    if (launch->first_blocks.count)
        return number_after_first(launch, place - launch->starts_at);
    if (launch->cluster_size == 1)
        return place;
    uint64_t cluster = place / launch->cluster_size, rank = place % launch->cluster_size;
    uint64_t number = 0, stride = 1;
    for (size_t axis = 0; axis < 3; stride *= launch->grid[axis++]) {
        uint32_t side = launch->cluster[axis], clusters = launch->grid[axis] / side;
        number += (cluster % clusters * side + rank % side) * stride;
        cluster /= clusters;
        rank /= side;
    }
    return number;
}

void block_index_at(const struct launch *launch, uint64_t place, uint32_t index[3]) {
    index_of(launch, number_at(launch, place), index);
}

struct block *cluster_create(struct worker *worker, struct launch *launch, uint64_t place) {
    struct block *first = block_create(worker, launch, number_at(launch, place));
    if (first->storage_capacity < launch->shared_bytes) {
        free(first->storage);
        first->storage = xaligned(first->storage_capacity = launch->shared_bytes);
    }
    // So that what a block reads does not depend on which block used this storage before.
    memset(first->storage, 0, launch->shared_bytes);
    for (uint32_t rank = 0; rank < launch->cluster_size; rank++) {
        struct block *block = first->peers[rank] =
            rank ? block_create(worker, launch, number_at(launch, place + rank)) : first;
        block->first = first;
        block->rank = rank;
        block->shared = first->storage;
    }
    for (uint32_t rank = 0; rank < launch->cluster_size; rank++)
        NOTIFY(launch, on_block_begin, first->peers[rank]);
    return first;
}

static bool has_ready_path(const struct warp *warp) {
    for (unsigned i = 0; i < warp->path_count; i++)
        if (warp->paths[i].state == PATH_READY)
            return true;
    return false;
}

void block_begin_turn(struct block *block) {
    block->wrote_global = false;
    for (uint32_t i = 0; i < block->launch->warp_count; i++) {
        block->warps[i].has_polled = block->warps[i].has_slept = false;
        if (block->launch->lockstep_blocks && !block->warps[i].has_started)
            warp_start(&block->warps[i]);
    }
}

bool block_run_warps(struct block *block) {
    struct warp *end = block->warps + block->launch->warp_count;
    bool ran = false;
    for (struct warp *warp = block->warps; warp < end; warp++) {
        if (!warp->has_started)
            warp_start(warp);
        if (has_ready_path(warp)) {
            warp_run(warp);
            ran = true;
        }
    }
    return ran && block->live_warps;
}

enum block_state block_end_turn(struct block *block) {
    struct warp *end = block->warps + block->launch->warp_count;
    if (block->wrote_global)
        block->clock_at_last_write = block->clock;
    enum block_state state = block->live_warps ? BLOCK_STUCK : BLOCK_FINISHED;
    for (struct warp *warp = block->warps; warp < end && block->live_warps; warp++) {
        for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            warp->has_slept |= path->state == PATH_ASLEEP;
            if (path->state <= PATH_ASLEEP) {
                path->state = PATH_READY;
                state = BLOCK_YIELDED;
            }
        }
    }
    return state;
}

void block_destroy(struct block *block) {
    NOTIFY(block->launch, on_block_end, block);
    for (struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count;
         warp++) {
        if (warp->path_count)
            warp_abandon(warp);
        if (warp->async)
            async_forget(warp);
    }
    if (block->phase_counts.count)
        map_deinit(&block->phase_counts);
    vec_push(&block->worker->spare_blocks, block);
}

static uint64_t frame_fingerprint(uint64_t hash, const struct frame *frame) {
    hash = hash_bytes(hash, frame->rows, (size_t)frame->program->local_bytes * WARP_SIZE);
    EACH(span, &frame->program->steering)
        hash = hash_bytes(hash, frame->rows + span->offset, span->size);
    return hash;
}

bool block_is_hopeless(const struct block *block) {
    return block->clock - block->clock_at_last_write > HOPELESS_NANOSECONDS;
}

uint64_t block_fingerprint(const struct block *block) {
    uint64_t hash = hash_bytes(0, block->shared, block->rank ? 0 : block->launch->shared_bytes);
    bool is_late = block_is_hopeless(block);
    for (const struct warp *warp = block->warps; warp < block->warps + block->launch->warp_count;
         warp++) {
        if (is_late && (warp->has_polled || warp->has_slept))
            continue;
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            uint64_t place[] = {(uintptr_t)path->op, path->lanes, path->state,
                                warp->clock_last_read};
            hash = hash_bytes(hash, place, sizeof place);
            for (const struct frame *frame = path->frame; frame; frame = frame->caller)
                hash = frame_fingerprint(hash, frame);
        }
    }
    return hash;
}

#include "check/race/streams/history.h"

#include "check/host_watch/watch.h"
#include "check/race/unused/undo.h"

enum { MAX_USES = 256, MAX_PENDING_LAUNCHES = 1000000 };

static struct {
    VEC(struct past_launch) list;
    size_t retired; // those at the front that the host has waited for
    uint32_t next_block;
    uint64_t generation;
    VEC(uint32_t) ordered; // by stream, the last answer of blocks_ordered_below
} launches = {.next_block = 1};

static void forget_cells(struct object *object, void *context) {
    (void)context;
    if (!object->history)
        return;
    global_log_drop(object);
    cells_deinit(&object->history->cells);
    object->history->last_block = object->history->last_writer = 0;
}

uint32_t blocks_retired_below(void) {
    while (launches.retired < launches.list.count &&
           !launches.list.items[launches.retired].is_live &&
           !work_is_pending(&launches.list.items[launches.retired].work))
        launches.retired++;
    return launches.retired < launches.list.count
               ? launches.list.items[launches.retired].first_block
               : launches.next_block;
}

uint32_t blocks_ordered_below(void) {
    if (!timeline_has_concurrent_work() || launches.retired == launches.list.count)
        return launches.next_block;
    while (launches.ordered.count <= timeline_current_stream())
        vec_push(&launches.ordered, 0);
    uint32_t *below = &launches.ordered.items[timeline_current_stream()];
    const struct past_launch *launch = launch_of_block(*below), *last = vec_last(&launches.list);
    while (launch <= last && work_precedes_current(&launch->work))
        launch++;
    return *below = launch <= last ? launch->first_block : launches.next_block;
}

uint32_t blocks_numbered_below(void) {
    return launches.next_block;
}

uint64_t blocks_generation(void) {
    return launches.generation;
}

static void retire_oldest_launches(void) {
    notice(MESSAGE_NOTE,
           "the host did not wait for over %s launches, and later work was not checked for races "
           "with the oldest",
           GROUPED(MAX_PENDING_LAUNCHES));
    while (launches.list.count - launches.retired > MAX_PENDING_LAUNCHES / 2 &&
           !launches.list.items[launches.retired].is_live)
        launches.retired++;
}

// The latest work whose use had to be dropped. That costs nothing while all else comes after it.
static struct work forgotten;

static void note_forgotten(void) {
    notice(MESSAGE_NOTE,
           "a buffer had more than %d pending uses, and later work was not checked for races with "
           "the oldest",
           MAX_USES);
}

static void check_against_forgotten(void) {
    if (forgotten.serial && !work_precedes_current(&forgotten))
        note_forgotten();
}

const struct past_launch *launches_add(const struct launch *launch, const struct work *work) {
    check_against_forgotten();
    uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (blocks >= LAST_BLOCK)
        return NULL;
    blocks_retired_below();
    if (launches.list.count - launches.retired == MAX_PENDING_LAUNCHES)
        retire_oldest_launches();
    if (launches.next_block + blocks > LAST_BLOCK) {
        EACH(past, &launches.list)
            if (past->is_live)
                return NULL;
        launches.ordered.count = 0;
        if (launches.retired < launches.list.count)
            notice(MESSAGE_NOTE,
                   "after %s blocks, later work was not checked for races with the launches still "
                   "pending",
                   GROUPED(LAST_BLOCK));
        memory_visit_live(forget_cells, NULL);
        launches.retired = launches.list.count;
        launches.next_block = 1;
        launches.generation++;
    }
    if (launches.retired && 2 * launches.retired >= launches.list.count) {
        launches.list.count -= launches.retired;
        memmove(launches.list.items, launches.list.items + launches.retired,
                launches.list.count * sizeof *launches.list.items);
        launches.retired = 0;
    }
    vec_push(&launches.list, (struct past_launch){*work, summarise_launch(launch),
                                                  launches.next_block, true, launch->device});
    for (size_t axis = 0; axis < 3; axis++)
        vec_last(&launches.list)->cluster[axis] = (uint8_t)MAX(launch->cluster[axis], 1);
    launches.next_block += (uint32_t)blocks;
    return vec_last(&launches.list);
}

struct past_launch *launch_of_block(uint32_t block) {
    static _Thread_local size_t latest_answer;
    size_t low = launches.retired, high = launches.list.count;
    if (latest_answer >= low && latest_answer + 1 < high &&
        launches.list.items[latest_answer].first_block <= block &&
        launches.list.items[latest_answer + 1].first_block > block)
        return &launches.list.items[latest_answer];
    // It is usually one of the latest, so the search spreads from there.
    for (size_t step = 1; high - low > step; step *= 2)
        *(launches.list.items[high - step].first_block <= block ? &low : &high) = high - step;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(launches.list.items[middle].first_block <= block ? &low : &high) = middle;
    }
    return &launches.list.items[latest_answer = low];
}

enum scope scope_of_blocks(uint32_t a, uint32_t b) {
    const struct past_launch *launch = launch_of_block(a), *other = launch_of_block(b);
    if (launch != other)
        return launch->device == other->device ? SCOPE_DEVICE : SCOPE_SYSTEM;
    a -= launch->first_block;
    b -= launch->first_block;
    for (size_t axis = 0; axis < 3; axis++) {
        uint32_t side = launch->summary.grid[axis];
        if (a % side / launch->cluster[axis] != b % side / launch->cluster[axis])
            return SCOPE_DEVICE;
        a /= side;
        b /= side;
    }
    return SCOPE_CLUSTER;
}

const struct past_launch *launch_of_work(uint64_t serial) {
    for (size_t i = launches.list.count;
         i-- > launches.retired && launches.list.items[i].work.serial >= serial;)
        if (launches.list.items[i].work.serial == serial)
            return work_is_pending(&launches.list.items[i].work) ? &launches.list.items[i] : NULL;
    return NULL;
}

struct history *history_require(struct object *object) {
    if (LIKELY(object->history))
        return object->history;
    struct history *created = NEW(struct history);
    if (!__sync_bool_compare_and_swap(&object->history, NULL, created))
        free(created);
    return object->history;
}

void history_drop(struct object *object) {
    struct history *history = object->history;
    if (!history)
        return;
    if (history->whole_pages)
        history_drop(history->whole_pages);
    free(history->whole_pages);
    watch_forget(object);
    undo_drop(object);
    global_log_drop(object);
    cells_deinit(&history->cells);
    vec_deinit(&history->uses);
    free(history);
    object->history = NULL;
}

static bool supersedes(const struct use *later, const struct use *use) {
    return (later->kind == use->kind || later->kind == USE_WRITE) && later->offset <= use->offset &&
           use->offset + (use->count - 1) * use->stride + use->size <=
               later->offset + later->size &&
           work_precedes_current(&use->work);
}

static void drop_uses(struct history *history, const struct use *later) {
    size_t kept = 0;
    EACH(use, &history->uses)
        if (work_is_pending(&use->work) && !supersedes(later, use))
            history->uses.items[kept++] = *use;
    history->uses.count = kept;
}

// The rows of a pitched copy come one by one.
static bool extends(struct use *use, const struct use *row) {
    if (use->work.serial != row->work.serial || use->kind != row->kind || use->size != row->size ||
        row->offset <= use->offset)
        return false;
    if (use->count == 1)
        use->stride = row->offset - use->offset;
    return row->offset == use->offset + use->count * use->stride && ++use->count;
}

static void forget_use(const struct use *use) {
    if (forgotten.stream != use->work.stream && forgotten.serial && work_is_pending(&forgotten))
        note_forgotten();
    if (forgotten.stream != use->work.stream || forgotten.serial < use->work.serial)
        forgotten = use->work;
}

void history_add_use(struct history *history, struct use use) {
    check_against_forgotten();
    for (size_t i = history->uses.count;
         i-- && history->uses.items[i].work.serial == use.work.serial;)
        if (extends(&history->uses.items[i], &use))
            return;
    drop_uses(history, &use);
    if (history->uses.count == MAX_USES) {
        forget_use(&history->uses.items[0]);
        memmove(history->uses.items, history->uses.items + 1, --history->uses.count * sizeof use);
    }
    vec_push(&history->uses, use);
}

uint64_t use_overlap(const struct use *use, uint64_t offset, uint64_t size) {
    uint64_t run = 0; // the first that ends after `offset`
    if (offset >= use->offset + use->size)
        run = use->count > 1 ? (offset - use->offset - use->size) / use->stride + 1 : 1;
    uint64_t start = use->offset + run * use->stride;
    return run < use->count && start < offset + size ? MAX(start, offset) : UINT64_MAX;
}

bool history_find_access(struct span span, bool is_write, bool (*is_unordered)(const struct work *),
                         struct past_access *found) {
    const struct cells *cells = &span.object->history->cells;
    record oldest = record_create(blocks_retired_below(), 0, 0, 0);
    uint32_t last_cleared = 0;
    const struct spill *cleared_spills = NULL;
    global_log_settle(span.object);
    for (uint64_t at = span.offset, end = at + span.size; cells->words && at < end;) {
        const struct cell *cell = cell_of_byte(cells, at);
        for (struct cell_walk walk = {cell, at / 4};
             cell_next(&walk) && (!walk.spill || walk.spill != cleared_spills);) {
            record r = walk.record;
            if (r < oldest || record_block(r) == last_cleared ||
                !(is_write || kind_writes(record_kind(r))))
                continue;
            *found = (struct past_access){r, walk.site, at};
            if (is_unordered(&launch_of_block(record_block(r))->work))
                return true;
            last_cleared = record_block(r);
        }
        cleared_spills = cell_spill(cell);
        at = cell == &cells->words[at / 4] ? at / 4 * 4 + 4 : at + 1;
    }
    return false;
}

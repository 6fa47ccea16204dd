#include "check/race/streams/signals.h"

#include "check/race/race_report.h"

static struct spinlock lock;
static VEC(struct work) awaited; // other launches whose signals the running one has waited for

// The bytes from the first that any lane touches to the last.
static struct span span_of_access(const struct access *access) {
    uint32_t low = UINT32_MAX, high = 0;
    EACH_BIT(lane, access->is_contiguous ? 0x80000001 : access->lanes) {
        low = MIN(low, access->offsets[lane]);
        high = MAX(high, access->offsets[lane]);
    }
    return (struct span){access->object, access->start + low, (uint64_t)high - low + access->size};
}

// Atomics that count or accumulate are not waiting for anything.
static bool only_looks(const struct access *access, unsigned lane) {
    return !(access->effects & EFFECT_WRITE) || ptx_has(access->op->insn, MOD(CAS) | MOD(EXCH)) ||
           !op_source(access->op, access->warp->rows, SOURCE_VALUES, lane);
}

static bool is_handshake(const struct access *access, const struct use *use) {
    if (!use_is_flag_sized(use) || !(access->op->ordering & ORDER_STRONG))
        return false;
    if (use->kind == USE_READ)
        return access->warp->launch->parking;
    return (access->effects & EFFECT_READ) && !(access->op->flags & OP_RESULT_UNUSED) &&
           only_looks(access, first_lane(access->lanes));
}

void signals_check_uses(const struct visit *v) {
    const struct access *access = v->access;
    struct span span = span_of_access(access);
    EACH(use, &access->object->history->uses) {
        if ((use->kind == USE_READ && !(access->effects & EFFECT_WRITE)) ||
            use_overlap(use, span.offset, span.size) == UINT64_MAX ||
            work_precedes_current(&use->work))
            continue;
        EACH_BIT(lane, access->lanes) {
            uint64_t at = use_overlap(use, access->start + access->offsets[lane], access->size);
            if (at == UINT64_MAX)
                continue;
            if (!is_handshake(access, use))
                report_race(race_side_of_use(use),
                            race_side_of_record(v->own + (lane << THREAD_SHIFT), v->site),
                            access->object, at, access->warp->block, USUAL_CAUSE);
            else if (use->kind != USE_READ)
                timeline_current_learns_of(&use->work, true);
        }
    }
}

static bool is_strong_read(const struct access *access) {
    return (access->effects & EFFECT_READ) && (access->op->ordering & ORDER_STRONG) &&
           !(access->op->flags & OP_RESULT_UNUSED);
}

static void note_awaited(const struct work *work) {
    bool is_known = false;
    spinlock_take(&lock);
    EACH(known, &awaited)
        is_known |= known->serial == work->serial;
    if (!is_known)
        vec_push(&awaited, *work);
    spinlock_release(&lock);
    if (!is_known)
        timeline_current_learns_of(work, false);
}

void signals_observe_launches(const struct visit *v) {
    const struct access *access = v->access;
    EACH_BIT(lane, is_strong_read(access) ? access->lanes : 0) {
        uint64_t offset = access->start + access->offsets[lane];
        struct cell_walk walk = {cell_of_byte(v->cells, offset), offset / 4};
        while (cell_next(&walk) && (!walk.spill || walk.spill->first_write)) {
            record r = walk.record;
            if (r < MAX(v->ordered, v->forgotten) || !kind_writes(record_kind(r)) ||
                !kind_is_strong(record_kind(r)) || !only_looks(access, lane))
                continue;
            const struct past_launch *writer = launch_of_block(record_block(r));
            if (!work_precedes_current(&writer->work))
                note_awaited(&writer->work);
        }
    }
}

void signals_end_run(void) {
    while (awaited.count)
        timeline_current_learns_of(&vec_pop(&awaited), true);
}

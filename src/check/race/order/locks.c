#include "check/race/order/locks.h"

enum { TAKES_LOCK = 1 << 0, IS_GUARDED = 1 << 1 }; // a site's marks

static void mark(const struct site *site, uint8_t what) {
    if (!(site->marks & what))
        ((struct site *)site)->marks |= what;
}

bool site_is_guarded(const struct site *site) {
    return site->marks & IS_GUARDED;
}

static struct warp_order *order_of(const struct access *access) {
    return &access->warp->block->order->warps[access->warp->index];
}

void site_mark_guarded(const struct site *site) {
    mark(site, IS_GUARDED);
}

static uint32_t operand(const struct access *access, unsigned index, unsigned lane) {
    return (uint32_t)op_source(access->op, access->warp->rows, SOURCE_VALUES + index, lane);
}

static uint32_t stored_value(const struct access *access, unsigned lane) {
    return operand(access, ptx_has(access->op->insn, MOD(CAS)), lane);
}

static void take(const struct access *access, unsigned lane, struct held_lock lock) {
    struct warp_order *w = order_of(access);
    w->locks = w->locks ?: NEW_ARRAY(struct held_lock, WARP_SIZE);
    // A lane that takes a second lock counts as guarded from then on.
    if (w->holders >> lane & 1) {
        w->locks[lane].address = 0;
        return;
    }
    w->holders |= lane_bit(lane);
    knowledge_clear(&w->locks[lane].before);
    w->locks[lane] = lock;
    if (!(lock.site->marks & TAKES_LOCK))
        return;
    w->uninformed |= lane_bit(lane);
    clock_join(&w->locks[lane].before.known, w->lanes[lane].known);
    for (size_t i = 0; i < UNSETTLED_KEPT; i++)
        clock_join(&w->locks[lane].before.unsettled[i].clock, w->lanes[lane].unsettled[i].clock);
}

void locks_before_strong_write(const struct access *access, const struct site *site) {
    const struct op *op = access->op;
    struct warp_order *w = order_of(access);
    bool swaps = ptx_has(op->insn, MOD(CAS) | MOD(EXCH));
    if (access->size != 4 || !(swaps || op->insn->opcode == OP_ST))
        return;
    uint64_t last_taken = 0;
    EACH_BIT(lane, access->lanes) {
        uint64_t address = (uint64_t)access->data + access->offsets[lane];
        uint32_t old = 0, value = stored_value(access, lane);
        memcpy(&old, (const void *)address, sizeof old);
        if ((w->holders >> lane & 1) && w->locks[lane].address == address) {
            if (value == w->locks[lane].free_value)
                mark(w->locks[lane].site, TAKES_LOCK);
            w->holders &= ~lane_bit(lane);
            w->uninformed &= ~lane_bit(lane);
        } else if (swaps && !(op->flags & OP_RESULT_UNUSED) && address != last_taken &&
                   value != old &&
                   old == (ptx_has(op->insn, MOD(CAS)) ? operand(access, 0, lane) : 0)) {
            take(access, lane, (struct held_lock){last_taken = address, old, site});
        }
    }
    uint32_t *holding = &access->warp->block->order->holding_warps;
    *holding = (*holding & ~lane_bit(access->warp->index)) | (uint32_t)(w->holders != 0)
                                                                 << access->warp->index;
}

void locks_after_access(const struct access *access) {
    struct warp_order *w = order_of(access);
    bool reads = (access->effects & EFFECT_READ) && !access->frame;
    EACH_BIT(lane, reads ? w->uninformed & access->lanes : 0)
        if ((uint64_t)access->data + access->offsets[lane] != w->locks[lane].address)
            w->uninformed &= ~lane_bit(lane);
}

void locks_end_block(struct block *block) {
    struct block_order *order = block->order;
    EACH_BIT(index, order->holding_warps)
        order->warps[index].holders = order->warps[index].uninformed = 0;
    order->holding_warps = 0;
}
